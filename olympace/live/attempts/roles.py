"""What each role is told, and the limits that it works within."""

from collections.abc import Sequence
from typing import NamedTuple

from olympace.journal import Transcript
from olympace.live.attempts import prompts
from olympace.live.attempts.context import AttemptContext
from olympace.live.backends.dialogue import Dialogue, Opening
from olympace.policy.records import Role
from olympace.policy.referee.protocol import Order

FOLLOW_UP_TOKENS = 1024
SUMMARY_TOKENS = 4096
HEADING_TOKENS = 24


class AttemptLimits(NamedTuple):
    max_tokens: int | None = None
    python: bool = False
    wants_answer: bool = True
    insists: bool = False  # if it ends with no box, one is forced
    first_box: bool = False  # a box ends it, even in its reasoning
    # Judges and forks quote other boxes as they reason, so only their last word counts.
    reasoning_counts: bool = False


class Parent(NamedTuple):
    """A finished attempt, or the one behind a summary together with that summary."""

    transcript: Transcript | None
    answer: int | None = None
    summary: str = ""


def begin(
    context: AttemptContext, order: Order, problem: str, parents: Sequence[Parent]
) -> tuple[Dialogue, AttemptLimits]:
    """Raises ValueError if the parents give it nothing to work from."""
    start, written, sampling = order.start, context.settings.prompts, context.settings.sampling
    python = context.pool is not None

    def filled(prompt: str) -> str:
        return prompts.filled(prompt, context.rules, context.settings.tools.tool_timeout)

    tool = filled(written.tool_prompt or prompts.TOOL) if python else ""
    if start.role is Role.SOLVE:
        variants = written.solve_prompts or ("",)
        chosen = variants[(order.ordinal if start.variant is None else start.variant) % len(variants)]
        opening = Opening(filled(chosen or prompts.SOLVE), problem, sampling.effort, tool)
        limits = AttemptLimits(start.max_tokens, python, first_box=sampling.first_box, reasoning_counts=True)
        return context.backend.open(opening, context.rules), limits

    if start.role is Role.JUDGE:
        instructions = filled(written.judge_prompt or prompts.JUDGE)
        room = (context.context_limit - context.backend.count(instructions + tool + problem)) // 2
        opening = Opening(instructions, _case(context, problem, parents, room), sampling.effort, tool)
        return context.backend.open(opening, context.rules), AttemptLimits(
            start.max_tokens, python, insists=True
        )

    (parent,) = parents
    if parent.transcript is None:
        raise ValueError(f"its parent {start.parents[0]} left no transcript")
    if start.role is Role.SUMMARISE:
        instructions = filled(written.summary_prompt or prompts.SUMMARY)
        cap = min(start.max_tokens or SUMMARY_TOKENS, context.context_limit // 4)
        room = (context.context_limit - cap - context.backend.count(instructions + problem)) * 9 // 10
        opening = Opening(instructions, _case(context, problem, parents, room), "low")
        return context.backend.open(opening, context.rules), AttemptLimits(cap, wants_answer=False)

    if start.role is Role.FOLLOW_UP:
        request = filled(written.follow_up_prompt or prompts.FOLLOW_UP)
        limits = AttemptLimits(
            start.max_tokens or FOLLOW_UP_TOKENS, insists=True, first_box=sampling.first_box
        )
    else:
        request = filled(written.continue_prompt or prompts.CONTINUE)
        request += f" {prompts.FRESH_KERNEL}" if python else ""
        limits = AttemptLimits(start.max_tokens, python)
    opening = Opening("", request, sampling.effort, tool if limits.python else "")
    return context.backend.fork(parent.transcript, opening, context.rules), limits


def _case(context: AttemptContext, problem: str, parents: Sequence[Parent], room: int) -> str:
    """The problem, then each parent quoted in an equal share of `room` tokens."""
    share = room // max(len(parents), 1) - HEADING_TOKENS
    sections = [problem]
    for number, parent in enumerate(parents, 1):
        text = parent.summary or (prompts.work_in(parent.transcript) if parent.transcript else "")
        gave = "gave no answer" if parent.answer is None else f"answered {parent.answer}"
        sections.append(f"Attempt {number}, which {gave}:\n{_quotation(context, text, share)}")
    return "\n\n".join(sections)


def _quotation(context: AttemptContext, text: str, tokens: int) -> str:
    short = context.backend.shorten(prompts.quoted(text), tokens)
    return "\n".join(line if line.startswith("> ") else f"> {line}" for line in short.split("\n"))
