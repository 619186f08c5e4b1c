import base64
import json
import zlib

import pytest
from bs4 import BeautifulSoup

from olympace.errors import InputError
from olympace.live.kaggle import outputs
from olympace.report import run
from olympace.report.run import run_report
from tests.logs.runs import QUESTIONS, TEXT, write_run


def page_of(folder):
    run_report(folder, folder / "run.html")
    return BeautifulSoup((folder / "run.html").read_text(encoding="utf-8"), "html.parser")


def transcripts(page):
    packed = [each.string for each in page.select("details script")]
    return [json.loads(zlib.decompress(base64.b64decode(each))) for each in packed]


def rows(table):
    return [[cell.text for cell in row.find_all("td")] for row in table.find_all("tr")[1:]]


def test_the_page_has_the_timeline_the_votes_and_each_transcript_as_text(tmp_path):
    page = page_of(write_run(tmp_path))
    assert page.select_one(".conclusion").text.endswith("1 of 2 with a known answer are right.")
    assert [row[:5] for row in rows(page.table)] == [
        ["1. warm", "smoke test", "agreed", "42×3, 7×1; judges: 42×1", "42"],
        ["2. p1", "right", "agreed", "42×3, 7×1; judges: 42×1", "42"],
        ["3. p2", "wrong: outvoted", "agreed", "42×3, 7×1; judges: 42×1", "42"],
    ]
    assert (
        len(page.select(".lanes a[id]"))
        == len(transcripts(page))
        == len(page.select("td[id*='-s'], td[id*='-j']"))
    )
    ids = [each["id"] for each in page.select("[id]")]
    assert len(ids) == len(set(ids)) and {link["href"][1:] for link in page.select("a[href]")} <= set(ids)
    blocks = next(each for each in transcripts(page) if "Thoughts of s0" in str(each) and TEXT in str(each))
    assert {"prompt", "reasoning", "code", "reply"} <= {kind for kind, _, _ in blocks}
    said = "".join(text for _, _, text in blocks)
    assert TEXT in said and "Thoughts of s0" in said and "# </pre>" in said and "\x1b" not in said
    assert "<i>reset</i>" in page.text and not page.select("i, b:not([class])")
    assert len(page.select("script:not([type])")) == 1


def test_an_unfinished_rehearsal_says_so(tmp_path):
    page = page_of(write_run(tmp_path, "rehearsal", questions=QUESTIONS[1:2], unfinished=True))
    assert page.select_one(".conclusion").text.startswith("Simulated: 0 of 1 problems answered")
    assert "Problem p1 is not answered yet" in page.text


def test_long_damaged_or_packed_transcripts_do_not_cost_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "TRANSCRIPT_CHARACTERS", 24 * 50)
    monkeypatch.setattr(outputs, "MAX_LOOSE_TRANSCRIPTS", 0)
    outputs.pack_transcripts(write_run(tmp_path), keeping=1)
    (tmp_path / "transcripts" / "0001-s0.json").write_text("{")
    page = page_of(tmp_path)
    assert "0001-s0.json: is not a transcript" in page.text
    assert not list(tmp_path.glob("transcripts/0000-*"))  # so the first one shown came from the archive
    first_kept = next(each for each in transcripts(page) if "None was kept." not in str(each))
    said = "".join(text for _, _, text in first_kept)
    assert "characters left out" in said and said.endswith("\\boxed{42}.")


def test_the_command_returns_the_answers_and_never_replaces_the_journal(cli, tmp_path):
    write_run(tmp_path, questions=[QUESTIONS[1]._replace(truth=None)])
    answers = cli("report", tmp_path, "-o", tmp_path / "run.html", "--json").json["answers"]
    assert answers == [{"id": "p1", "answer": 42, "truth": None, "reason": "agreed", "seconds": 40}]
    with pytest.raises(InputError, match="is also an input"):
        run_report(tmp_path, tmp_path / "journal.jsonl")
