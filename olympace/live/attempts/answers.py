"""Finding the boxed integer in a model's text, whole or as it streams."""

import re

MAX_BOX = 400  # characters; a longer box is no answer, which also keeps int() far from its digit limit
_LONGEST_MARK = 32

_MARK = re.compile(r"```(?P<label>\w{0,20})(?=(?P<next>[^\w`]))|\\(?:boxed|fbox)\s{0,8}\{")
_PROSE_FENCES = {"latex", "tex", "math", "markdown", "md"}
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)

_STYLE = (
    r"\\(?:text(?:bf|it|rm|tt|sf|normal)?|math(?:bf|rm|it|tt|sf)|boldsymbol|bm|mbox|emph|underline|boxed)"
)
_WRAPPED = re.compile(rf"(?:{_STYLE}\s*)?\{{(.*)\}}|\$(.*)\$|\\\((.*)\\\)|\*\*(.*)\*\*", re.DOTALL)
_DECORATION = re.compile(
    r"\\(?:displaystyle|textstyle|bf|rm|[lL]arge|LARGE|[hH]uge)(?![A-Za-z])|\\color\{\w+\}"
)
_SPACE = r"(?:\s|~|\\[,;:! ]|\\q?quad)"
_TRIMMED = re.compile(rf"{_SPACE}*(.*?)(?:\^\\circ|\^\{{\\circ\}}|°)?{_SPACE}*\.?{_SPACE}*", re.DOTALL)
_GROUP = re.compile(r"\([^()]*\)|\{[^{}]*\}|\[[^\[\]]*\]")
_NOT_ONE_EQUATION = re.compile(
    r"(?<!\\)[,;]|[<>≠≤≥]|!$|\\(?:not|neq?|[lg]eq?|q?quad|lor|land)(?![A-Za-z])|\b(?:or|and)\b"
)
_INTEGER = re.compile(r"([-+−]?)([0-9]+|[1-9][0-9]{0,2}(?:(?:,(?:\\!)?|\{,\}|\\,|[\u2009\u202f])[0-9]{3})+)")

_HEADER = re.compile(r"(<\|(?:start|channel)\|>(?:(?!<\|message\|>).){0,200}<\|message\|>|assistantfinal)")
_NOT_PROSE = re.compile(r"to=(?!assistant)|<\|start\|>(?!assistant)")
_CONTROL_TOKEN = re.compile(r"<\|(?:end|return|call)\|>")


class _Boxes:
    """The contents of the boxes outside code fences. It holds at most one box's worth of text."""

    def __init__(self) -> None:
        self._pending = ""
        self._fence: str | None = None

    def feed(self, new_text: str) -> list[str]:
        text, at, found = self._pending + new_text, 0, []
        while mark := _MARK.search(text, at):
            at = mark.end()
            if mark["label"] is not None:
                opens = self._fence is None and (mark["label"] or mark["next"] in "\r\n")
                self._fence = mark["label"].lower() if opens else None
            elif self._fence is None or self._fence in _PROSE_FENCES:
                end = _closing_brace(text, at)
                if end is not None:
                    found.append(text[at:end])
                    at = end
                elif len(text) - at < MAX_BOX:
                    self._pending = text[mark.start() :]
                    return found
                else:
                    found.append(text[at : at + MAX_BOX] + "…")
        self._pending = text[max(at, len(text) - _LONGEST_MARK) :]
        return found

    def finish(self) -> list[str]:
        """A box whose closing brace never came, read to the end of its line, and any boxes after it."""
        found = []
        while (mark := _MARK.match(self._pending)) and mark["label"] is None:
            rest, self._pending = self._pending[mark.end() :], ""
            found.append(re.split(r"\n|\$|\\[\])]", rest.lstrip(), maxsplit=1)[0])
            found += self.feed(rest)
        return found


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, start + MAX_BOX):
        depth += {"{": 1, "}": -1}.get(brace.group(), 0)
        if depth == 0:
            return brace.start()
    return None


def _unwrapped(content: str) -> str:
    while True:
        trimmed = _TRIMMED.fullmatch(content)
        content = trimmed[1] if trimmed else content
        wrapped = _WRAPPED.fullmatch(content)
        if wrapped is None:
            return content
        content = wrapped[wrapped.lastindex or 0]


def _right_side(content: str) -> str:
    """What follows the last equals sign of one chain of equations; otherwise all of `content`."""
    left, _, right = content.rpartition("=")
    if re.search(r"\{\s*(?:or|and)\s*\}", left):
        return content
    while (bare := _GROUP.sub("g", left)) != left:
        left = bare
    return content if _NOT_ONE_EQUATION.search(left) else _unwrapped(right)


def _value(content: str) -> str:
    return _right_side(_unwrapped(" ".join(re.split(r"[ \t\r\n]+", _DECORATION.sub("", content)))))


def _integer(value: str, min_answer: int, max_answer: int) -> int | None:
    match = _INTEGER.fullmatch(value)
    if match is None:
        return None
    number = int(re.sub("[^0-9]", "", match[2])) * (-1 if match[1] in ("-", "−") else 1)
    return number if min_answer <= number <= max_answer else None


def _is_numeric(value: str) -> bool:
    """Is it meant as a number? An empty box, a placeholder and a formula in n are not."""
    bare = re.sub(r"\\[A-Za-z]+", "", value)
    return any(each.isdigit() for each in bare) and not any(each.isalpha() for each in bare)


def _prose(text: str) -> list[str]:
    """The model's own messages, the final channel's last. Plain text is one message."""
    first, *rest = _HEADER.split(text)
    messages = [("", first), *zip(rest[::2], rest[1::2], strict=True)]
    own = [(header, body) for header, body in messages if not _NOT_PROSE.search(header)]
    return [body for _, body in sorted(own, key=lambda message: "final" in message[0])]


def extract_answer(text: str, *, min_answer: int = 0, max_answer: int = 99_999) -> int | None:
    """The integer that a finished text gives as its answer, or None.

    The last box that is meant as a number decides. If that is a fraction, a list or out of range, there is
    no answer. Code, tool output and prose without a box never count.
    """
    for message in reversed(_prose(text)):
        boxes = _Boxes()
        for content in reversed(boxes.feed(_CONTROL_TOKEN.sub("\n", message)) + boxes.finish()):
            if _is_numeric(value := _value(content)):
                return _integer(value, min_answer, max_answer)
    return None


class BoxScanner:
    """Watches a stream of prose for a valid box. A box counts only once its closing brace has come."""

    def __init__(self, min_answer: int = 0, max_answer: int = 99_999) -> None:
        self._range = min_answer, max_answer
        self._boxes = _Boxes()

    def feed(self, new_text: str) -> int | None:
        """The first valid box that `new_text` completes, or None."""
        answers = (_integer(_value(content), *self._range) for content in self._boxes.feed(new_text))
        return next((answer for answer in answers if answer is not None), None)
