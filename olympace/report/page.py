"""Self-contained HTML pages. All text is escaped, and figures are embedded, so a page loads nothing."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from olympace.files import PathLike, write_text
from olympace.text import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#999999"),
)
_TEMPLATES = Environment(
    loader=PackageLoader("olympace.report"), autoescape=True, undefined=StrictUndefined, finalize=printable
)


def new_figure(height: float = 3.5, columns: int = 1, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with one row of axes. It needs no display and no pyplot."""
    figure = Figure(figsize=(9, height), dpi=130, layout="constrained")
    axes = list(figure.subplots(1, columns, squeeze=False, **shared)[0])
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.set_prop_cycle(color=list(COLOURS))
        each.set_axisbelow(True)
    return figure, axes


def label(text: object, width: int = 40) -> str:
    """Users' text for a plot: short, on one line, and never read as mathematics."""
    plain = " ".join(printable(text).split())
    half = width // 2
    return (plain if len(plain) <= width else f"{plain[: half - 1]}…{plain[-half:]}").replace("$", r"\$")


def png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"text.usetex": False}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format="png", metadata={"Software": None})
    return picture.getvalue()


class Page:
    """Blocks are shown in the order that they are added."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[dict[str, Any]] = []

    def _add(self, kind: str, **content: Any) -> Self:
        self._blocks.append({"kind": kind, **content})
        return self

    def conclusion(self, text: str) -> Self:
        return self._add("conclusion", text=text)

    def heading(self, text: str, level: int = 2) -> Self:
        return self._add("heading", text=text, level=level)

    def paragraph(self, text: str) -> Self:
        return self._add("paragraph", text=text)

    def warnings(self, texts: Iterable[str]) -> Self:
        for text in texts:
            self._add("warning", text=text)
        return self

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> Self:
        """The first `left` columns are words; the rest are figures, set to the right."""
        return self._add("table", headings=headings, rows=list(rows), left=left)

    def figure(self, figure: Figure, caption: str) -> Self:
        return self._add("figure", data=base64.b64encode(png(figure)).decode(), text=caption)

    def folded(self, summary: str, text: str) -> Self:
        """Preformatted text that opens on a click."""
        return self._add("folded", summary=summary, text=text)

    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(title=self._title, blocks=self._blocks)

    def save(self, path: PathLike) -> None:
        write_text(path, self.html())
