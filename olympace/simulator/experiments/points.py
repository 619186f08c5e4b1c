"""What `sweep` and `break_even` share: one point of a grid against a reference."""

from olympace.simulator.montecarlo.batches import Sample
from olympace.simulator.montecarlo.differences import paired


def against(own: Sample, reference: Sample) -> dict[str, float]:
    delta = paired(own, reference)
    low, high = delta.interval()
    return {
        "mean": float(own.scores.mean()),
        "delta": delta.mean,
        "delta_low": low,
        "delta_high": high,
        "mean_seconds": float(own.column("seconds").mean()),
        "out_of_time": float(own.column("out_of_time").mean()),
    }


def shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
