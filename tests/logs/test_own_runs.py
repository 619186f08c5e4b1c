import json
import shutil

import pytest
from pandas.testing import assert_frame_equal

from olympace.errors import InputError
from olympace.journal import read_journal
from olympace.live.kaggle.outputs import attempt_lines
from olympace.logs import read_logs
from tests.logs.forks import FORMS, save
from tests.logs.runs import QUESTIONS, TEXT, write_run


def test_a_journal_keeps_roles_parents_endings_and_retrieval(tmp_path):
    logs = read_logs(write_run(tmp_path))
    first = logs.table[logs.table["problem"] == "p1"]
    assert first[["attempt", "role", "parents", "finish", "tokens", "retrieval"]].values.tolist() == [
        [2, "solve", "", "failed", 10, True],
        [1, "solve", "", "answered", 900, False],
        [6, "solve", "", "answered", 1900, True],
        [3, "solve", "", "cut_off", 3000, False],
        [4, "solve", "", "forced", 3100, False],
        [8, "follow_up", "3", "answered", 50, False],
        [7, "judge", "1 4", "answered", 700, False],
        [5, "solve", "", "cancelled", 4000, False],
    ]
    repeated = ["truth", "launched", "elapsed", "statement", "speculative", "simulated"]
    assert first[repeated].drop_duplicates().values.tolist() == [[42, 6, 40, TEXT, False, False]]
    assert set(logs.table["problem"]) == {"p1", "p2"}
    assert logs.notes[-1].endswith("skipped 1 smoke-test problem")


def test_a_rehearsal_is_simulated_and_eagle3_is_told(tmp_path):
    logs = read_logs(write_run(tmp_path, "rehearsal", "baseline:eagle3=true") / "journal.jsonl")
    assert logs.table[["simulated", "speculative"]].all(axis=None)
    assert "16 attempts simulated" in logs.notes[-1]


def test_a_run_counts_once_with_its_copy_and_with_a_run_that_reuses_it(tmp_path):
    run = write_run(tmp_path / "run")
    again = write_run(tmp_path / "again", reused_from="abc", questions=QUESTIONS[:2])
    assert len(read_logs([run, shutil.copytree(run, tmp_path / "copy"), run / "journal.jsonl"]).table) == 16
    assert set(read_logs(again).table["role"]) == {"reused", "follow_up", "judge"}


def test_an_open_problem_is_skipped_and_each_pass_is_a_run(tmp_path):
    questions = [QUESTIONS[1], QUESTIONS[1]._replace(repeat=1), QUESTIONS[2]]
    logs = read_logs(write_run(tmp_path, questions=questions, unfinished=True))
    assert logs.table.groupby("run").size().tolist() == [8, 8]
    assert "skipped problem 'p2', which is not answered yet" in logs.notes[-1]


def line(version=1, **values):
    row = {"run": "k", "problem": "a<b", "attempt": 1, "answer": 5, "tokens": 70, "smoke_test": False}
    return f"OLYMPACE-ATTEMPT {version} {json.dumps(row | values)}\n"


@pytest.mark.parametrize("form", FORMS)
def test_our_notebooks_lines_are_read_in_every_form(tmp_path, form):
    lines = [
        line(problem="warm", smoke_test=True),
        "Problem 1 of 50\n" + line(),
        "a warning with no line end" + line(attempt=2, answer=None, role="judge", parents=[1], later_key=3),
        line(),
        line(attempt=3)[:40] + "\n",
    ]
    logs = read_logs(save(tmp_path, lines, form))
    assert logs.table[["run", "problem", "finish", "role", "parents"]].values.tolist() == [
        ["k", "a<b", "answered", "solve", ""],
        ["k", "a<b", "no_answer", "judge", "1"],
    ]
    assert "skipped 1 attempt at smoke-test problems" in logs.notes[-2]
    assert "skipped 1 OLYMPACE-ATTEMPT line cut short" in logs.notes[-1]


@pytest.mark.parametrize(
    ("text", "cause"), [(line(3), "version 3; upgrade Olympace"), (line(smoke_test=True), "smoke-test")]
)
def test_lines_that_give_nothing_say_why(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_logs(save(tmp_path, [text], "run.txt"))


def test_the_lines_that_our_notebook_prints_give_its_journals_table(tmp_path):
    journal = read_journal(write_run(tmp_path / "run"))
    lines = [f"{line}\n" for problem in journal.problems for line in attempt_lines(journal, problem)]
    files = [save(tmp_path, lines, "run.log"), journal.folder]
    printed, stored = (read_logs(file).table.drop(columns=["source", "statement"]) for file in files)
    assert_frame_equal(printed, stored)
    assert len(read_logs(files).table) == len(stored)
