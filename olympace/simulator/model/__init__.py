"""The model of a contest: its problems, its attempts and the GPU that runs them."""
