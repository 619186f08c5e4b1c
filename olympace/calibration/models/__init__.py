"""One likelihood for each group of parameters."""
