"""Kaggle's machines with GPUs, by the names that its `--accelerator` takes."""

from typing import NamedTuple

from olympace.errors import InputError, unknown_name


class Machine(NamedTuple):
    name: str
    gpu: str  # a word of the GPU's name, as nvidia-smi prints it
    gpu_count: int  # for what we print beforehand; the notebook counts for itself

    @property
    def gpus(self) -> str:
        return self.gpu if self.gpu_count == 1 else f"{self.gpu_count} x {self.gpu}"


H100 = Machine("NvidiaH100", "H100", 1)
MACHINES = (
    H100,
    Machine("NvidiaRtxPro6000", "RTX PRO 6000", 1),
    Machine("NvidiaTeslaA100", "A100", 1),
    Machine("NvidiaL4", "L4", 4),
    Machine("NvidiaL4X1", "L4", 1),
    Machine("NvidiaTeslaT4", "T4", 2),
    Machine("NvidiaTeslaT4Highmem", "T4", 2),
)


def machine_named(name: str) -> Machine:
    by_name, wanted = {machine.name.lower(): machine for machine in MACHINES}, name.strip().lower()
    if wanted == "nvidiateslap100":
        raise InputError(
            "Kaggle has retired NvidiaTeslaP100, and gives NvidiaTeslaT4 in its place; name that"
        )
    if wanted.startswith("tpu"):
        raise InputError(f"{name:.40} is a TPU, and the notebook's vLLM needs a GPU")
    if wanted not in by_name:
        raise InputError(unknown_name("accelerator", name, [machine.name for machine in MACHINES]))
    return by_name[wanted]
