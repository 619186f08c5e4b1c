import json
from pathlib import Path

import pytest
from pyarrow import json as arrow_json

from olympace.errors import InputError
from olympace.journal import Message, Transcript
from olympace.journal.transcripts import write_transcript
from olympace.logs.fine_tuning import export
from tests.logs.runs import QUESTIONS, TEXT, write_run

SAMPLE = Path(__file__).parents[1] / "formats" / "export-v1.jsonl"


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run")


def chosen(result):
    return (result.table["problem_id"] + " " + result.table["attempt"]).tolist()


def test_only_right_unforced_solutions_are_written_as_chat_with_tool_calls(cli, run, tmp_path):
    result = cli("export", run, "-o", tmp_path / "set.jsonl", "--json").json
    assert result["skipped"] == {"not right": 10, "its box was forced": 1, "a summary or a judge": 2}
    rows = arrow_json.read_json(tmp_path / "set.jsonl").to_pylist()
    assert [(row["attempt"], row["answer"], row["tokens"]) for row in rows] == [
        ("s0", 42, 900),
        ("s5", 42, 1900),
        ("s2.f0", 7, 3050),
    ]
    _, user, calling, reply, _ = rows[0]["messages"]
    assert user["content"] == TEXT
    assert json.loads(calling["tool_calls"][0]["function"]["arguments"])["code"].startswith("print(6 * 7)")
    assert reply["tool_call_id"] == calling["tool_calls"][0]["id"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"min_tokens": 1900}, ["p1 s5", "p2 s2.f0"]),
        ({"max_tokens": 1900}, ["p1 s0", "p1 s5"]),
        ({"max_tool_errors": 1}, ["p1 s0", "p2 s2.f0"]),
        ({"per_problem": 1}, ["p1 s0", "p2 s2.f0"]),
    ],
)
def test_filters(run, options, kept):
    assert chosen(export(run, **options)) == kept


def test_duplicates_go_unless_kept_and_a_run_named_twice_counts_once(run, tmp_path):
    twin = write_run(tmp_path / "twin")
    assert export([run, twin]).skipped["a duplicate"] == 3
    assert len(export([run, twin, run], keep_duplicates=True).table) == 6


def test_the_first_example_shows_every_field_and_a_missing_ending_is_told(run):
    write_transcript(run, 1, "s0", Transcript((Message("user", TEXT), Message("assistant", reasoning="42"))))
    result = export(run)
    assert chosen(result)[0] == "p1 s5"
    assert result.warnings[0].startswith("1 of 3 examples stop at a box in their reasoning")


def test_an_unlabelled_run_needs_the_truth_and_a_rehearsal_is_flagged(tmp_path):
    run = write_run(tmp_path / "run", "rehearsal", questions=[QUESTIONS[1]._replace(truth=None)])
    with pytest.raises(InputError, match=r"nothing to export.*--truth"):
        export(run, tmp_path / "set.jsonl")
    assert not (tmp_path / "set.jsonl").exists()
    (tmp_path / "truth.csv").write_text("id,answer\np1,42\n")
    assert "2 of 2 examples are simulated" in export(run, truth=tmp_path / "truth.csv").warnings[0]


def test_the_journal_is_never_replaced(run):
    with pytest.raises(InputError, match="is also an input"):
        export(run, run / "journal.jsonl")


def test_all_that_the_first_version_held_is_still_written(run):
    sample = json.loads(SAMPLE.read_text(encoding="utf-8"))
    written = export(run).table.iloc[0].to_dict() | {"run": sample["run"]}
    assert {name: written[name] for name in sample} == sample
