"""Keeping the head and the tail of output of any length, in bounded memory."""

CUT = "\n[... output cut here ...]\n"


class HeadAndTail:
    """Holds at most `limit` characters of all that is added, the mark of the cut included."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head_room = (limit - len(CUT)) // 2
        self._head = self._rest = ""
        self._length = 0

    def add(self, text: str) -> str:
        """Returns the part of `text` that went to the head."""
        self._length += len(text)
        to_head = text[: self._head_room - len(self._head)]
        self._head += to_head
        self._rest += text[max(len(to_head), len(text) - self._limit) :]
        if len(self._rest) > 2 * self._limit:
            self._rest = self._rest[-self._limit :]
        return to_head

    def tail(self) -> str:
        if self._length <= self._limit:
            return self._rest
        return CUT + self._rest[-(self._limit - self._head_room - len(CUT)) :]

    def __str__(self) -> str:
        return self._head + self.tail()


def clipped(text: str, limit: int) -> str:
    kept = HeadAndTail(limit)
    kept.add(text)
    return str(kept)
