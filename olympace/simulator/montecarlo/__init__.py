"""Running many contests, and the statistics of their results."""
