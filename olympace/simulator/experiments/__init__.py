"""The questions that users put to the simulator: compare, sweep, break even and tune."""
