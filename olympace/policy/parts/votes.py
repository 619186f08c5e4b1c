"""Votes: from finished attempts, in finishing order, to one answer. With no valid answer they give None."""

from collections.abc import Callable, Sequence
from statistics import fmean, median

from olympace.policy.records import Attempt, Role

Vote = Callable[[Sequence[Attempt]], int | None]
_SOLVE, _CONTINUE, _FOLLOW_UP = Role.SOLVE, Role.CONTINUE, Role.FOLLOW_UP


def ballots(attempts: Sequence[Attempt]) -> list[Attempt]:
    """The attempts that vote. A follow-up's answer takes its parent's place, with the parent's signals."""
    voting: list[Attempt] = []
    for attempt in attempts:
        if attempt.answer is not None:
            role = attempt.role
            if role is _SOLVE or role is _CONTINUE:
                voting.append(attempt)
            elif role is _FOLLOW_UP:
                parent = _followed(attempt, attempts)
                voting = [ballot for ballot in voting if ballot.id != parent.id]
                if parent.role in (_SOLVE, _CONTINUE):
                    voting.append(parent._replace(answer=attempt.answer))
    return voting


def _followed(follow_up: Attempt, attempts: Sequence[Attempt]) -> Attempt:
    by_id = {attempt.id: attempt for attempt in attempts}
    while follow_up.role is _FOLLOW_UP:
        parent = by_id.pop(follow_up.parents[0], None) if follow_up.parents else None
        follow_up = parent or follow_up._replace(role=_SOLVE)
    return follow_up


def tally(attempts: Sequence[Attempt]) -> dict[int, int]:
    """Votes for each answer, in order of first arrival."""
    counts: dict[int, int] = {}
    for attempt in attempts:
        answer = attempt.answer
        if answer is not None:
            if attempt.role is not _SOLVE:
                return {answer: len(group) for answer, group in by_answer(attempts).items()}
            counts[answer] = counts[answer] + 1 if answer in counts else 1
    return counts


def top_two(attempts: Sequence[Attempt]) -> tuple[int, int]:
    """The votes of the leader and of the runner-up."""
    first = second = 0
    if attempts:
        for count in tally(attempts).values():
            if count > first:
                first, second = count, first
            elif count > second:
                second = count
    return first, second


def by_answer(attempts: Sequence[Attempt]) -> dict[int, list[Attempt]]:
    """The ballots for each answer, in order of first arrival."""
    groups: dict[int, list[Attempt]] = {}
    for ballot in ballots(attempts):
        groups.setdefault(ballot.answer, []).append(ballot)  # type: ignore[arg-type]
    return groups


def majority(attempts: Sequence[Attempt]) -> int | None:
    """The most votes; a tie goes to the answer that arrived first."""
    counts = tally(attempts)
    return max(counts, key=counts.__getitem__, default=None)


def entropy(attempts: Sequence[Attempt]) -> int | None:
    """The largest sum of 1 / entropy. An attempt with no entropy weighs as much as the others' mean."""
    voting = ballots(attempts)
    if not voting:
        return None
    leader = voting[0].answer
    for ballot in voting:
        if ballot.answer != leader:
            break
    else:
        return leader
    weights: dict[int | None, float] = {}
    for ballot in voting:
        measured = ballot.entropy
        if measured is None:
            known = [other.entropy for other in voting if other.entropy is not None]
            measured = fmean(known) if known else 1.0
        answer = ballot.answer
        weights[answer] = weights.get(answer, 0.0) + 1 / (measured if measured > 1e-9 else 1e-9)
    return max(weights, key=weights.__getitem__)


def centric(attempts: Sequence[Attempt]) -> int | None:
    """The most votes; a tie goes to the answer nearest the median of all votes, then to the smaller."""
    counts = tally(attempts)
    if not counts:
        return None
    middle = median(answer for answer, count in counts.items() for _ in range(count))
    return min(counts, key=lambda answer: (-counts[answer], abs(answer - middle), answer))


def verified_weight(attempt: Attempt) -> int:
    """In hundredths, so that ties are exact."""
    calls = attempt.tool_calls
    return 100 + (50 if calls >= 3 else 25 if calls else 0) - (30 if 2 * attempt.tool_errors > calls else 0)


def verified(attempts: Sequence[Attempt]) -> int | None:
    """Votes weighed by tool use; a tie goes to more raw votes, then to more tool calls."""
    standing = {
        answer: (sum(map(verified_weight, group)), len(group), sum(each.tool_calls for each in group))
        for answer, group in by_answer(attempts).items()
    }
    return max(standing, key=standing.__getitem__, default=None)


def shortest(attempts: Sequence[Attempt]) -> int | None:
    """The most votes; a tie goes to the lower mean token count."""
    standing = {
        answer: (len(group), -fmean(each.tokens for each in group))
        for answer, group in by_answer(attempts).items()
    }
    return max(standing, key=standing.__getitem__, default=None)


VOTES: dict[str, Vote] = {vote.__name__: vote for vote in (majority, entropy, centric, verified, shortest)}
