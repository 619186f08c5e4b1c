"""One run's problems, and the attempts at them.

An attempt's random numbers are fixed by its key (seed, run, problem, id), so every policy meets the same
attempts. Solvers are drawn for all problems at once, in blocks, because a NumPy call costs more than a draw.
"""

from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b
from math import log, sqrt
from random import Random
from struct import unpack
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olympace.policy.records import Rules
from olympace.simulator.model import draws
from olympace.simulator.model.draws import Draw, Parent, ProblemFacts
from olympace.simulator.model.parameters import Parameters

BLOCK = 8
_RIVALS = 16  # wrong answers that attempts can share; beyond them each wrong answer is a new one
PROBLEMS, ORDER, SOLVERS = range(3)
Floats = NDArray[np.float64]


class Block(NamedTuple):
    """The fields of a Draw as columns, indexed by problem * BLOCK + ordinal % BLOCK."""

    answers: Sequence[int | None]
    tokens: Sequence[int]
    tool_calls: Sequence[int]
    tool_errors: Sequence[int]
    entropies: Sequence[float | None]
    held: Sequence[int | None]


class BaseWorld:
    """Draws any attempt, given a source of solvers."""

    truths: list[int]

    def __init__(self, parameters: Parameters, rules: Rules, seed: int, run: int, rerun: bool) -> None:
        """A `rerun` has the run's problems and other attempts."""
        self.parameters, self.rules, self.seed, self.run = parameters, rules, seed, run
        self._rerun = rerun
        self._answers = range(rules.min_answer, rules.max_answer + 1)
        self._blocks: dict[tuple[int, bool], Block] = {}

    def block(self, index: int, notes: bool = False) -> Block:
        if (index, notes) not in self._blocks:
            self._blocks[index, notes] = self._draw_block(index, notes)
        return self._blocks[index, notes]

    def draw(self, problem: int, key: str, parents: Sequence[Parent] = (), notes: bool = False) -> Draw:
        """The attempt with id `key` at the problem in place `problem`, counted from 0."""
        letter, ordinal = (last := key.rpartition(".")[2])[0], int(last[1:])
        if letter == "s":
            place = problem * BLOCK + ordinal % BLOCK
            return Draw._make([column[place] for column in self.block(ordinal // BLOCK, notes)])
        if letter == "m":
            return draws.summary(self.parameters, parents[0])
        known = self.parameters, self.facts(problem), self._random(problem, key)
        if letter == "j":
            return draws.judge(*known, parents)
        return (draws.follow_up if letter == "f" else draws.continuation)(*known, parents[0])

    play = draw  # until its callers have moved

    def forced(self, problem: int, key: str, draw: Draw, tokens: float) -> int | None:
        """The answer in a box forced from an attempt after `tokens` tokens."""
        # Two numbers from a hash: seeding a generator would cost ten times as much, and this is common.
        uniform, pick = unpack("<II", blake2b(self._key(problem, key).encode(), digest_size=8).digest())
        if draw.held is None or uniform < 2**32 * draws.forced_chance(self.parameters, draw, tokens):
            return draw.held
        return draws.wrong_answer(self.truths[problem], self._answers, pick / 2**32)

    def passes_overlap_gate(self, problem: int) -> bool:
        return self._random(problem, "gate").random() < self.parameters.retrieval_gate_share

    def _key(self, problem: int, key: str) -> str:
        return f"{self.seed}/{self.run}/{problem}/{key}{' again' if self._rerun else ''}"

    def _random(self, problem: int, key: str) -> Random:
        return Random(self._key(problem, key))

    def _generator(self, purpose: int, index: int = 0, *, any_run: bool = False) -> np.random.Generator:
        again = self._rerun and purpose == SOLVERS
        return np.random.default_rng((self.seed, 0 if any_run else self.run + 1, purpose, index, again))

    def _draw_block(self, index: int, notes: bool) -> Block:
        raise NotImplementedError

    def facts(self, problem: int) -> ProblemFacts:
        raise NotImplementedError

    def voting_limit(self) -> int:
        """The problems on which the right answer is the likeliest: what endless voting would score."""
        raise NotImplementedError


class World(BaseWorld):
    """Problems and attempts drawn from a profile's parameters, by the model that `Parameters` describes."""

    def __init__(
        self,
        parameters: Parameters,
        rules: Rules,
        seed: int,
        run: int,
        same_problems: bool = False,
        rerun: bool = False,
    ) -> None:
        super().__init__(parameters, rules, seed, run, rerun)
        count = rules.problems
        generator = self._generator(PROBLEMS, any_run=same_problems)
        normal = generator.standard_normal((count, 5))
        uniform = generator.random((count, 2 * _RIVALS + 1))
        rival_signals = generator.standard_normal((count, _RIVALS + 1, 3))
        if same_problems or parameters.order:
            shuffle = self._generator(ORDER).standard_normal(count)
            places = np.argsort(sqrt(1 - parameters.order**2) * shuffle - parameters.order * normal[:, 0])
            normal, uniform, rival_signals = normal[places], uniform[places], rival_signals[places]

        difficulty = parameters.difficulty + normal[:, 0]
        self._log_odds = parameters.accuracy - parameters.accuracy_sd * difficulty
        tied = parameters.tokens_difficulty
        length = tied * difficulty + sqrt(1 - tied**2) * normal[:, 1]
        self._means = means = np.empty((count, 3))  # log tokens, log calls a token, entropy
        means[:, 0] = log(parameters.tokens) + parameters.tokens_sd_between * length
        means[:, 1] = (
            log(max(parameters.calls_per_1k, 1e-9) / 1000) + parameters.calls_sd_between * normal[:, 2]
        )
        means[:, 2] = parameters.entropy + parameters.entropy_sd_between * normal[:, 3]
        self._judges_noise = normal[:, 4]

        # Stick-breaking: each rival takes a random share of the wrong attempts that the earlier ones left.
        agreement = min(parameters.wrong_agreement, 1 - 1e-9)
        self._left_after = np.cumprod(uniform[:, :_RIVALS] ** (agreement / (1 - agreement)), axis=1)
        self._rival_values = uniform[:, _RIVALS:]
        self._rival_signals = parameters.answer_spread * rival_signals
        self._truth_offsets = (uniform[:, -1:] * len(self._answers)).astype(np.int64)
        self.truths = (rules.min_answer + self._truth_offsets[:, 0]).tolist()

    @cached_property
    def accuracies(self) -> Floats:
        return _sigmoid(self._log_odds)

    def _draw_block(self, index: int, notes: bool) -> Block:
        parameters, count, choices = self.parameters, self.rules.problems, len(self._answers)
        generator = self._generator(SOLVERS, index)
        right_uniform, rival_uniform, box_uniform, own_value = generator.random((4, count, BLOCK))
        noise = generator.standard_normal((count, BLOCK, 3))

        accuracy = (_sigmoid(self._log_odds + parameters.retrieval_effect) if notes else self.accuracies)[
            :, None
        ]
        right = right_uniform < accuracy
        rival = (rival_uniform < self._left_after.T[:, :, None]).sum(axis=0)
        rows = np.arange(count)[:, None]
        value = np.where(rival < _RIVALS, self._rival_values[rows, rival], own_value)
        away = np.where(right, 0, 1 + (value * (choices - 1)).astype(np.int64))
        held = (self.rules.min_answer + (self._truth_offsets + away) % choices).ravel().tolist()

        noise += (right - accuracy)[:, :, None] * (
            parameters.tokens_signal,
            parameters.calls_signal,
            parameters.entropy_signal,
        )
        noise += self._rival_signals[rows, rival] * ~right[:, :, None]
        noise *= (parameters.tokens_sd_within, parameters.calls_sd_within, parameters.entropy_sd_within)
        drawn = (noise + self._means[:, None, :]).reshape(-1, 3)
        tokens = np.ceil(np.exp(np.minimum(drawn[:, 0], 16.0)))
        calls = np.rint(tokens * np.exp(np.minimum(drawn[:, 1], 0.0))).astype(np.int64)
        errors = generator.binomial(calls, parameters.error_rate)

        boxed: list[int | None] = list(held)
        for place in np.flatnonzero(box_uniform < parameters.no_box).tolist():
            boxed[place] = None
        entropy = np.maximum(drawn[:, 2], 0.01).tolist()
        return Block(boxed, tokens.astype(np.int64).tolist(), calls.tolist(), errors.tolist(), entropy, held)

    def facts(self, problem: int) -> ProblemFacts:
        log_tokens, log_call_rate, entropy = self._means[problem].tolist()
        return ProblemFacts(
            self.truths[problem],
            float(self.accuracies[problem]),
            float(np.exp(log_tokens)),
            float(np.exp(log_call_rate)),
            max(entropy, 0.01),
            float(self._judges_noise[problem]),
            self._answers,
        )

    def voting_limit(self) -> int:
        left = self._left_after
        strongest = np.maximum(1 - left[:, 0], (left[:, :-1] - left[:, 1:]).max(axis=1))
        return int((self.accuracies > (1 - self.accuracies) * strongest).sum())


def _sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)  # this form cannot overflow
