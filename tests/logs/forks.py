"""A made-up run of three problems, printed as the baseline notebook and its forks would print it."""

import html
import json
from typing import NamedTuple

import pandas as pd

NAMES = ["Attempt", "Response Length", "Python Calls", "Python Errors", "Entropy", "Answer"]


class Solved(NamedTuple):
    id: str
    text: str
    truth: int
    start: float
    rows: list

    @property
    def frame(self):
        return pd.DataFrame(self.rows, columns=NAMES).astype({"Answer": "Int64"})


RUN = [
    Solved(
        "0e6a11",
        "Let $a<b$ be integers whose product is 12 and whose sum is 7.\n\nQuestion: what is <b>b</b>?",
        4,
        1000.0,
        [[5, 910, 6, 0, 0.74, 4], [6, 1925, 11, 2, 0.804, 4], [1, 12000, 0, 0, 0.7, 4]],
    ),
    Solved(
        "77",
        "A shop has a budget: 500 coins. How many pens does it buy at 4 coins each?",
        125,
        1124.5,
        [[n, 3000 + 77 * n, n, 0, 0.5 + n / 100, a] for n, a in enumerate([125, None, 9, 125, 8, None], 1)],
    ),
    Solved(
        "c3",
        "=2+2 is typed into a spreadsheet. What number does the cell then show to its user?",
        4,
        1500.25,
        [[2, 410, 1, 0, 0.61, 4], [3, 433, 1, 1, 0.62, 5], [4, 520, 0, 0, 0.63, 4], [1, 600, 2, 0, 0.64, 4]],
    ),
]


def opening(problem):
    return f"\nProblem: {problem.text}\n\nBudget: 900.00 seconds | Deadline: {problem.start + 900:.2f}\n\n"


def baseline(problem):
    votes = pd.DataFrame({"Answer": [problem.truth], "Votes": [3], "Tokens": [5000]})
    return [opening(problem), problem.frame, votes, f"\nFinal Answer: {problem.truth}\n\n"]


def shown(fork=baseline, run=RUN):
    return [item for problem in run for item in fork(problem)]


def as_notebook(*cells, code="", with_html=True):
    def output(item):
        if isinstance(item, str):
            return {"output_type": "stream", "name": "stdout", "text": item.splitlines(keepends=True)}
        data = {"text/plain": item.to_string(line_width=60)} | (
            {"text/html": item.to_html()} if with_html else {}
        )
        return {"output_type": "display_data", "data": data, "metadata": {}}

    stored = [{"cell_type": "code", "source": code, "outputs": list(map(output, cell))} for cell in cells]
    return json.dumps({"cells": stored, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def as_html(items):
    """The classes are those of nbconvert's default template."""
    blocks = [
        f"<pre>{html.escape(item)}</pre>" if isinstance(item, str) else item.to_html() for item in items
    ]
    code = "<div class='jp-InputArea'><div class='highlight'><pre>Problem: not output\n</pre></div></div>"
    return f"<!DOCTYPE html><html><body><div class='jp-Cell'>{code}{''.join(blocks)}</div></body></html>"


def as_text(items):
    return "".join(item if isinstance(item, str) else item.to_string(line_width=60) + "\n" for item in items)


def as_kaggle_json(items):
    text = as_text(items)
    pieces = [
        {"stream_name": stream, "time": at / 10, "data": data}
        for at in range(0, len(text), 37)
        for stream, data in [("stdout", text[at : at + 37]), *[("stderr", "0.00s - Debugger\n")] * (at == 0)]
    ]
    return "[" + "\n,".join(map(json.dumps, pieces)) + "\n]"


def as_kaggle_page(items):
    """Each line twice, and without its indent."""
    lines = [line.strip() for line in as_text(items).splitlines() for _ in range(2)]
    return "Time\t#\tLog Message\n" + "".join(
        f"{n / 2:.1f}s\t{n}\t{line}\n" for n, line in enumerate(lines, 1)
    )


FORMS = {
    "run.ipynb": as_notebook,
    "plain.ipynb": lambda items: as_notebook(items, with_html=False),
    "run.html": as_html,
    "run.txt": as_text,
    "run.log": as_kaggle_json,
    "page.log": as_kaggle_page,
    "logger.log": lambda items: "".join(
        f"2026-03-01 10:00:00,123 INFO \x1b[32m{line}\x1b[0m\r\n" for line in as_text(items).splitlines()
    ),
}


def save(folder, items, name="run.ipynb"):
    (folder / name).write_text(FORMS[name](items), newline="")
    return folder / name
