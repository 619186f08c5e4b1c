"""What a save run makes of a real model's faults. The stand-in is excused some of them."""

from contextlib import closing

import pytest

from olympace.journal import read_journal
from tests.live.driver.scripted import Refuse, Scripted

ONE_PROBLEM = "id,problem\na,What is 1-1?\n"


@pytest.fixture
def model():
    with closing(Scripted()) as server:
        server.model = {"id": "Qwen3-8B", "owned_by": "vllm", "max_model_len": 8192}
        server.script = {"*": ["\\boxed{7}"]}
        yield server


def refusal(ran):
    assert ran.code != 0
    assert not (ran.folder / "submission.parquet").exists()
    return ran.log.splitlines()[-1]


@pytest.mark.parametrize("wrong_in", ["selftest", "-p1-"])
def test_a_wrong_product_fails(notebook, model, wrong_in):
    model.start_up = lambda seen: (
        "\\boxed{99982}" if wrong_in in seen.headers.get("X-Request-Id", "") else None
    )
    said = refusal(notebook("vote:attempts=1,python=false", model.url, test=ONE_PROBLEM))
    assert "do not submit this notebook: asked 'What is 6 * 7?'" in said
    assert "answered 99982" in said


def test_a_server_that_rejects_tools_fails(notebook, model):
    model.start_up = lambda seen: Refuse(400, "no tools") if "tools" in seen.body else None
    said = refusal(notebook("vote:attempts=1", model.url, test=ONE_PROBLEM))
    assert "do not submit this notebook: the server rejects tools" in said


def test_a_scoring_run_goes_on_without_a_tool_parser_and_says_so_twice(notebook, model):
    model.start_up = lambda seen: '<tool_call>{"name": "python"}' if "tools" in seen.body else None
    ran = notebook("vote:attempts=1", model.url, scoring=True, test=ONE_PROBLEM, count=1)
    assert ran.answers == [("a", 7)]
    assert read_journal(ran.folder / "run").problems[0].attempts[0].answer == 7
    assert ran.log.count("which vLLM calls hermes") >= 2
