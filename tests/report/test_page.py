"""The HTML report in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from support.fleet import program
from support.reports import HOSTILE, HOSTILE_FILE, grade, regression, render, reviewed, task

pytestmark = pytest.mark.slow

RESULTS = {
    "tasks": [task("acme-1"), regression("acme-2", "t.py::" + "sum" * 90), task("x" * 200)],
    "shard": {"index": 1, "plan": [["acme-1", "acme-2"], ["acme-3"]]},
    "results": [
        grade(id, f"model-{n}", "unresolved" if n and id == "acme-2" else "resolved")
        for id in ("acme-1", "acme-2")
        for n in range(6)
    ],
}


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. It must load nothing, say nothing and raise nothing."""
    page, events = browser.new_page(), []
    for event in ("console", "pageerror", "request"):
        page.on(event, events.append)

    def open(document, width=1280):
        (tmp_path / "report.html").write_text(render(tmp_path, "html", document), "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open
    page.close()
    assert [getattr(event, "url", event) for event in events] == [
        (tmp_path / "report.html").as_uri()
    ]


@pytest.mark.parametrize("width", [1280, 360])
def test_reading_a_report(show, width):
    page = show(RESULTS, width)
    shown = page.locator(".task:visible .name b")
    expect(page.get_by_role("alert")).to_contain_text("Shard 2/2 is missing No verdict for: acme-3")
    expect(shown).to_have_text(["acme-2", "acme-1", "x" * 200])

    page.get_by_label("valid 2", exact=True).check()
    expect(shown).to_have_text(["acme-1", "x" * 200])
    page.get_by_label("Filter tasks").fill("ACME t.py::new")
    expect(shown).to_have_text(["acme-1"])
    page.get_by_label("Filter tasks").fill("regression")
    expect(page.get_by_role("status")).to_have_text("Showing 0 of 3.")
    page.get_by_label("all 3").check()

    shown.click()
    expect(page.get_by_text("AssertionError: 1 != 2")).to_be_visible()
    expect(page.locator(".diff .removed")).to_be_visible()
    expect(page.locator("#time")).to_contain_text("1.5 s")
    page.get_by_label("Only tasks on which the models differ").check()
    expect(page.locator(".graded:visible .name b")).to_have_text(["acme-2"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_markup_stays_text(show):
    page = show(HOSTILE_FILE)
    assert page.locator("img, a, [onclick], [onerror]").count() == 0
    assert page.locator("script").count() == 1
    for place in (".name b", ".name small", ".test code", ".body pre", ".added", ".scores b"):
        expect(page.locator(place).first).to_contain_text(HOSTILE.partition("\0")[0])


@pytest.mark.parametrize("width", [1280, 360])
def test_reviewing_a_run(show, width):
    long = "said " + "x" * 300
    tasks = {
        "a": {"title": "The first", "build": "graft", "solution": "+gold\n"},
        "b": {"title": "The second", "build": "overlay", "fidelity": "exact"},
    }
    results = [
        reviewed("a", "m", "unresolved", long, set_version="v1", instruction="brief"),
        reviewed("b", "m", "resolved", set_version="v1", instruction="brief"),
        reviewed("a", "m", "resolved", set_version="v1"),
        reviewed("b", "m", "resolved", set_version="v1"),
    ]
    page = show({"results": results, "sets": {"v1": tasks}}, width)
    expect(page.locator("#models")).to_contain_text("Version v1 of the set")
    expect(page.locator("#pairs")).to_contain_text(
        "m (full) against m (brief): +50.0 points on 2 tasks"
    )
    expect(page.locator("#splits tr", has_text="graft")).to_contain_text(
        "100.0% 1 of 1 0.0% 0 of 1"
    )
    expect(page.locator("#splits th[scope=row] small")).to_have_text(
        ["build", "build", "fidelity", "instruction", "instruction"]
    )

    page.get_by_label("not resolved").check()
    expect(page.locator(".graded:visible .name")).to_have_text(["a The first"])
    page.get_by_text("The first").click()
    page.get_by_text("attempt 1 · F2P 1/3 · P2P 0/0 · brief").first.click()
    expect(page.locator(".failure pre:visible")).to_have_text(long)
    own, solution = page.locator(".beside .diff:visible").all()
    expect(solution).to_have_text("+gold")
    assert (own.bounding_box()["y"] == solution.bounding_box()["y"]) == (width == 1280)
    page.locator(".trajectory > summary:visible").click()
    expect(page.locator(".command:visible")).to_have_text(long)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_tasks_that_changed_between_gradings_are_not_compared(show):
    sets = {version: {"a": {"digest": version}, "b": {"digest": "same"}} for version in "12"}
    results = [reviewed(id, f"m{n}", "resolved", set_version=n) for id in "ab" for n in "12"]
    page = show({"results": results, "sets": sets})
    expect(page.locator(".note.warn")).to_contain_text("no comparison counts them: a")
    expect(page.locator("#pairs")).to_contain_text("on 1 task")
