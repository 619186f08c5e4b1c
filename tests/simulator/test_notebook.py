import ast
from pathlib import Path

import nbformat
import pandas as pd
from IPython.core.formatters import DisplayFormatter

from olympace.simulator import break_even, compare, sweep

EXAMPLES = Path(__file__).parents[2] / "examples"
TINY = {"problems": 2, "runs": 2, "workers": 1}


def test_the_example_notebook_runs_and_shows_summaries_and_charts(monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    names, shown = {}, []
    for cell in nbformat.read("comparing.ipynb", 4).cells:
        if cell.cell_type == "code":
            *body, last = ast.parse(cell.source).body
            exec(ast.unparse(body if isinstance(last, ast.Expr) else [*body, last]), names)
            if isinstance(last, ast.Expr):
                shown.append(DisplayFormatter().format(eval(ast.unparse(last), names))[0])
    summary, differences, flat, _, points, curve = shown
    assert "<td>mine</td>" in summary["text/html"] and "crashed" not in summary["text/html"]
    assert "finished_attempts" in flat["text/html"] and "95% interval" in points["text/html"]
    assert all(any(kind.startswith("image/") for kind in chart) for chart in (differences, curve))


def test_a_comparison_is_one_line_and_a_flat_table():
    comparison = compare({"<b>": "baseline", "other": "judged"}, stress_runs=2, **TINY)
    for result in (comparison, *comparison.policies):
        assert "\n" not in repr(result) and len(repr(result)) < 230 and "<b>" not in result._repr_html_()
    flat = comparison.to_frame()
    assert all(pd.api.types.is_scalar(cell) for cell in flat.to_numpy().ravel())
    other = comparison.policies[1]
    assert tuple(flat.loc["other", ["delta_overall_low", "delta_overall_high"]]) == other.delta_overall_ci
    assert flat.loc["other", "delta_in_hard"] == other.scenarios["hard"]["delta"]


def test_a_sweep_and_a_break_even_are_still_dataframes():
    for table in (sweep("vote", {"attempts": [1, 2]}, **TINY), break_even("speed", **TINY)):
        assert isinstance(table, pd.DataFrame) and type(table[["mean"]]) is pd.DataFrame
        assert "\n" not in repr(table) and "mean" in str(table) and "\n" in str(table)
    assert table.plot(x="value", y="mean").get_xlabel() == "value"
    assert table.plot().axes[0].get_title() == "speed"
