"""Finding the boxes in a model's text, whole or as it streams."""

import re

MAX_BOX = 400  # characters; a longer box is no answer, which also keeps int() far from its digit limit
_LONGEST_MARK = 32

_MARK = re.compile(r"```(?P<label>\w{0,20})(?=(?P<next>[^\w`]))|\\(?:boxed|fbox)\s{0,8}\{")
_PROSE_FENCES = {"latex", "tex", "math", "markdown", "md"}
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


class Boxes:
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
