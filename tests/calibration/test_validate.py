from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from olympace.calibration import calibrate, validate
from olympace.calibration.synthetic_logs import draw_logs
from olympace.policy import Rules
from olympace.simulator.model.world import World
from tests.calibration.known_worlds import WORLD, logs_of, notebook_table, profile_of, table_from


def verdicts(validation):
    return validation.checks.set_index("name")["verdict"]


def test_the_true_profile_fits_the_simulators_logs():
    world = replace(WORLD, calls_per_1k=0.5)  # keeps attempts clear of the turn limit
    result = validate(logs_of(notebook_table(world, 2)), profile=profile_of(world))
    assert result.problems == 100
    assert result.elapsed_median_error < 0.002
    assert verdicts(result).tolist() == ["fits"] * 8
    assert "held-out" in result.findings[0]


def test_it_says_where_a_profile_is_wrong():
    wrong = replace(WORLD, tokens=6000, accuracy=5, step_ms=2)
    result = validate(logs_of(table_from(problems=60)), profile=profile_of(wrong))
    assert verdicts(result)[["length", "accuracy", "early_stop"]].tolist() == [
        "too low",
        "too high",
        "too high",
    ]
    assert "too fast" in result.findings[1]
    assert any(finding.startswith("Typical tokens: the profile is too low") for finding in result.findings)


def test_elapsed_times_worked_by_hand():
    law = {"step_ms": 5, "step_ms_per_attempt": 1, "step_ms_per_100k": 0, "call_s": 0.5, "error_s": 2}
    rows = {"run": "r", "answer": 1, "tokens": [1000, 3000], "python_calls": [0, 4], "python_errors": [0, 1]}
    together = pd.DataFrame(rows | {"problem": "a", "family": "a", "launched": 3, "elapsed": 30})
    in_turn = pd.DataFrame(rows | {"problem": "b", "family": "b", "seconds": [7, 22], "elapsed": 30})
    late = pd.DataFrame(rows | {"problem": "c", "family": "c", "launched": 3, "elapsed": 30, "budget": 30})
    logs = logs_of(pd.concat([together, in_turn, late]))
    result = validate(logs, profile=profile_of(replace(WORLD, problem_s=1, **law)))
    # a: 1,000 steps of 8 ms and 2,000 of 7 ms. b: 4,000 steps of 6 ms. Both: 4 s of tools, and 1 s.
    assert result.elapsed["predicted"].tolist() == pytest.approx([27, 29])
    assert result.elapsed_median_error == pytest.approx(2 / 30)


def test_it_knows_which_runs_a_profile_has_seen():
    table = table_from(problems=6, reruns=2)
    profile = calibrate(logs_of(table[table["run"] == "run-0"].assign(run="renamed")), draws=0).profile
    result = validate(logs_of(table), profile=profile)
    assert result.runs["fitted_to"].tolist() == [True, False]
    assert "1 of these 2 runs" in result.findings[0]


def test_the_command_writes_plots_and_keeps_text_as_text(cli, tmp_path):
    table_from(problems=8, run="<script>[red]\x1b[2J").to_csv(tmp_path / "log.csv", index=False)
    printed = cli("validate", tmp_path / "log.csv", "--report", tmp_path / "v.html")
    page = (tmp_path / "v.html").read_text()
    assert (printed.code, page.count("data:image/png")) == (0, 2)
    assert "<script>" not in page
    assert "<script>[red]" in printed.out
    assert "\x1b" not in printed.out
    assert cli("validate", tmp_path / "log.csv", "--json").json["problems"] == 8


def test_replicas_come_from_the_model_that_the_simulator_plays():
    world, count = replace(WORLD, difficulty=0.4, tokens_signal=1, entropy_signal=-1), 6000
    design = pd.DataFrame({"problem": range(count), "launched": 8, "speculative": False})
    ours = draw_logs(design.assign(early_stop=np.nan, budget=np.nan, context=np.nan), world, 0)
    source = World(world, Rules(count), 0, 0)
    theirs = pd.DataFrame(source.draw(problem, f"s{n}") for problem in range(count) for n in range(8))
    theirs = theirs.rename(columns={"tool_calls": "calls", "tool_errors": "errors"})
    theirs["problem_run"] = theirs.index // 8
    theirs["right"] = (theirs["answer"] == np.repeat(source.truths, 8)).where(theirs["answer"].notna())

    def figures(rows):
        values = np.log1p(rows[["tokens", "calls", "errors"]]).assign(entropy=10 * rows["entropy"])
        values["right"] = rows["right"].astype(float)
        within = values - values.groupby(rows["problem_run"]).transform("mean")
        votes = rows.groupby(["problem_run", "answer"]).size()
        agreement = (votes * (votes - 1)).sum() / (count * 56)
        return [*values.mean(), *values.cov().to_numpy().ravel(), *within.cov().to_numpy().ravel(), agreement]

    assert figures(ours) == pytest.approx(figures(theirs), abs=0.06, rel=0.005)
    assert figures(ours)[-1] == pytest.approx(figures(theirs)[-1], abs=0.015)
