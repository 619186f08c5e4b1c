"""Each release's record of its public surface. All of them are checked, and an earlier one never changes.

`python -m tests.compatibility.record 2` writes the second release's. It refuses if any record is broken.
"""

import json
import sys
from pathlib import Path

from tests.compatibility.json_keys import RUNS, key_breaks, printed_keys
from tests.compatibility.surface import breaks, surface

RECORDS = Path(__file__).with_name("records")
# Presets that were given new rules after a release, and the name under which its rules live on.
FROZEN_AS = {1: {"pace": "pace1"}}


def releases():
    return sorted(int(file.name.partition("-")[0]) for file in RECORDS.glob("*-surface.json"))


def recorded(release, part):
    return json.loads((RECORDS / f"{release}-{part}.json").read_text(encoding="utf-8"))


def surface_breaks(release, current):
    facts = recorded(release, "surface")
    for preset, frozen in FROZEN_AS.get(release, {}).items():
        if f"preset {frozen}" in current:
            facts[f"preset {frozen}"] = facts.pop(f"preset {preset}")
            for name in [name for name in facts if name.startswith(f"preset {preset} ")]:
                facts[name.replace(preset, frozen, 1)] = facts[name]
    return breaks(facts, current)


def _write(release):
    facts = surface()
    keys = {path: kinds for command in RUNS for path, kinds in printed_keys(command).items()}
    earlier = [each for each in releases() if each < release]
    if release < max(releases()):
        sys.exit(f"release {release} is past, and its record stays as it is")
    found = [said for each in earlier for said in surface_breaks(each, facts)]
    found += [said for each in earlier for said in key_breaks(recorded(each, "json"), keys)]
    if found:
        sys.exit("\n".join(found))
    for part, record in (("surface", facts), ("json", keys)):
        lines = [f"{json.dumps(name)}: {json.dumps(fact)}" for name, fact in sorted(record.items())]
        (RECORDS / f"{release}-{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    _write(int(sys.argv[1]))
