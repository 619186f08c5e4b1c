"""A difference, its spread over bootstrap draws and its value in each scenario, as a plain verdict."""

from collections.abc import Mapping

from olympace.simulator.montecarlo.differences import Estimate


def _sign(interval: tuple[float, float]) -> int:
    return (interval[0] > 0) - (interval[1] < 0)


def verdict(main: Estimate, draws_sd: float, scenarios: Mapping[str, Estimate]) -> str:
    overall = _sign(main.interval(other_sd=draws_sd))
    # Of eight scenarios one would often stand out by chance, so claiming an exception takes more evidence.
    strict = 1 - 0.05 / max(1, len(scenarios))
    clear = {name: _sign(each.interval(strict, draws_sd)) for name, each in scenarios.items()}
    if not overall:
        found = [
            f"{word} in {', '.join(name for name in clear if clear[name] == sign)}"
            for sign, word in ((1, "better"), (-1, "worse"))
            if sign in clear.values()
        ]
        if found:
            return f"depends on the scenario: {'; '.join(found)}"
        return "no difference that these logs can show" if _sign(main.interval()) else "no difference"
    word, opposite = ("better", "worse") if overall > 0 else ("worse", "better")
    if reversed_in := [name for name in clear if clear[name] == -overall]:
        return f"depends on the scenario: {word}, but {opposite} in {', '.join(reversed_in)}"
    unproven = {name: each for name, each in scenarios.items() if _sign(each.interval()) != overall}
    gone = [
        name
        for name, each in unproven.items()
        if all(overall * (main.mean - end) > 0 for end in each.interval(strict, main.error))
    ]
    if gone:
        return f"depends on the scenario: {word}, but not in {', '.join(gone)}"
    if unproven:
        where = ", ".join(unproven) if len(unproven) <= 2 else f"{len(unproven)} scenarios"
        return f"{word}; too few runs to tell in {where}"
    return f"{word} everywhere" if scenarios else word
