"""Which simulated attempt a request belongs to. Its key comes in `request_id`."""

import re
from collections.abc import Mapping

from olympace.live.backends.dialogue import BOX_OPENING
from olympace.live.backends.vocabulary import CALL, decode
from olympace.live.server.startup import SELF_TEST, SELF_TEST_ANSWER, SELF_TEST_KEY
from olympace.rehearsal import faults
from olympace.rehearsal.script import Script, ScriptedReply, filler, tokens_of
from olympace.simulator.model.draws import Draw, Parent
from olympace.simulator.model.world import World

PROBLEM_OPENING = "Simulated problem"
_KEY = re.compile(r"(\w+)-p(\d{1,6})-([sj]\d{1,3}(?:\.[fcm]\d{1,3}){0,9})-\d+")
_QUOTED_ANSWER = re.compile(r"^Attempt \d+, which (?:answered (-?\d+)|gave no answer):$", re.MULTILINE)
_USER = "<|start|>user<|message|>"
_NO_PLAY = Draw(None, 0, 0, 0, None, None)
_PROBLEMS_KEPT = 16


class Router:
    def __init__(self, world: World, fault_rates: Mapping[str, float]) -> None:
        self._world, self._fault_rates = world, fault_rates
        self._problems: dict[tuple[str, int], dict[str, Script]] = {}

    def opens_problem(self, request_id: str) -> bool:
        key = _KEY.fullmatch(request_id)
        return key is not None and (key[1], int(key[2])) not in self._problems

    def lines(
        self, request_id: str, prompt: list[int], max_tokens: int
    ) -> tuple[Script | None, ScriptedReply]:
        key = _KEY.fullmatch(request_id)
        if key is None:
            return None, _unscripted(request_id, prompt, max_tokens)
        actors = self._problems.setdefault((key[1], int(key[2])), {})
        if len(self._problems) > _PROBLEMS_KEPT:
            del self._problems[next(iter(self._problems))]
        problem, id, unread = int(key[2]) % self._world.rules.problems, key[3], 0
        if id not in actors:
            actors[id], unread = self._actor(actors, problem, id, prompt)
        actor = actors[id]
        if decode(prompt[-16:]).endswith(BOX_OPENING):
            done = actor.generated >= actor.play.tokens
            return actor, actor.box(
                None if done else self._world.forced(problem, id, actor.play, actor.generated)
            )
        return actor, actor.lines(prompt)._replace(unread=unread)

    def _actor(
        self, actors: dict[str, Script], problem: int, id: str, prompt: list[int]
    ) -> tuple[Script, int]:
        world, letter = self._world, id.rpartition(".")[2][0]
        usual = round(world.parameters.prompt_tokens)
        system, _, request = decode(prompt).partition(_USER)
        notes = letter == "s" and request.find(PROBLEM_OPENING) > 0
        if letter == "j":
            # It judges what the prompt really shows it.
            parents = [Parent(_NO_PLAY, int(a) if a else None, 0) for a in _QUOTED_ANSWER.findall(request)]
        else:
            parents = [] if letter == "s" else [self._parent(actors, problem, id.rpartition(".")[0])]
        play = world.play(problem, id, parents, notes)
        if "## python" not in system:
            play = play._replace(tool_calls=0, tool_errors=0)
        injected = faults.draw(self._fault_rates, f"{world.seed}/{problem}/{id}", max(play.tool_calls, 1))
        context = max(len(prompt), usual) if letter == "s" else len(prompt)
        unread = 0 if letter in "fc" else max(0, len(prompt) - usual)
        return Script(play, world.parameters, context, letter == "m", injected), unread

    def _parent(self, actors: dict[str, Script], problem: int, id: str) -> Parent:
        if id in actors:
            actor = actors[id]
            return Parent(actor.play, actor.answer, min(actor.generated, actor.play.tokens))
        # It ended before the run was resumed; take it that it ran to its end.
        above = id.rpartition(".")[0]
        play = self._world.play(problem, id, [self._parent(actors, problem, above)] if above else [])
        return Parent(play, play.answer, play.tokens)


def _unscripted(request_id: str, prompt: list[int], max_tokens: int) -> ScriptedReply:
    """The self-test gets a tool call and an answer; any other prompt gets filler for as long as it asks."""
    if not request_id.startswith(SELF_TEST_KEY):
        return ScriptedReply(filler(max_tokens + 1), unread=len(prompt))
    text = decode(prompt)
    if SELF_TEST in text and "## python" in text and CALL not in prompt:
        return ScriptedReply(
            list(tokens_of("<|channel|>analysis to=python code<|message|>print(6 * 7)<|call|>"))
        )
    return ScriptedReply(
        list(tokens_of(f"<|channel|>final<|message|>\\boxed{{{SELF_TEST_ANSWER}}}<|return|>"))
    )
