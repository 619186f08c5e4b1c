"""One run: its clock, its folder, and the driver that feeds the referee."""
