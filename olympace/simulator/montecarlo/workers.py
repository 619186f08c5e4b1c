"""Sharing contests out: in this process, over local cores, or on a Dask cluster.

Batches are cut the same way wherever they run and joined in order, so the figures never depend on where.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from olympace import __version__
from olympace.errors import InputError, needs_extra
from olympace.policy.loading.definition import Policy
from olympace.simulator.montecarlo.batches import Batch, Measured, Worlds, measure

Progress = Callable[[int, int], None]
Mapper = Callable[[list[Batch]], Iterable[Measured]]
_CONTESTS_A_BATCH = 40
_MAX_WORKERS = 1024
_CLUSTER_WAIT_S = 20


class Simulation(NamedTuple):
    policies: tuple[Policy, ...]
    worlds: Worlds
    runs: int


def run_jobs(jobs: Sequence[Simulation], mapper: Mapper, progress: Progress | None = None) -> list[Measured]:
    cut = [_batches(job) for job in jobs]
    total, done = sum(len(job.policies) * job.runs for job in jobs), 0
    parts = []
    for part in mapper([batch for batches in cut for batch in batches]):
        parts.append(part)
        done += part.figures.shape[0] * part.figures.shape[1]
        if progress:
            progress(done, total)
    in_order = iter(parts)
    return [_joined([next(in_order) for _ in batches]) for batches in cut]


def _batches(job: Simulation) -> list[Batch]:
    size = max(1, _CONTESTS_A_BATCH * 50 // (len(job.policies) * max(50, job.worlds.rules.problems)))
    return [
        Batch(job.policies, job.worlds, range(at, min(at + size, job.runs)))
        for at in range(0, job.runs, size)
    ]


def _joined(parts: list[Measured]) -> Measured:
    by_policy = zip(*(part.first_faults for part in parts), strict=True)
    first_faults = [next(filter(None, faults), None) for faults in by_policy]
    return Measured(np.concatenate([part.figures for part in parts], axis=1), first_faults)


@contextmanager
def mapper_for(workers: int | None, scheduler: str | None) -> Iterator[Mapper]:
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise InputError(f"workers must be from 1 to {_MAX_WORKERS}, not {workers}")
    if scheduler is not None:
        with _cluster(scheduler) as client:
            yield lambda batches: _on_cluster(client, batches)
    else:
        yield lambda batches: _on_cores(workers, batches)


def _on_cores(workers: int | None, batches: list[Batch]) -> Iterable[Measured]:
    if workers == 1 or len(batches) <= 3:  # too few to pay for starting processes
        return map(measure, batches)
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs=workers or -1, return_as="generator", batch_size=1, max_nbytes=None)
    return parallel(delayed(measure)(batch) for batch in batches)  # type: ignore[no-any-return]


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
    with needs_extra("dask"):
        from distributed import Client
    if not address.strip():
        raise InputError("the scheduler's address is empty")
    try:
        client = Client(address, timeout=_CLUSTER_WAIT_S // 2, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CLUSTER_WAIT_S)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {address} has no workers") from error
        try:
            theirs = set(client.run(_versions).values())
        except ImportError as error:
            raise InputError(f"the workers at {address} need Olympace installed: {error}") from error
        if other := theirs - {_versions()}:
            raise InputError(f"a worker at {address} has {min(other)}, but this machine has {_versions()}")
        yield client


def _versions() -> str:
    # NumPy does not promise the same random numbers from one feature release to the next.
    return f"Olympace {__version__} and NumPy {'.'.join(np.__version__.split('.')[:2])}"


def _on_cluster(client: Any, batches: list[Batch]) -> Iterator[Measured]:
    for future in client.map(_measure_sealed, [_Sealed(batch) for batch in batches], pure=False):
        yield future.result()


class _Sealed:
    """Dask looks inside tuples and dataclasses for tasks and rebuilds them; it leaves this alone."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch


def _measure_sealed(sealed: _Sealed) -> Measured:
    return measure(sealed.batch)
