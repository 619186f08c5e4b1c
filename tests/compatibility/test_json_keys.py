import pytest
import typer

from olympace.cli import build_app
from tests.compatibility.json_keys import RUNS, key_breaks, keys_of, printed_keys
from tests.compatibility.record import recorded, releases


@pytest.mark.parametrize("command", RUNS)
def test_a_command_still_prints_every_released_key(command):
    current = printed_keys(command)
    for release in releases():
        keys = {
            path: kinds for path, kinds in recorded(release, "json").items() if path.split()[0] == command
        }
        assert key_breaks(keys, current) == []


def test_every_command_has_a_run_and_every_released_one_has_recorded_keys():
    commands = typer.main.get_command(build_app()).commands
    assert commands.keys() == RUNS.keys()
    for release in releases():
        released = {name for name in commands if f"olympace {name}" in recorded(release, "surface")}
        assert released == {path.split()[0] for path in recorded(release, "json")}


@pytest.mark.parametrize(
    ("printed", "found"),
    [
        ({"rows": [{"mean": None, "sd": 1}], "more": 1}, []),
        ({"rows": [{"average": 1.5}]}, [".rows[].mean is gone"]),
        ({"rows": [{"mean": "1.5"}]}, [".rows[].mean was number and is text"]),
    ],
)
def test_a_nested_key_may_not_go_or_change_its_kind(printed, found):
    assert key_breaks(keys_of({"rows": [{"mean": 1.5}]}, ""), keys_of(printed, "")) == found
