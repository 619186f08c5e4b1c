"""Options that mean the same in several commands."""

from pathlib import Path
from typing import Annotated

from typer import Option

POLICY_HELP = "A preset, a preset with overrides (baseline:attempts=12), a TOML file, or file.py:function."

AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else on standard output.")]
ProfileFile = Annotated[
    Path | None, Option("--profile", help="A profile. Default: the shipped one, gpt-oss-120b on an H100.")
]
Scenario = Annotated[str | None, Option("--scenario", help="A named variation of the profile, such as hard.")]
Seed = Annotated[int, Option("--seed", min=0, help="Fixes the random numbers.")]
Runs = Annotated[int, Option("--runs", help="Simulated contests for each policy.")]
Problems = Annotated[int, Option("--problems", help="Problems in a contest.")]
Limit = Annotated[
    float | None, Option("--limit", metavar="SECONDS", help="The time limit. Default: 360 s a problem.")
]
Workers = Annotated[int | None, Option("--workers", help="Processes. Default: one for each core.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
ReportFile = Annotated[Path | None, Option("--report", help="Also write a self-contained HTML page.")]
