"""Named variations of a profile. Their sizes are assumptions, chosen to span what the logs cannot tell."""

from collections.abc import Callable
from dataclasses import replace
from math import exp
from typing import NamedTuple

from olympace.errors import InputError, unknown_name
from olympace.simulator.model.parameters import Parameters


class Scenario(NamedTuple):
    about: str
    change: Callable[[Parameters], dict[str, float]]


def at_speed(world: Parameters, factor: float) -> dict[str, float]:
    steps = ("step_ms", "step_ms_per_attempt", "step_ms_per_100k")
    return {name: getattr(world, name) / factor for name in steps} | {
        "prefill_per_s": world.prefill_per_s * factor
    }


def _no_signal(world: Parameters) -> dict[str, float]:
    # Length is cut loose from difficulty too, at the median that the problem set had.
    tokens = world.tokens * exp(world.tokens_sd_between * world.tokens_difficulty * world.difficulty)
    silent = ("tokens_signal", "calls_signal", "entropy_signal", "tokens_difficulty")
    return dict.fromkeys(silent, 0.0) | {"tokens": tokens}


SCENARIOS = {
    "easy": Scenario("problems half an SD easier", lambda world: {"difficulty": world.difficulty - 0.5}),
    "hard": Scenario("problems half an SD harder", lambda world: {"difficulty": world.difficulty + 0.5}),
    "long": Scenario("attempts 1.5 times as long", lambda world: {"tokens": 1.5 * world.tokens}),
    "slow-gpu": Scenario("steps 1.4 times as slow", lambda world: at_speed(world, 1 / 1.4)),
    "hard-first": Scenario("the hardest problems come first", lambda _: {"order": 1.0}),
    "hard-last": Scenario("the hardest problems come last", lambda _: {"order": -1.0}),
    "no-signal": Scenario("entropy, length and tool use say nothing about being right", _no_signal),
    "stubborn": Scenario(
        "wrong answers agree often (they differ half as often)",
        lambda world: {"wrong_agreement": (1 + world.wrong_agreement) / 2},
    ),
}


def in_scenario(world: Parameters, name: str | None) -> Parameters:
    if name is None:
        return world
    if name.lower() not in SCENARIOS:
        raise InputError(unknown_name("scenario", name, SCENARIOS))
    return replace(world, **SCENARIOS[name.lower()].change(world))
