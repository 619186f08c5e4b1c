"""The notebook's side of the solver: it loads in the background, and always answers in time."""

import itertools
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, NamedTuple

from olympace.errors import InputError
from olympace.live.kaggle.install import SolverLaunch, prepare
from olympace.policy.records import Rules
from olympace.policy.referee.referee import hard_stop_s
from olympace.text import clock, printable

LIVES = 6  # of the solver's process
SILENCE_S = 120.0  # it speaks every second
WATCHDOG = "watchdog"
NO_SOLVER = "no solver"


class Reply(NamedTuple):
    answer: int
    reason: str
    fault: str | None = None
    votes: int = 0


def say(text: object) -> None:
    with suppress(Exception):  # a closed or full log must not cost an answer
        print(printable(text) + "\n", end="", flush=True)


def unseen_s(rules: Rules) -> float:
    """Our allowance for what Kaggle counts before the first cell and after the last answer."""
    return min(120.0, rules.limit_s / 10)


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class Watchdog:
    """`started` is the notebook's first reading of `time.monotonic()`, and `model` the model's name."""

    def __init__(self, recipe: dict[str, Any], rules: Rules, *, model: str, started: float) -> None:
        self.rules, self.folder = rules, _unused_folder()
        self.failure: str | None = None  # why start-up failed, if it did
        self.replies: dict[tuple[str, int], Reply] = {}  # by id and repeat
        self._started = started - unseen_s(rules)
        # The referee stops first, and the solver's own last resort comes halfway from there to the limit.
        self._deadline = self._started + (hard_stop_s(rules) + 2 * rules.limit_s) / 3
        self._changed, self._one_at_a_time = threading.Condition(), threading.Lock()
        self._outbox: SimpleQueue[object] = SimpleQueue()
        self._worker: subprocess.Popen[bytes] | None = None
        self._question: dict[str, Any] | None = None
        self._reply: Reply | None = None
        self._beat: dict[str, Any] = {}
        self._heard = 0.0
        self._ready = self._over = False
        self._supervisor = _in_background(self._supervise, recipe, model)

    def answer(
        self, id: str, text: str, *, patient: bool = True, repeat: int = 0, **for_journal: object
    ) -> Reply:
        """Unless `patient`, it does not wait for a start-up that has failed to be tried again."""
        with self._one_at_a_time:
            if (id, repeat) not in self.replies:
                reply = self._ask({"id": id, "text": text, "repeat": repeat, **for_journal}, patient)
                self.replies[id, repeat] = reply
                spent = clock(time.monotonic() - self._started)
                say(f"[{len(self.replies)}] {id!r:.60}: {reply.answer} ({reply.reason!r:.60}), at {spent}")
            return self.replies[id, repeat]

    def check_ready(self) -> None:
        """Wait for start-up and the self-test, and raise if they failed."""
        with self._changed:
            self._wait_for(lambda: self._ready or self.failure is not None)
        if self.failure or not self._ready:
            raise InputError(f"the solver did not start: {self.failure or 'it was not ready in time'}")

    def close(self) -> None:
        with self._changed:
            self._over, worker = True, self._worker
            self._outbox.put(None)
        if worker is not None:
            self._supervisor.join(30)
            worker.kill()

    def _ask(self, question: dict[str, Any], patient: bool) -> Reply:
        with self._changed:
            self._question, self._reply = question, None
            if time.monotonic() < self._deadline:
                self._outbox.put(question)
            self._wait_for(lambda: self._reply is not None or (self.failure is not None and not patient))
            self._question = None
            if self._reply is not None:
                return self._reply
            leader = self._beat.get("leader") if self._beat.get("id") == question["id"] else None
            reason = WATCHDOG if time.monotonic() >= self._deadline else NO_SOLVER
            return Reply(self.rules.min_answer if leader is None else leader, reason, reason)

    def _wait_for(self, happened: Callable[[], bool]) -> None:
        while not (happened() or self._over) and (left := self._deadline - time.monotonic()) > 0:
            self._changed.wait(min(left, 1.0))
            if self._worker is not None and time.monotonic() - self._heard > SILENCE_S:
                self._worker.kill()

    def _supervise(self, recipe: dict[str, Any], model: str) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="olympace-", ignore_cleanup_errors=True) as scratch:
                job = prepare(recipe, model, Path(scratch))
                for _ in range(LIVES):
                    status = self._live_once(job)
                    if self._over:
                        break
                    self._fail(f"the solver's process ended with status {status}", for_good=not self._ready)
        except Exception as error:
            self._fail(str(error) if isinstance(error, InputError) else repr(error))
        finally:
            with self._changed:
                self._over = True
                self._changed.notify_all()

    def _live_once(self, job: SolverLaunch) -> int:
        """A new process resumes the journal, so a death costs only the attempts that were running."""
        command, pipe = [job.python, "-P", "-m", "olympace.live.kaggle.worker"], subprocess.PIPE
        terms = {"recipe": job.recipe, "url": job.url, "model": job.model, "folder": str(self.folder)}
        with self._changed:
            if self._over:
                return 0
            worker = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, env=job.environment, start_new_session=True
            )
            self._worker, self._heard, self._outbox = worker, time.monotonic(), SimpleQueue()
            self._outbox.put(terms | {"rules": self.rules, "started": self._started})
            if self._question is not None:
                self._outbox.put(self._question)
        _in_background(_write, self._outbox, worker.stdin)
        relay = _in_background(_relay, worker.stderr)
        assert worker.stdout is not None
        with worker.stdout:
            for line in worker.stdout:
                with suppress(ValueError):  # a last line may be cut short
                    self._hear(json.loads(line))
        self._outbox.put(None)
        relay.join(1)
        return worker.wait()

    def _hear(self, message: dict[str, Any]) -> None:
        kind = message["kind"]
        if kind == "failed":
            self._fail(message["detail"])
        elif kind == "ready":
            say(f"The solver is ready, at {clock(time.monotonic() - self._started)}.")
        for line in message.get("lines", ()):
            say(line)
        with self._changed:
            self._heard = time.monotonic()
            self._ready |= kind == "ready"
            if kind == "beat":
                self._beat = message
            elif kind == "answer" and message["question"] == self._question:
                self._reply = Reply(*(message[name] for name in Reply._fields))
            self._changed.notify_all()

    def _fail(self, why: str, *, for_good: bool = True) -> None:
        say(f"FAULT: {why}")
        with self._changed:
            self.failure = self.failure or (why if for_good else None)
            self._changed.notify_all()


def _unused_folder() -> Path:
    """A second run in one folder must not be answered from the first one's journal."""
    names = itertools.chain(["run"], (f"run-{number}" for number in itertools.count(2)))
    return next(Path(name).absolute() for name in names if not Path(name).exists())


def _write(outbox: "SimpleQueue[object]", pipe: IO[bytes]) -> None:
    with suppress(OSError), pipe:
        while (message := outbox.get()) is not None:
            pipe.write(json.dumps(message).encode() + b"\n")
            pipe.flush()


def _relay(pipe: IO[bytes]) -> None:
    with pipe:
        for line in pipe:
            say(f"solver: {line.decode(errors='replace').rstrip():.2000}")
