"""How long a browser takes to open the page of 50 problems with 1,000 long transcripts.

python benchmarks/run_page.py     (needs the `browser` extra, and Chromium on the PATH)
"""

import random
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from olympace.journal import Message, Transcript, read_journal
from olympace.journal.transcripts import write_transcript
from olympace.report import run_report
from olympace.simulator import compare

WORDS_A_TRANSCRIPT = 12_000  # about 60,000 characters, which compress no better than real reasoning


def write_run(folder):
    compare(["vote:attempts=20"], runs=2, stress_runs=0, workers=1, journal=folder)
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghilmnoprstu=+123", k=draw.randint(1, 7))) for _ in range(3000)]
    for problem in read_journal(folder).problems:
        for attempt in problem.attempts:
            said = Message("assistant", "Done.", " ".join(draw.choices(words, k=WORDS_A_TRANSCRIPT)))
            write_transcript(folder, problem.index, attempt.id, Transcript((said,)))


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    file = Path(scratch, "run.html")
    write_run(Path(scratch, "run"))
    run_report(Path(scratch, "run"), file)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for _ in range(3):
        page = browser.new_page()
        began = time.perf_counter()
        page.goto(file.as_uri())
        page.evaluate("new Promise(requestAnimationFrame)")
        seconds = time.perf_counter() - began
        print(
            f"{page.locator('details').count()} transcripts, {file.stat().st_size >> 20} MB: {seconds:.1f} s"
        )
        page.close()
