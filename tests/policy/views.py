"""Views and attempts for tests, written in few words."""

from olympace.policy import Attempt, Ending, PastProblem, Running, View, load_policy


def ended(*answers, first=0, **fields):
    return tuple(
        Attempt(
            f"s{first + i}",
            answer=answer,
            **{"ending": Ending.NO_ANSWER if answer is None else Ending.ANSWERED} | fields,
        )
        for i, answer in enumerate(answers)
    )


def view(*answers, running=0, left=17_000.0, problems=50, elapsed=0.0, past=(), finished=None, **more):
    """`left` is the time that was left when the problem began."""
    finished = ended(*answers) if finished is None else tuple(finished)
    if isinstance(running, int):
        running = tuple(Running(f"s{len(finished) + i}") for i in range(running))
    spent = sum(problem.seconds for problem in past)
    return View(left - elapsed, problems, elapsed, finished, running, tuple(past), spent + elapsed, **more)


def past(*seconds, answers=(1, 1, 1, 1), reason="agreed"):
    return tuple(
        PastProblem(1, reason, sum(seconds[:i]), each, ended(*answers)) for i, each in enumerate(seconds)
    )


def decide(spec, *answers, **fields):
    return load_policy(spec).decide(view(*answers, **fields))
