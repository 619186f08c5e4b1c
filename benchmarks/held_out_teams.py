"""Each team's elapsed times, predicted by a profile that has not seen that team's logs.

Run from the checkout: python -m benchmarks.held_out_teams LOG...
A run's team is its name up to the first hyphen.
"""

import sys

from olympace.calibration import calibrate, read_logs, validate
from tests.calibration.known_worlds import logs_of

if __name__ == "__main__":
    table = read_logs(sys.argv[1:]).table
    teams = table["run"].str.split("-").str[0]
    for team in teams[table["elapsed"].notna()].unique():
        # With no prior profile: the shipped one has seen the public teams.
        profile = calibrate(logs_of(table[teams != team]), prior="none", draws=0).profile
        errors = validate(logs_of(table[teams == team]), profile=profile).elapsed["error"]
        size, bias = errors.abs().median(), errors.median()
        print(f"{team}: {len(errors)} problems, median error {size:.1%}, bias {bias:+.1%}")
