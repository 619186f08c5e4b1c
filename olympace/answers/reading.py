"""Which integer a model's text gives as its answer."""

import re

from olympace.answers.boxes import MAX_BOX, Boxes
from olympace.answers.integers import integer_alone, integer_in, is_meant_as_answer

_HEADER = re.compile(r"(<\|(?:start|channel)\|>(?:(?!<\|message\|>).){0,200}<\|message\|>|assistantfinal)")
_NOT_PROSE = re.compile(r"to=(?!assistant)|<\|start\|>(?!assistant)")
_CONTROL_TOKEN = re.compile(r"<\|(?:end|return|call)\|>")


def extract_answer(text: str, *, min_answer: int = 0, max_answer: int = 99_999) -> int | None:
    """The integer that a finished text gives as its answer, or None.

    The last box that is meant as an answer decides. If that is a fraction, a list or out of range, there is
    no answer. A final message that is one integer alone counts too. Code, tool output and other prose without
    a box never count.
    """
    reasoning, final = _reasoning_and_final(text)
    last = BoxScanner(min_answer, max_answer)
    for message in reasoning:
        last.read_whole(message)
    answer = final_answer(final, min_answer, max_answer)
    return last.answer if answer is None and still_stands(last.answer, final) else answer


def final_answer(message: str, min_answer: int, max_answer: int) -> int | None:
    """The answer in a final message that came to its end: its last box, or the number that it is."""
    alone = integer_alone(message) if len(message) < MAX_BOX else None
    if alone is not None:
        return alone if min_answer <= alone <= max_answer else None
    return BoxScanner(min_answer, max_answer).read_whole(message)


def still_stands(box: int | None, final_message: str) -> bool:
    """Whether a box in the reasoning holds after a final message that gave no answer of its own."""
    numbers = re.findall("[0-9]+", final_message)
    boxed = any(map(is_meant_as_answer, Boxes().feed(final_message)))
    return box is not None and not boxed and numbers[-1:] in ([], [str(abs(box))])


def forced_answer(text: str, min_answer: int, max_answer: int, *, ended: bool) -> int | None:
    """The first box decides, since the model may run on. If the text was cut, half a box is no answer."""
    boxes = Boxes()
    found = boxes.feed(text) + (boxes.finish() if ended else [])
    first = next(filter(is_meant_as_answer, found), "")
    return _valid(first, min_answer, max_answer)


class BoxScanner:
    """Follows prose as it streams. `answer` is its latest box, or None if that is no valid answer."""

    def __init__(self, min_answer: int = 0, max_answer: int = 99_999) -> None:
        self.answer: int | None = None
        self._range = min_answer, max_answer
        self._boxes = Boxes()

    def feed(self, new_text: str) -> int | None:
        """A box counts only once its closing brace has come."""
        return self._take(self._boxes.feed(new_text))

    def begin_message(self) -> None:
        """A box or a code fence that the last message left open does not reach into this one."""
        self._boxes = Boxes()

    def read_whole(self, message: str) -> int | None:
        self.begin_message()
        return self._take(self._boxes.feed(message) + self._boxes.finish())

    def _take(self, found: list[str]) -> int | None:
        for content in filter(is_meant_as_answer, found):
            self.answer = _valid(content, *self._range)
        return self.answer


def _valid(content: str, min_answer: int, max_answer: int) -> int | None:
    number = integer_in(content)
    return number if number is not None and min_answer <= number <= max_answer else None


def _reasoning_and_final(text: str) -> tuple[list[str], str]:
    """The model's own words, from Harmony's messages or around `</think>`. Plain text is all final."""
    first, *rest = _HEADER.split(text)
    if not rest:
        reasoning, _, final = _CONTROL_TOKEN.sub("\n", text).rpartition("</think>")
        return [reasoning], final
    messages = [("", first), *zip(rest[::2], rest[1::2], strict=True)]
    own = [(head, _CONTROL_TOKEN.sub("\n", body)) for head, body in messages if not _NOT_PROSE.search(head)]
    finals = [body for head, body in own if "final" in head]
    return [body for head, body in own if "final" not in head], "\n".join(finals)
