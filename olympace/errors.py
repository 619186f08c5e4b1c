"""The error that the user can mend, and the words that help them to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause; the command line exits with 2."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """A message for a name that is not among `valid`, with the nearest one if it looks like a typo."""
    names = list(valid)
    nearest = get_close_matches(name[:100].lower(), names, n=1, cutoff=0.55)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    return f"unknown {kind} {name[:100]!r}{hint} Valid: {', '.join(names) or 'none'}"


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside into advice on what to install."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"this needs the {extra!r} extra ({error}). In the Olympace checkout: pip install '.[{extra}]'"
        ) from error
