"""The shared GPU, in closed form.

Every decoding attempt gains one token a step, so one counter of steps tracks them all: an attempt is done
when the counter reaches its mark. A step takes `fixed + each · attempts + per_token · tokens held`, and the
tokens held grow evenly, so the time of any number of steps is a quadratic.

Past the KV capacity the newest attempt waits, and pays to be recomputed when there is room. While any waits,
each tool call lets it in and evicts the caller, so every turn pays for a recomputation too (`churn`).
Tool time is charged once, after an attempt's last token, off the GPU.
"""

from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from heapq import heapify, heappop, heappush
from math import floor, inf, sqrt
from typing import Any

from olympace.policy.records import Ending
from olympace.policy.referee.open_problem import MAX_ATTEMPTS
from olympace.policy.referee.protocol import Ended, Progress
from olympace.simulator.model.parameters import Parameters
from olympace.simulator.model.speed_law import kv_capacity as kv_capacity
from olympace.simulator.model.speed_law import seconds_per_held_token
from olympace.simulator.model.speed_law import step_seconds as step_seconds

# (step mark, admission number, id, ending, answer, tokens, last context, tool calls, tool errors, entropy).
# A plain tuple, ordered by its mark: this is the simulator's inner loop.
Job = tuple[Any, ...]


@lru_cache(maxsize=64)
def _law_by_batch(world: Parameters, eagle3: bool) -> list[tuple[float, float, float]]:
    """For each batch size: the step with nothing held, its rise for each token held, tokens gained a step."""
    return [
        (
            step_seconds(world, attempts, 0, eagle3),
            seconds_per_held_token(world, attempts, eagle3),
            attempts * (1 + world.tool_output_share),
        )
        for attempts in range(MAX_ATTEMPTS + 1)
    ]


class Gpu:
    def __init__(self, world: Parameters, eagle3: bool = False) -> None:
        self.capacity = kv_capacity(world, eagle3)
        self.preemptions = 0
        self._law = _law_by_batch(world, eagle3)
        self._growth = 1 + world.tool_output_share
        self._prefill_s = 1 / world.prefill_per_s
        self._churn_s = world.churn * world.calls_per_1k / 1000 / world.prefill_per_s
        self._call_s, self._error_s = world.call_s, world.error_s
        self._waiting: deque[str] = deque()
        self._steps_left: dict[str, float] = {}  # of those that wait
        self._prefixes: dict[str, tuple[str, int]] = {}  # a fork's parent, and the tokens that it inherits
        self.reset(0.0)

    def reset(self, now: float) -> None:
        """Drop every attempt."""
        self.now = self._decoded_until = now
        self._step = self._held = 0.0
        self._room = float(self.capacity)  # for tokens held, counting a shared prefix once for each fork
        self._admissions = 0
        self._jobs: dict[str, Job] = {}
        self._decoding: list[Job] = []  # a heap
        self._in_tools: list[tuple[float, Job]] = []  # a heap, by the time of the attempt's end
        if self._waiting or self._prefixes:
            self._waiting, self._steps_left, self._prefixes = deque(), {}, {}

    def stall(self, seconds: float) -> None:
        self._decoded_until += seconds

    def open_with(self, jobs: list[Job], prompt: int) -> None:
        """Start the first attempts of a problem at once: `start` for each, without its overhead."""
        for job in jobs:
            self._jobs[job[2]] = job
        self._admissions, self._held, self._decoding = len(jobs), float(prompt * len(jobs)), jobs
        heapify(jobs)

    def start(self, job: Job, unread: float = 0, prefix: tuple[str, int] | None = None) -> None:
        """Add a job whose mark is its token count. `unread` tokens of its prompt are in no cache."""
        key, prompt = job[2], job[6] - job[5] * self._growth
        if not (prefix or unread or self._waiting) and self._held + prompt < self._room:
            job = self._jobs[key] = (self._step + job[0], self._admissions, *job[2:])
            self._admissions += 1
            self._held += prompt
            heappush(self._decoding, job)
            return
        self._jobs[key] = job
        self._steps_left[key] = job[0]
        if prefix:
            self._prefixes[key] = prefix
        if not self._waiting and self._fits(key):
            self._admit(key, unread)
        else:
            self._waiting.append(key)

    def cancel(self, keys: Iterable[str]) -> None:
        for key in keys:
            job, so_far = self._jobs[key], self.progress(key)
            if key in self._steps_left:
                self._waiting.remove(key)
                del self._steps_left[key]
            elif job in self._decoding:
                self._evict(job)
            else:
                self._in_tools = [each for each in self._in_tools if each[1] is not job]
                heapify(self._in_tools)
            self._jobs[key] = (0, 0, key, Ending.CANCELLED, None, *so_far[:4], None)
        self._readmit()

    def cut_short(self, key: str, steps: int, outcome: tuple[Any, ...]) -> None:
        """Make an attempt that still has tokens to decode end after `steps` more, with another outcome."""
        waits = key in self._steps_left
        if not waits:
            self._evict(self._jobs[key])
        self._jobs[key], self._steps_left[key] = (steps, 0, key, *outcome), steps
        if not waits:
            self._admit(key, 0)

    def outcome(self, key: str) -> tuple[int | None, int, int]:
        """The answer, tokens and context of an attempt that has ended."""
        return self._jobs[key][4:7]

    def is_decoded(self, key: str) -> bool:
        return key not in self._steps_left and self._jobs[key] not in self._decoding

    def progress(self, key: str) -> Progress:
        mark, _, _, _, _, tokens, context, calls, errors, _ = self._jobs[key]
        left = self._steps_left[key] if key in self._steps_left else mark - self._step
        if left <= 0.0:
            return Progress(tokens, context, calls, errors)
        done = 1.0 - left / tokens
        context -= left * self._growth
        return Progress(floor(tokens - left), floor(context), floor(calls * done), floor(errors * done))

    def run(self, until: float, endings: int) -> list[Ended]:
        """Advance to `until`, or to the moment when `endings` attempts, or all, have ended."""
        ended: list[Ended] = []
        decoding, in_tools, law = self._decoding, self._in_tools, self._law
        at, step, held = self._decoded_until, self._step, self._held
        now = in_tools[0][0] if in_tools and in_tools[0][0] < until else until
        while True:
            reached = inf
            if decoding:  # how far the batch runs unchanged, and when it gets there
                fixed_s, per_token_s, gain = law[len(decoding)]
                if self._waiting:
                    per_token_s += self._churn_s
                steps = decoding[0][0] - step
                gained = gain * steps
                full = held + gained > self._room and len(decoding) > 1
                if full:
                    gained = max(0.0, self._room - held)
                    steps = gained / gain
                reached = at + steps * (fixed_s + per_token_s * (held + 0.5 * gained))
            while now < reached:  # attempts that finish their tool time before that
                if not in_tools or in_tools[0][0] > until:
                    break
                _, _, key, ending, answer, tokens, context, calls, errors, entropy = heappop(in_tools)[1]
                ended.append(Ended(now, key, ending, answer, tokens, context, calls, errors, entropy))
                endings -= 1
                if endings <= 0 or now >= until or not (decoding or in_tools):
                    break
                now = in_tools[0][0] if in_tools and in_tools[0][0] < until else until
            else:
                at, step, held = reached, step + steps, held + gained
                if not full:
                    job = heappop(decoding)
                    held -= job[6]
                    ends_at = at + self._call_s * job[7] + self._error_s * job[8]
                    heappush(in_tools, (ends_at, job))
                    if ends_at < now:
                        now = ends_at
                if full or self._waiting or self._prefixes:
                    self._decoded_until, self._step, self._held = at, step, held
                    self._preempt() if full else self._readmit()
                    at, held = self._decoded_until, self._held
                continue
            break
        if now > at:
            if decoding:
                first_s = fixed_s + per_token_s * held
                spent_s = 2.0 * (now - at)
                steps = spent_s / (first_s + sqrt(first_s * first_s + per_token_s * gain * spent_s))
                step, held = step + steps, held + gain * steps
            at = now
        self.now, self._decoded_until, self._step, self._held = now, at, step, held
        return ended

    def _context(self, key: str) -> float:
        return float(self._jobs[key][6] - self._steps_left[key] * self._growth)

    def _fits(self, key: str) -> bool:
        shared = self._shared_with(key)
        return not self._decoding or self._held - shared + self._context(key) < self.capacity

    def _shared_with(self, *more: str) -> float:
        """Tokens that are held once for several forks of one parent."""
        if not self._prefixes:
            return 0.0
        keys = (*(job[2] for job in self._decoding), *more)
        prefixes = [self._prefixes[key] for key in keys if key in self._prefixes]
        return sum(tokens for _, tokens in prefixes) - sum(dict(prefixes).values())

    def _admit(self, key: str, unread: float) -> None:
        self._held += self._context(key)
        job = self._jobs[key] = (
            self._step + self._steps_left.pop(key),
            self._admissions,
            *self._jobs[key][2:],
        )
        self._admissions += 1
        heappush(self._decoding, job)
        self._decoded_until += unread * self._prefill_s
        self._room = self.capacity + self._shared_with()

    def _readmit(self) -> None:
        self._room = self.capacity + self._shared_with()
        while self._waiting and self._fits(self._waiting[0]):
            key = self._waiting.popleft()
            self._admit(key, self._context(key))

    def _evict(self, job: Job) -> None:
        self._decoding.remove(job)
        heapify(self._decoding)
        self._held -= job[6] - (job[0] - self._step) * self._growth
        self._room = self.capacity + self._shared_with()

    def _preempt(self) -> None:
        newest = max(self._decoding, key=lambda job: job[1])
        self._evict(newest)
        self._steps_left[newest[2]] = newest[0] - self._step
        self._waiting.appendleft(newest[2])
        self.preemptions += 1
