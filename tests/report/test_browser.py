"""The pages in a real browser. `make test-browser` runs these; CHROMIUM names one that is not on the PATH."""

import os
import shutil

import pytest

from olympace.rehearsal import rehearse
from olympace.report import comparison_report, run_report
from olympace.simulator import compare, load_profile

pytestmark = pytest.mark.browser
OVERFLOWS = "document.documentElement.scrollWidth > document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    short = load_profile().updated({"tokens": 300}, "assumed", "a quick test")
    policy = "baseline:attempts=4,stop=4,judges=2,judge_stop=2,python=false"
    journal = rehearse(policy, folder=folder / "run", problems=50, profile=short, faults=True, show=False)
    roles = {attempt.role for problem in journal.problems for attempt in problem.attempts}
    assert len(journal.problems) == 50 and journal.faults and "judge" in roles
    run_report(folder / "run", folder / "run.html")
    comparison = compare(["baseline", "lead", "judged"], runs=4, stress_runs=2, workers=1)
    comparison_report(comparison, folder / "comparison.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=[(1280, "light"), (390, "dark")], ids=["wide", "narrow"])
def page(request, browser):
    width, scheme = request.param
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    trouble = []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent.url))
    yield page
    assert trouble == [] and not page.evaluate(OVERFLOWS)
    page.close()


def is_in_view(page, element):
    page.wait_for_function(
        "e => e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().top < innerHeight",
        arg=element.element_handle(),
    )
    return True


def test_a_bar_leads_to_its_transcript_and_back(page, pages):
    page.goto((pages / "run.html").as_uri())
    bar = page.locator(".lanes a[id$='-j0']").last
    attempt = page.locator(f"details[id='{bar.get_attribute('href')[1:]}']")
    bar.click()
    attempt.locator("pre.prompt").first.wait_for()
    assert is_in_view(page, attempt) and "Attempt 1, which" in attempt.inner_text()
    assert not page.evaluate(OVERFLOWS)
    attempt.get_by_role("link", name="its bar").last.click()
    assert is_in_view(page, bar)


def test_a_comparison_can_be_read_and_says_which_tables_scroll(page, pages):
    page.goto((pages / "comparison.html").as_uri())
    assert page.locator("h2").first.inner_text() == "Paired differences"
    chart = page.locator(".chart").first
    assert any(text.startswith("lead: ") for text in chart.locator(".hover title").all_text_contents())
    label = chart.locator("text").first
    assert label.bounding_box()["height"] >= 9
    assert label.evaluate("e => getComputedStyle(e).fill == getComputedStyle(document.body).color")
    page.wait_for_function(
        """[...document.querySelectorAll('.scroll')].every(
            e => (e.scrollWidth > e.clientWidth) == (getComputedStyle(e, '::before').height != '0px'))"""
    )
