"""A small run's folder, made by putting scripted events to the real referee and journal writer."""

from olympace.journal import Message, ToolCall, Transcript
from olympace.journal.entries import Answered, Fault, Question, Served, Step
from olympace.journal.transcripts import write_transcript
from olympace.journal.writer import JournalWriter, new_header
from olympace.policy import Ending, GoOn, Role, Rules, Start, Submit, load_policy
from olympace.policy.referee.protocol import Answer, Decided, Ended, Posed, Progress
from olympace.policy.referee.referee import Referee

TEXT = "=6*7 is <script>alert(1)</script> what, for $1 or $2?"
QUESTIONS = [
    Question("warm", "What is 1 + 1?", 2, smoke_test=True),
    Question("p1", TEXT, 42),
    Question("p2", "Count the <b>apples</b>.", 7),
]


def script(at):
    """s1 fails and is started again as s5, with its notes. s4 is still running at the end."""
    return [
        Posed(at),
        Decided(at, GoOn((Start(), Start(notes=True), Start(), Start(), Start()), ask_after=4)),
        Ended(at + 1, "s1", Ending.FAILED, None, 10, 10, 0, 0, None),
        Ended(at + 10, "s0", Ending.ANSWERED, 42, 900, 1000, 1, 0, 0.6),
        Ended(at + 20, "s5", Ending.ANSWERED, 42, 1900, 2000, 3, 2, 0.7),
        Ended(at + 30, "s2", Ending.CUT_OFF, None, 3000, 3100, 0, 0, 0.8),
        Ended(at + 31, "s3", Ending.FORCED, 42, 3100, 3200, 0, 0, 0.9),
        Decided(
            at + 31, GoOn((Start(Role.FOLLOW_UP, ("s2",)), Start(Role.JUDGE, ("s0", "s3"))), ask_after=2)
        ),
        Ended(at + 33, "s2.f0", Ending.ANSWERED, 7, 50, 3200, 0, 0, None),
        Ended(at + 40, "j0", Ending.ANSWERED, 42, 700, 5000, 0, 0, None),
        Decided(at + 40, Submit(42, "agreed")),
    ]


def transcript(text, attempt):
    call = ToolCall("call-1", "python", "print(6 * 7)  # </pre>")
    return Transcript(
        (
            Message("system", "Solve it."),
            Message("user", text),
            Message("assistant", reasoning=f"Thoughts of {attempt} on π.", tool_calls=(call,)),
            Message("tool", "42\x1b[31m", tool_call_id="call-1"),
            Message("assistant", "So \\boxed{42}."),
        )
    )


def write_run(folder, kind="live", policy="baseline", questions=QUESTIONS, unfinished=False, **more):
    rules, loaded = Rules(len(questions)), load_policy(policy)
    referee = Referee(rules, 470_000, 65_536)
    with JournalWriter(
        folder, new_header(kind, loaded.name, loaded.hash, loaded.recipe(), rules, **more)
    ) as writer:
        writer.write(Served(0.0, 470_000, 65_536, "a-model", "harmony"))
        for index, question in enumerate(questions):
            writer.write(question)
            for event in script(100.0 * index)[: 4 if unfinished and question is questions[-1] else None]:
                progress = {"s4": Progress(4000, 4100, 5, 1)}
                writer.write(Step(event, progress))
                if isinstance(event, Ended) and event.ending is Ending.FAILED:
                    writer.write(Fault(event.at, "dropped stream", "<i>reset</i>", event.id))
                elif isinstance(event, Ended):
                    write_transcript(folder, index, event.id, transcript(question.text, event.id))
                if isinstance(last := referee.handle(event, progress.__getitem__)[-1], Answer):
                    writer.write(Answered(event.at, *last.problem))
    return folder
