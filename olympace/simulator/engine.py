"""The simulated server: it carries out the referee's commands, with a world's attempts on the GPU."""

from olympace.policy.protocol import Order
from olympace.policy.records import Ending, Role
from olympace.policy.settings import FORCING_ROOM, Settings
from olympace.simulator.gpu import Gpu, Job
from olympace.simulator.plays import Parent, Play
from olympace.simulator.world import BLOCK, BaseWorld

FORCED_TOKENS = 8
_ANSWERED, _NO_ANSWER = Ending.ANSWERED, Ending.NO_ANSWER


class Engine:
    def __init__(self, world: BaseWorld, settings: Settings) -> None:
        self.gpu = Gpu(world.parameters, settings.serving.eagle3)
        self.context_limit = min(settings.serving.context, self.gpu.capacity)
        self._world, self._settings = world, settings
        self._room = self.context_limit - FORCING_ROOM
        self._turns = settings.sampling.turns
        self._growth = 1 + world.parameters.tool_output_share
        self._prompt = round(world.parameters.prompt_tokens)
        self._has_entropy = settings.sampling.logprobs > 0
        self._plain_opening: tuple[Order, ...] = ()
        self.begin(0, 0.0)

    def begin(self, problem: int, now: float) -> None:
        self._problem = problem
        self._untouched = True
        self._plays: dict[str, Play] = {}  # but for plain solvers, which the world can play again
        self.gpu.reset(now)

    def launch(self, orders: tuple[Order, ...]) -> None:
        if self._untouched:
            self._untouched = False
            self.gpu.stall(self._world.parameters.problem_s)
            if orders is self._plain_opening or self._is_plain(orders):
                self._plain_opening = orders
                return self._open(orders)
        for order in orders:
            self._start(order)
        return None

    def wrap_up(self, keys: tuple[str, ...]) -> None:
        gpu = self.gpu
        for key in keys:
            if gpu.is_decoded(key):
                continue
            tokens, context, calls, errors = gpu.progress(key)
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

    def _is_plain(self, orders: tuple[Order, ...]) -> bool:
        return (
            self._has_entropy
            and len(orders) * self._prompt < self.gpu.capacity
            and all(o.start.role is Role.SOLVE and not (o.start.notes or o.start.max_tokens) for o in orders)
        )

    def _open(self, orders: tuple[Order, ...]) -> None:
        """`_start` for a problem's first plain solvers, which are most attempts, with less overhead."""
        first, prompt, growth, room, turns = (
            self._problem * BLOCK,
            self._prompt,
            self._growth,
            self._room,
            self._turns,
        )
        drawn = self._world.block(0)[first : first + BLOCK]
        for index in range(1, (len(orders) + BLOCK - 1) // BLOCK):
            drawn += self._world.block(index)[first : first + BLOCK]
        jobs = []
        for (key, number, _, _), (answer, tokens, calls, errors, entropy, _) in zip(
            orders, drawn, strict=False
        ):
            context = prompt + int(tokens * growth)
            if context > room or calls >= turns:
                job = self._job(key, Play(*drawn[number]), prompt, None)
                jobs.append((job[0], number, *job[2:]))
            else:
                ending = _NO_ANSWER if answer is None else _ANSWERED
                jobs.append((tokens, number, key, ending, answer, tokens, context, calls, errors, entropy))
        self.gpu.open_with(jobs, prompt * len(jobs))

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
        self.gpu.start(self._job(key, play, prompt, max_tokens, role is Role.SUMMARISE), unread, prefix)

    def _play_of(self, key: str) -> Play:
        return self._plays.get(key) or self._world.play(self._problem, key)

    def _parent(self, key: str) -> Parent:
        play = self._play_of(key)
        answer, tokens, _ = self.gpu.outcome(key)
        return Parent(play, play.held if key.rpartition(".")[2][0] == "m" else answer, tokens)

    def _job(self, key: str, play: Play, prompt: int, max_tokens: int | None, summary: bool = False) -> Job:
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
            if self._settings.sampling.force_box and not summary:
                ending, answer = Ending.FORCED, self._world.forced(self._problem, key, play, tokens)
        context = prompt + int(tokens * self._growth)
        return (
            tokens,
            0,
            key,
            ending,
            answer,
            tokens,
            context,
            calls,
            errors,
            entropy if self._has_entropy else None,
        )
