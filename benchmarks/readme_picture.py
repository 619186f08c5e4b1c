"""The README's picture: python benchmarks/readme_picture.py docs/differences.png."""

import sys
from pathlib import Path

from pace import SEED, gap

from olympace.report.comparison_plots import differences
from olympace.report.page import png
from olympace.simulator import compare

if __name__ == "__main__":
    picture = Path(sys.argv[1])
    comparison = compare(runs=2000, seed=SEED)
    picture.write_bytes(png(differences(comparison)))
    for standing in comparison.policies[1:]:
        print(standing.name, gap(standing), "with the profile's draws:", standing.delta_overall_ci)
