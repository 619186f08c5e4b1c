"""The chat back end, for models that do not speak Harmony."""

import pytest

from olympace.policy import Ending
from tests.live.driver.scripted import Refuse, Say


@pytest.fixture(autouse=True)
def another_model(server):
    server.model = {"id": "small", "owned_by": "llamacpp", "meta": {"n_ctx": 2048}}


def test_a_call_that_comes_in_pieces_is_run_and_answered(server, ask):
    pieces = [{"id": "c1", "function": {"name": "python"}}]
    pieces += [{"function": {"arguments": part}} for part in ('{"code": "print(', '17 * 23)"}')]
    deltas = [
        {"reasoning_content": "Compute."},
        *({"tool_calls": [{"index": 0, **piece}]} for piece in pieces),
    ]
    server.script = {"": [Say("Half", "drop"), Say(deltas=deltas), "It is \\boxed{391}."]}
    record = ask(python=True)
    (attempt,) = record.attempts
    assert (attempt.answer, attempt.tool_calls, attempt.entropy) == (391, 1, pytest.approx(1.0))
    assert (ask.journal.served.backend, ask.journal.served.context_limit) == ("chat", 2048)
    assert server.seen[0].body["messages"] == server.seen[1].body["messages"]
    assert server.seen[2].body["messages"][-1] == {"role": "tool", "content": "391", "tool_call_id": "c1"}
    assert ask.transcript("s0").messages[2].reasoning == "Compute."


@pytest.mark.parametrize("forced", ["12}", "The final answer is \\boxed{12}"])
def test_a_box_is_opened_for_the_model_at_its_limit(server, ask, forced):
    server.script = {"": [Say("On and on", "length"), forced]}
    (attempt,) = ask().attempts
    assert (attempt.ending, attempt.answer) == (Ending.FORCED, 12)
    assert server.seen[1].body["messages"][-1]["content"].endswith("\\boxed{")
    assert ask.transcript("s0").messages[-1].content == "The final answer is \\boxed{12}"


def test_a_strict_server_is_sent_only_what_it_takes(server, ask):
    refused = {"min_p", "tools", "continue_final_message", "reasoning_effort"}
    server.start_up = lambda seen: Refuse(400, "unknown field") if refused & seen.body.keys() else None
    server.script = {"": [Refuse(400, "exceeds the context size"), Say("On", "length"), "\\boxed{3}"]}
    assert ask(python=True).answer == 3
    assert not any(refused & seen.body.keys() for seen in server.seen)
    assert server.seen[1].body["max_tokens"] < server.seen[0].body["max_tokens"]
    assert any("without the Python tool" in fault.detail for fault in ask.journal.faults)


def test_the_tool_is_kept_where_it_cannot_go_with_logprobs(server, ask):
    server.start_up = lambda seen: (
        Refuse(400, "not both") if {"tools", "logprobs"} <= seen.body.keys() else None
    )
    server.script = {"": ["\\boxed{3}"]}
    assert ask(python=True).attempts[0].entropy is None
    assert "tools" in server.seen[0].body


def test_a_follow_up_that_still_gives_no_box_has_one_opened_for_it(server, ask):
    server.script = {"": ["It is nine.", "Nine, I said.", "9}"]}
    assert ask("vote:attempts=1,follow_up=true").answer == 9


def test_a_fork_carries_its_parents_messages(server, ask):
    server.script = {"": ["It is nine.", "\\boxed{9}"]}
    assert ask("vote:attempts=1,follow_up=true,backend=chat").answer == 9
    assert [message["content"] for message in server.seen[1].body["messages"][1:3]] == [
        "A problem.",
        "It is nine.",
    ]
