"""Logs as a profile would have produced them, cut by the same early stops, budgets and context limits.

The simulator's world draws one contest at a time, for a policy. This draws the same model for any number
of sittings at once, which is what a check against logs needs.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from olympace.calibration.models.speed import finishing_times
from olympace.calibration.scales import Floats, Ints
from olympace.simulator.model.parameters import Parameters

TRUTH = 0


def draw_logs(design: pd.DataFrame, parameters: Parameters, seed: int | list[int]) -> pd.DataFrame:
    """The attempts that finish, with `sitting` the row of `design` and `seconds` the time of finishing.

    `design` has `problem` (a code from 0), `launched`, `speculative`, and, blank for none, `early_stop`,
    `budget` and `context`. With one seed, a problem is the same under any parameters, but an attempt is not
    if the design differs.
    """
    world, random = parameters, np.random.default_rng(seed)
    sitting = np.repeat(np.arange(len(design)), design["launched"].to_numpy(dtype=int))
    rows = design.iloc[sitting].reset_index(drop=True).assign(sitting=sitting)
    luck, own_length, own_rate, own_entropy = random.standard_normal((design["problem"].max() + 1, 4))[
        rows["problem"]
    ].T
    z, rho = world.difficulty + luck, world.tokens_difficulty
    chance = expit(world.accuracy - world.accuracy_sd * z)
    right = random.random(len(rows)) < chance
    cluster = _clusters(rows.groupby("sitting").cumcount().to_numpy(), world.wrong_agreement, random)

    def within(sd: float, signal: float) -> Floats:
        own, shared = random.standard_normal((2, len(rows)))
        return np.asarray(
            sd * (own + signal * (right - chance) + world.answer_spread * shared[cluster] * ~right)
        )

    length = world.tokens_sd_between * (rho * z + np.sqrt(1 - rho**2) * own_length)
    tokens = world.tokens * np.exp(length + within(world.tokens_sd_within, world.tokens_signal))
    room = (rows["context"].to_numpy(dtype=float) - world.prompt_tokens) / (1 + world.tool_output_share)
    ended = ~(tokens > room)
    tokens = np.maximum(np.round(np.fmin(tokens, room)), 1)
    rate = np.exp(world.calls_sd_between * own_rate + within(world.calls_sd_within, world.calls_signal))
    calls = np.round(np.minimum(tokens / 1000 * world.calls_per_1k * rate, tokens))
    entropy = world.entropy_sd_between * own_entropy + within(world.entropy_sd_within, world.entropy_signal)
    boxed = ended & (random.random(len(rows)) >= world.no_box)
    wrong_answer = 1 + rows.groupby("sitting").cumcount().to_numpy()[cluster]
    rows = rows.assign(
        answer=np.where(boxed, np.where(right, TRUTH, wrong_answer), np.nan),
        right=np.where(boxed, right, np.nan),
        tokens=tokens,
        ended=ended,
        calls=calls,
        errors=random.binomial(calls.astype(int), world.error_rate),
        entropy=np.maximum(world.entropy + entropy, 0.01),
    ).sort_values(["sitting", "tokens"], kind="stable")
    rows = rows.assign(seconds=finishing_times(rows, world)).sort_values(
        ["sitting", "seconds"], kind="stable"
    )
    enough = rows.groupby(["sitting", "answer"]).cumcount() + 1 >= rows["early_stop"]
    stopped = rows["seconds"].where(enough).groupby(rows["sitting"]).transform("min")
    end = np.fmin(np.fmin(stopped, rows["budget"]), rows.groupby("sitting")["seconds"].transform("max"))
    return rows.assign(elapsed=end)[rows["seconds"] <= end].reset_index(drop=True)


def _clusters(place: Ints, agreement: float, random: np.random.Generator) -> Ints:
    """For each attempt, the first of its sitting that would give the same wrong answer."""
    position = np.arange(len(place))
    joins = random.random(len(place)) * (place * agreement + 1 - agreement) < place * agreement
    first = np.where(joins, position - 1 - (random.random(len(place)) * place).astype(int), position)
    while (first != first[first]).any():
        first = first[first]
    return first
