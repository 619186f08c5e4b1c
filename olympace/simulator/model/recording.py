"""A simulated contest as a journal, the same as a live run's, for `replay` and `report`."""

from copy import copy
from pathlib import Path

from olympace.errors import InputError
from olympace.files import PathLike
from olympace.journal.entries import JOURNAL_NAME, Answered, Question, Served, Step
from olympace.journal.writer import JournalWriter, new_header
from olympace.policy.loading.definition import Policy
from olympace.policy.referee.protocol import Answer, Command, Ended, Event, Launch, Posed, ProgressOf
from olympace.simulator.model.contest import Contest, Handle, simulate
from olympace.simulator.model.engine import Engine
from olympace.simulator.model.world import BaseWorld


def check_unused(folder: PathLike) -> None:
    if (Path(folder) / JOURNAL_NAME).exists() or Path(folder).is_file():
        raise InputError(f"{folder}: is a file or already holds a run; name another folder")


def recorded(policy: Policy, world: BaseWorld, folder: PathLike) -> Contest:
    header = new_header("simulated", policy.name, policy.hash, policy.recipe(), world.rules)
    engine, truths = Engine(world, policy.settings), enumerate(world.truths, start=1)
    started: list[str] = []

    def observe(handle: Handle) -> Handle:
        def recording(event: Event, progress_of: ProgressOf) -> list[Command]:
            if isinstance(event, Posed):
                number, truth = next(truths)
                journal.write(Question(f"simulated-{number}", truth=truth))
                started.clear()
            elif isinstance(event, Ended):
                started.remove(event.id)
            journal.write(Step(event, {key: progress_of(key) for key in started}))
            commands = handle(event, progress_of)
            for command in commands:
                if isinstance(command, Launch):
                    started.extend(order.id for order in command.orders)
                elif isinstance(command, Answer):
                    journal.write(Answered(event.at, *command.problem, command.fault))
            return commands

        return recording

    try:
        with JournalWriter(folder, header) as journal:
            journal.write(Served(0.0, engine.gpu.capacity, engine.context_limit))
            return simulate(copy(policy).decide, policy.settings, world, observe)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from error
