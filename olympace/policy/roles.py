"""What each role of attempt is given and allowed. The referee and both drivers read this one table."""

from typing import Literal, NamedTuple

from olympace.policy.records import Role, Start


class RoleSpec(NamedTuple):
    letter: str  # in its id
    parents: Literal["none", "one", "any"]  # with one parent, its id begins with the parent's
    votes: Literal["own", "for_parent", "apart", "never"]  # `apart`: not counted with the solvers
    forks: bool = False  # it goes on from its parent's context; otherwise its parents are quoted to it
    quote_share: float = 0.0  # of the free context, for quotations
    python: bool = False  # it is offered the tool
    insists: bool = False  # if it ends with no box, one is forced
    max_tokens: int | None = None  # unless the policy gives a cap
    max_context_share: float | None = None  # a cap whatever the policy gives; quotations leave it free

    @property
    def answers(self) -> bool:
        """Whether it can end with an answer. If not, no box is ever forced from it."""
        return self.votes != "never"


ROLES = {
    Role.SOLVE: RoleSpec("s", "none", "own", python=True),
    Role.FOLLOW_UP: RoleSpec("f", "one", "for_parent", forks=True, insists=True, max_tokens=1024),
    Role.CONTINUE: RoleSpec("c", "one", "own", forks=True, python=True),
    Role.SUMMARISE: RoleSpec("m", "one", "never", quote_share=0.9, max_tokens=4096, max_context_share=0.25),
    Role.JUDGE: RoleSpec("j", "any", "apart", quote_share=0.5, python=True, insists=True),
}


def token_cap(start: Start, context_limit: int) -> int | None:
    """The tokens that the attempt may generate, or None if only its context limits them."""
    spec = ROLES[start.role]
    cap = start.max_tokens or spec.max_tokens
    if spec.max_context_share is None:
        return cap
    return min(cap or context_limit, int(context_limit * spec.max_context_share))


def quotation_room(start: Start, context_limit: int, prompt_tokens: int) -> int:
    """The tokens in which all its parents are quoted, after a prompt of `prompt_tokens`."""
    spec = ROLES[start.role]
    reserved = (token_cap(start, context_limit) or 0) if spec.max_context_share else 0
    return max(0, int((context_limit - prompt_tokens - reserved) * spec.quote_share))
