"""Child processes, none of which outlives its run."""
