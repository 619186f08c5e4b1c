"""Every key that each command prints with `--json`, and the kind of its value, from one tiny run each."""

import io
import json
import shlex
import shutil
import tempfile
from contextlib import chdir, nullcontext, redirect_stdout, suppress
from pathlib import Path

from olympace.cli import main
from olympace.rehearsal import stand_in
from olympace.simulator import load_profile
from tests.compatibility.results import FORMATS

EXAMPLE_LOG = Path(__file__).parents[2] / "examples" / "attempts.csv"
_LOG_LINES = 81  # ten problems
_SMALL = "--runs 2 --problems 2 --workers 1"
_ONE_ATTEMPT = "vote:attempts=1,python=false"
RUNS = {
    "break-even": f"speed --policy baseline {_SMALL}",
    "calibrate": "log.csv -o a.json --draws 2 --versus log.csv --versus-output b.json --workers 1",
    "collect": "half-run-problems.csv --url {url} --attempts 1 --concurrency 2 --policy {policy} -o c",
    "compare": f"baseline vote --stress-runs 2 {_SMALL}",
    "export": "half-run-v1 -o set.jsonl",
    "import": "attempts-v1.csv -o table.csv",
    "kaggle": "baseline -o entry --user ada --runs 2",
    "policies": "baseline",
    "probe": "--url {url} -o probed.json --batch 1 --batch 2 --context 50 --context 2000 --seconds 0.02",
    "rehearse": "{policy} --problems 1 --profile brief.json -o rehearsed",
    "replay": "half-run-v1 --policy vote",
    "report": "run-v1 -o run.html",
    "solve": "half-run-problems.csv --url {url} --policy {policy} -o solved",
    "sweep": f"baseline attempts=2,3 {_SMALL}",
    "tune": f"vote -o tuned.toml --range attempts=2:3 --trials 1 --scenario profile {_SMALL}",
    "validate": "log.csv",
    "votes": "log.csv",
}


def brief_profile():
    return load_profile().updated({"tokens": 60, "tokens_sd_between": 0, "problem_s": 0}, "assumed", "a test")


def printed_keys(command):
    served = stand_in("baseline:stream_interval=5", profile=brief_profile(), speed=4)
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        served if "{url}" in RUNS[command] else nullcontext() as server,
    ):
        shutil.copytree(FORMATS, folder, dirs_exist_ok=True)
        Path("log.csv").write_text("".join(EXAMPLE_LOG.read_text().splitlines(keepends=True)[:_LOG_LINES]))
        brief_profile().save("brief.json")
        arguments = shlex.split(RUNS[command].format(url=server and server.url, policy=_ONE_ATTEMPT))
        with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
            main([command, *arguments, "--json"])
    return keys_of(json.loads(printed.getvalue()), f"{command} --json ")


def keys_of(value, path):
    """Each path into `value`, such as `.policies[].mean`, with the kinds of value found there."""
    kinds = {bool: "flag", int: "number", float: "number", str: "text", list: "list", dict: "object"}
    found = {path: [] if value is None else [kinds[type(value)]]}
    inside = []
    if isinstance(value, dict):
        inside = [(item, f"{path}.{key}") for key, item in value.items()]
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        inside = [(item, f"{path}[]") for item in value]
    for item, way in inside:
        for key, more in keys_of(item, way).items():
            found[key] = sorted({*found.get(key, ()), *more})
    return found


def key_breaks(recorded, current):
    """A null says nothing about a value's kind, since a figure may be unknown in one run and not the next."""
    found = []
    for path, kinds in recorded.items():
        if path not in current:
            found.append(f"{path} is gone")
        elif kinds and current[path] and not set(kinds) & set(current[path]):
            found.append(f"{path} was {' or '.join(kinds)} and is {' or '.join(current[path])}")
    return found
