import pandas as pd
import polars
import pytest
from rich.console import Console
from rich.table import Table

from olympace.errors import InputError
from olympace.logs import read_logs
from tests.logs.forks import FORMS, RUN, as_notebook, baseline, opening, save, shown

ROWS = [row for problem in RUN for row in problem.rows]
OURS = ["attempt", "tokens", "python_calls", "python_errors", "entropy", "answer"]
every_form = pytest.mark.parametrize("form", FORMS)


def listed(table, columns):
    return table[columns].astype(object).where(table[columns].notna(), None).values.tolist()


def by_problem(table, column):
    return [value for [value] in listed(table.drop_duplicates(["run", "problem"]), [column])]


def assert_whole_run(table):
    assert listed(table, ["tokens", "answer"]) == [[row[1], row[5]] for row in ROWS]
    assert table.groupby("problem", sort=False).size().tolist() == [3, 6, 4]


@every_form
def test_the_baseline_reads_the_same_in_every_form(tmp_path, form):
    table = read_logs(save(tmp_path, shown(), form)).table
    assert listed(table, OURS) == [pytest.approx(row) for row in ROWS]
    assert by_problem(table, "statement") == [problem.text for problem in RUN]
    assert by_problem(table, "elapsed") == [124.5, 375.75, None]
    assert listed(table.drop_duplicates("problem"), ["launched", "early_stop", "budget"]) == [[6, 3, 900]] * 3


def reshaped(change):
    return lambda problem: [opening(problem), change(problem.frame), "\nFinal Answer: 1\n"]


def rich_table(frame):
    table, console = Table(*frame.columns), Console(width=200)
    for row in frame.astype(object).values:
        table.add_row(*map(str, row))
    with console.capture() as captured:
        console.print(table)
    return captured.get()


def padded(frame):
    rows = [frame.columns, ["-" * 17] * 6, *frame.astype(object).values]
    return "".join("".join(f"{cell!s:<17}" for cell in row) + "\n" for row in rows)


FORKS = {
    "reordered": reshaped(lambda frame: frame.iloc[:, ::-1]),
    "dropped": reshaped(lambda frame: frame[["Answer", "Response Length"]]),
    "renamed": reshaped(
        lambda f: f.set_axis(["Try", "Tokens Used", "Py Calls", "Errs", "Ent", "Ans"], axis=1)
    ),
    "added": reshaped(
        lambda f: f.assign(**{"Stop Why": "hit a box", "Temp": 0.6, "Prompt Tokens": 90, "Ok": True})
    ),
    "objects": reshaped(lambda frame: frame.astype(object).where(frame.notna(), None)),
    "floats": reshaped(lambda frame: frame.astype(float)),
    "no index": reshaped(lambda frame: frame.to_string(index=False) + "\n"),
    "named index": reshaped(lambda frame: frame.set_index("Attempt")),
    "tabs": reshaped(lambda frame: frame.to_csv(sep="\t", na_rep="<NA>")),
    "polars": reshaped(lambda frame: f"{polars.from_pandas(frame)}\n"),
    "rich": reshaped(rich_table),
    "padded": reshaped(padded),
    "lines": reshaped(
        lambda f: "".join(f"  [Attempt {r[0]}] answer={r[5]}, tokens={r[1]} | calls: 1\n" for r in f.values)
    ),
    "tables alone": lambda problem: [problem.frame],
    "rounds": lambda p: [opening(p), p.frame[:2], "Tie: one more round\n", p.frame, "Final Answer: 1\n"],
    "noise": lambda p: [
        opening(p),
        "🐍 Executing Python code...\nexpected: 5\nProblem: the kernel timed out\nanswer tokens are many\n",
        p.frame,
        pd.DataFrame({"idx": [1, 2], "prediction": [3, 4], "ground_truth": [3, 5], "tokens": [70, 80]}),
    ],
}


@pytest.mark.parametrize("form", ["run.ipynb", "run.txt", "page.log"])
@pytest.mark.parametrize("fork", FORKS)
def test_a_fork_gives_the_same_attempts(tmp_path, fork, form):
    table = read_logs(save(tmp_path, shown(FORKS[fork]), form)).table
    assert_whole_run(table)
    assert table["truth"].isna().all()


LABELLED = {
    "id ahead, truth after": lambda p: [
        f"------\nID: {p.id}\nQuestion: {p.text[:30]}...\n",
        *baseline(p),
        f"Answer: 1 | Ground Truth: {p.truth} | ❌\n------\n",
    ],
    "id after, truth ahead": lambda p: [
        f"Ground Truth Answer: {p.truth}\n",
        *baseline(p),
        f"Problem ID: {p.id}, spent time: 1:24, problems_remaining = 49\n",
    ],
    "banner": lambda p: [f"=== Problem 1/3 | id={p.id} ===\nExpected answer: {p.truth}\n", *baseline(p)],
    "both sides": lambda p: [
        f"ID: {p.id}\nGT: {p.truth}\n",
        *baseline(p),
        f"ID: {p.id} pred=1 gt={p.truth}\n",
    ],
}


@pytest.mark.parametrize("form", ["run.html", "run.txt"])
@pytest.mark.parametrize("fork", LABELLED)
def test_printed_ids_and_truths_go_to_the_right_problem(tmp_path, fork, form):
    table = read_logs(save(tmp_path, shown(LABELLED[fork]), form)).table
    assert_whole_run(table)
    assert by_problem(table, "problem") == [problem.id for problem in RUN]
    assert by_problem(table, "truth") == [problem.truth for problem in RUN]


def test_a_problem_with_no_table_is_skipped_and_still_times_the_one_before(tmp_path):
    logs = read_logs(save(tmp_path, [*baseline(RUN[0]), opening(RUN[1]), *baseline(RUN[2])]))
    assert by_problem(logs.table, "statement") == [RUN[0].text, RUN[2].text]
    assert by_problem(logs.table, "elapsed") == [124.5, None]
    assert any("skipped 1 problem with no attempts" in note for note in logs.notes)


def test_a_pause_is_no_elapsed_time_and_a_forks_own_timer_stands_in_for_deadlines(tmp_path):
    paused = [RUN[0], RUN[1]._replace(start=9000), RUN[2]._replace(start=9100)]
    assert by_problem(read_logs(save(tmp_path, shown(run=paused))).table, "elapsed") == [None, 100, None]
    timed = shown(
        lambda p: [f"Problem: {p.text}\nBudget: 900s\n", p.frame, f"[inference] Took {p.truth}.5s\n"]
    )
    assert by_problem(read_logs(save(tmp_path, timed)).table, "elapsed") == [4.5, 125.5, 4.5]


def test_a_cell_or_a_repeated_problem_begins_a_run(tmp_path):
    again = RUN[0]._replace(start=1600, rows=[[1, 77, 0, 0, 0.5, 4]])
    (tmp_path / "a.ipynb").write_text(as_notebook(shown(run=RUN[:1]), shown(run=RUN[1:])))
    assert by_problem(read_logs(tmp_path / "a.ipynb").table, "run") == ["a-1", "a-2", "a-2"]
    table = read_logs(save(tmp_path, shown(run=[*RUN, again]), "run.txt")).table
    assert by_problem(table, "run") == ["run-1"] * 3 + ["run-2"]
    assert table["problem"].nunique() == 3


def test_code_is_searched_for_the_attempts_launched_and_never_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\nclass CFG:\n    attempts = 8\n"
    (tmp_path / "a.ipynb").write_text(as_notebook(shown(run=RUN[:1]), code=code))
    assert by_problem(read_logs(tmp_path / "a.ipynb").table, "launched") == [8]
    assert not (tmp_path / "ran").exists()


def test_one_table_of_every_problem_is_read(tmp_path):
    frame = pd.concat([problem.frame.assign(Problem=problem.id) for problem in RUN])
    assert_whole_run(read_logs(save(tmp_path, [frame], "run.html")).table)


@pytest.mark.parametrize("form", ["run.ipynb", "run.txt"])
def test_a_name_that_cannot_be_guessed_is_shown_and_can_be_given(tmp_path, form):
    file = save(tmp_path, shown(reshaped(lambda f: f.rename(columns={"Response Length": "Size"}))), form)
    with pytest.raises(InputError, match=r"Its tables have the columns: Attempt, Size.*--column tokens="):
        read_logs(file)
    assert_whole_run(read_logs(file, columns={"tokens": "size"}).table)


def test_a_shortened_table_and_an_unreadable_value_are_noted(tmp_path):
    text = RUN[1].frame.assign(Time="late").to_string(max_rows=4)
    logs = read_logs(save(tmp_path, [opening(RUN[1]), text], "run.txt"))
    assert logs.table["attempt"].tolist() == [1, 2, 5, 6]
    assert "rows are missing from 1 table" in str(logs.notes)
    assert "values of seconds that could not be read, left blank: 4" in str(logs.notes)
