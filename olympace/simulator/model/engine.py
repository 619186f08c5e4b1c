"""The simulated server: it carries out the referee's commands, with a world's attempts on the GPU."""

from itertools import cycle, repeat

import numpy as np

from olympace.policy.records import Ending, Role, Start
from olympace.policy.referee.protocol import Order
from olympace.policy.settings import FORCING_ROOM, Settings
from olympace.simulator.model.draws import Draw, Parent
from olympace.simulator.model.gpu import Gpu, Job
from olympace.simulator.model.world import BLOCK, BaseWorld

FORCED_TOKENS = 8
_ANSWERED, _NO_ANSWER = Ending.ANSWERED, Ending.NO_ANSWER


def _is_plain(start: Start) -> bool:
    return start.role is Role.SOLVE and not start.notes and start.max_tokens is None


def _is_summary(key: str) -> bool:
    return key.rpartition(".")[2][0] == "m"


class Engine:
    def __init__(self, world: BaseWorld, settings: Settings) -> None:
        self.gpu = Gpu(world.parameters, settings.serving.eagle3)
        self.context_limit = min(settings.serving.context, self.gpu.capacity)
        self._world, self._settings = world, settings
        self._room = self.context_limit - FORCING_ROOM
        self._turns = settings.sampling.turns
        self._growth = 1 + world.parameters.tool_output_share
        self._prompt = round(world.parameters.prompt_tokens)
        self._problem_s = world.parameters.problem_s
        self._has_entropy = settings.sampling.logprobs > 0
        self._plain_opening: tuple[Order, ...] = ()
        self._job_blocks: dict[int, list[Job]] = {}
        self.begin(0, 0.0)

    def begin(self, problem: int, now: float) -> None:
        self._problem = problem
        self._untouched = True
        self._plays: dict[str, Draw] = {}  # but for plain solvers, which the world can play again
        self.gpu.reset(now)

    def launch(self, orders: tuple[Order, ...]) -> None:
        if self._untouched:
            self._untouched = False
            self.gpu.stall(self._problem_s)
            if orders is self._plain_opening or self._opens_plainly(orders):
                self._plain_opening = orders
                first = self._problem * BLOCK
                self.gpu.open_with(self._plain_jobs(0)[first : first + len(orders)], self._prompt)
                return
        for order in orders:
            if _is_plain(order.start):
                block, place = divmod(order.ordinal, BLOCK)
                self.gpu.start(self._plain_jobs(block)[self._problem * BLOCK + place])
            else:
                self._start(order)

    def wrap_up(self, keys: tuple[str, ...]) -> None:
        gpu = self.gpu
        for key in keys:
            if gpu.is_decoded(key):
                continue
            tokens, context, calls, errors, _ = gpu.progress(key)
            play = self._play_of(key)
            answer = self._world.forced(self._problem, key, play, tokens)
            entropy = play.entropy if self._has_entropy else None
            gpu.cut_short(
                key,
                FORCED_TOKENS,
                (
                    Ending.FORCED,
                    answer,
                    tokens + FORCED_TOKENS,
                    context + FORCED_TOKENS,
                    calls,
                    errors,
                    entropy,
                ),
            )

    def _opens_plainly(self, orders: tuple[Order, ...]) -> bool:
        fits = len(orders) <= BLOCK and len(orders) * self._prompt < self.gpu.capacity
        return fits and all(_is_plain(order.start) for order in orders)

    def _plain_jobs(self, index: int) -> list[Job]:
        """What `_job` makes of one of the world's blocks, column by column: most attempts are these."""
        if index not in self._job_blocks:
            answers, tokens, calls, errors, entropies, held = self._world.block(index)
            ordinals = range(index * BLOCK, (index + 1) * BLOCK)
            endings = [_NO_ANSWER if answer is None else _ANSWERED for answer in answers]
            contexts = self._prompt + (np.fromiter(tokens, np.int64) * self._growth).astype(np.int64)
            measured = contexts.tolist(), calls, errors, entropies if self._has_entropy else repeat(None)
            keys = cycle([f"s{ordinal}" for ordinal in ordinals])
            jobs: list[Job] = list(
                zip(tokens, cycle(ordinals), keys, endings, answers, tokens, *measured, strict=False)
            )
            past_a_limit = (contexts > self._room) | (np.fromiter(calls, np.int64) >= self._turns)
            for at in np.flatnonzero(past_a_limit).tolist():
                play = Draw(answers[at], tokens[at], calls[at], errors[at], entropies[at], held[at])
                jobs[at] = self._job(at // BLOCK, jobs[at][2], play, self._prompt, None, jobs[at][1])
            self._job_blocks[index] = jobs
        return self._job_blocks[index]

    def _start(self, order: Order) -> None:
        key, _, (role, parent_keys, _, max_tokens, _, notes), _ = order
        world, prompt, unread, prefix = self._world, self._prompt, 0, None
        if notes and self._settings.retrieval.gate == "overlap":
            notes = world.passes_overlap_gate(self._problem)
        notes = notes and bool(self._settings.retrieval.corpus)
        parents = [self._parent(parent) for parent in parent_keys]
        if role in (Role.FOLLOW_UP, Role.CONTINUE):
            prompt = self.gpu.outcome(parent_keys[0])[2]
            prefix = (parent_keys[0], prompt)
        elif parents or notes:
            quoted = sum(parent.tokens for parent in parents) + notes * round(
                world.parameters.retrieval_tokens
            )
            unread = min(
                quoted, max(0, self._room * 3 // 4 - prompt)
            )  # quotes are cut to leave room to reply
            prompt += unread
        play = self._plays[key] = world.play(self._problem, key, parents, notes)
        self.gpu.start(self._job(self._problem, key, play, prompt, max_tokens), unread, prefix)

    def _play_of(self, key: str) -> Draw:
        return self._plays.get(key) or self._world.play(self._problem, key)

    def _parent(self, key: str) -> Parent:
        play = self._play_of(key)
        answer, tokens, _ = self.gpu.outcome(key)
        return Parent(play, play.held if _is_summary(key) else answer, tokens)

    def _job(
        self, problem: int, key: str, play: Draw, prompt: int, max_tokens: int | None, number: int = 0
    ) -> Job:
        """The play as far as the context limit, its token cap and the turn limit let it go."""
        answer, wanted, calls, errors, entropy, _ = play
        ending = _NO_ANSWER if answer is None else _ANSWERED
        tokens = min(wanted, max_tokens or wanted, int((self._room - prompt) / self._growth))
        if calls >= self._turns:
            tokens = min(tokens, wanted * self._turns // (calls + 1))
        if tokens < wanted:
            tokens = max(1, tokens)
            calls, errors, ending, answer = (
                calls * tokens // wanted,
                errors * tokens // wanted,
                Ending.CUT_OFF,
                None,
            )
            if self._settings.sampling.force_box and not _is_summary(key):
                ending, answer = Ending.FORCED, self._world.forced(problem, key, play, tokens)
        context = prompt + int(tokens * self._growth)
        return (
            tokens,
            number,
            key,
            ending,
            answer,
            tokens,
            context,
            calls,
            errors,
            entropy if self._has_entropy else None,
        )
