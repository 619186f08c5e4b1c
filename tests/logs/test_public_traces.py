import pytest

from olympace.logs import read_logs


@pytest.mark.parametrize(
    ("name", "problems", "also_in_csv"),
    [
        ("amyteq-a", 10, 46),
        ("amyteq-b", 10, 0),
        ("codesrepo", 8, 0),
        ("grubbylu", 10, 48),
        ("interstellarmc", 60, 302),
    ],
)
def test_each_notebook_imports_and_agrees_with_the_tables(shared, name, problems, also_in_csv):
    traces = shared / "traces"
    tables = [traces / "kaggle-runs.csv", traces / "kaggle-varied.csv"]
    notebook = traces / "notebooks" / f"{name}.ipynb"
    ours = read_logs(notebook, truth=None if name == "codesrepo" else shared / "problems/reference.csv").table
    theirs = read_logs(tables).table
    assert len(ours.drop_duplicates(["run", "problem"])) == problems
    both = ours.merge(theirs, on=["tokens", "truth", "attempt"], suffixes=("", "_csv"))
    assert len(both) == also_in_csv
    for column in [
        "answer",
        "python_calls",
        "python_errors",
        "entropy",
        "finish",
        "launched",
        "early_stop",
        "budget",
    ]:
        assert both[column].equals(both[f"{column}_csv"]), column
    if name == "grubbylu":  # the table lacks the last problem's time, which the notebook prints
        both["elapsed_csv"] = both["elapsed_csv"].fillna(87.53)
    assert both["elapsed"].tolist() == pytest.approx(both["elapsed_csv"].tolist(), abs=0.051, nan_ok=True)
    assert len(read_logs([notebook, *tables]).table) == len(ours) + len(theirs) - also_in_csv


def test_every_oddity_of_the_tables_is_accepted(shared):
    hard = read_logs(shared / "traces/uncensored.csv").table
    assert (len(hard), hard["family"].nunique(), (hard["answer"] > 99_999).sum()) == (550, 22, 5)
    small = read_logs(shared / "traces/gpt-oss-20b-aime25.csv").table
    assert (len(small), (small["tokens"] == 0).sum(), small["answer"].min()) == (2550, 20, -69)
