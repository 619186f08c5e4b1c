"""Records and tables that no package exports, but that a program reaches through a result."""

import dataclasses
from functools import cache
from pathlib import Path

from olympace.calibration import export, read_logs
from olympace.journal import read_journal
from olympace.live import replay
from olympace.policy import load_policy
from olympace.rehearsal import stand_in
from olympace.simulator import compare, load_profile

FORMATS = Path(__file__).parents[1] / "formats"


@cache
def reached_through_results():
    """They are named by the way to them, so their classes are free to be renamed or moved."""
    journal, profile = read_journal(FORMATS / "half-run-v1"), load_profile()
    policy = load_policy("pace")
    own = policy.from_recipe(read_journal(FORMATS / "function-journal-v1.jsonl").header.policy_recipe)
    replayed = replay(journal, policy="vote")
    comparison = compare(["baseline"], runs=2, stress_runs=0, problems=2, workers=1)
    records = {
        "Journal.served": journal.served,
        "ProblemRecord.steps[]": journal.problems[0].steps[0],
        "ProblemRecord.steps[].event": journal.problems[0].steps[0].event,
        "replay()": replayed,
        "replay().mismatches[]": replayed.mismatches[0],
        "Policy.code": own.code,
        "Policy.declared[]": policy.declared["vote"],
        "Policy.settings": policy.settings,
        "Profile.setup": profile.setup,
        "Profile.parameters[]": profile.parameters["tokens"],
        "Profile.values()": profile.values(),
    }
    tables = {
        "Comparison.table": comparison.table,
        "Logs.table": read_logs([FORMATS / "attempts-v1.csv"]).table,
        "Exported.table": export([journal.folder]).table,
    }
    names = {way: _fields(record) for way, record in records.items()}
    names |= {way: [f"[{column}]" for column in table.columns] for way, table in tables.items()}
    with stand_in() as server:
        names["stand_in()"] = [name for name in dir(server) if not name.startswith("_")]
    return {f"{way} has {name}": "present" for way, found in names.items() for name in found}


def _fields(record):
    if dataclasses.is_dataclass(record):
        return [field.name for field in dataclasses.fields(record)]
    return getattr(record, "_fields", None) or list(type(record).model_fields)
