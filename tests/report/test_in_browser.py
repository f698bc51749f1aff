import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import coco, picture, trace, write, write_traces
from whymiss.report import page as report
from whymiss.section import read_section

EVIL = "</script><img src=x onerror=alert(1)>"
ON = (10, 10, 30, 30)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def open_report(browser, tmp_path):
    """The file alone, away from its folder, with no network."""
    context, faults = browser.new_context(offline=True), []

    def run(file):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        page.goto(shutil.copy(file, tmp_path / "alone.html").as_uri())
        return page

    yield run
    context.close()
    assert faults == []


@pytest.fixture
def small(tmp_path, whymiss):
    """A cat found at 0.9, a cat at 0.2, a cat taken for the other class, and a larger one of that with no box."""
    boxes = [(image, 0, (10, 10, 20, 20)) for image in range(3)] + [(3, 1, (40, 30, 50, 40))]
    for image in range(4):
        picture(tmp_path / f"images/{image}.png")
    traces = [trace([ON], scores, [0, np.argmax(scores)]) for scores in ([0.9, 0], [0.2, 0], [0, 0.6], [0, 0])]
    labels = write(tmp_path / "labels.json", coco(boxes, ("cat", EVIL)))
    whymiss(
        "misses",
        labels,
        "--traces",
        write_traces(tmp_path / "traces", traces, ("cat", EVIL)),
        "--out",
        tmp_path / "out",
    )
    return tmp_path / "out"


def test_totals_lead_to_their_pictures_and_follow_the_threshold(small, open_report):
    page = open_report(small / "report.html")
    totals, captions = page.locator(".totals"), page.locator(".gallery figcaption")
    expect(totals).to_have_text("3 misses of 4 objects, and 1 false positives")
    expect(captions).to_have_count(3)
    page.get_by_role("button", name="interclass").click()
    expect(captions).to_have_text(["interclass: cat, small, annotation 3 in 2.png"])
    page.wait_for_function("document.querySelector('.gallery img').naturalWidth === 806")
    page.get_by_role("button", name="Show all misses").click()
    page.get_by_role("button", name="medium").click()
    expect(captions).to_have_text([f"localisation: {EVIL}, medium, annotation 4 in 3.png"])
    page.get_by_role("button", name="medium").click()

    # By keyboard alone from here.
    page.get_by_role("button", name="cat").press("Enter")
    expect(captions).to_have_count(2)
    slider = page.get_by_role("slider")
    for _ in range(2):
        slider.press("ArrowLeft")
    expect(totals).to_have_text("2 misses of 4 objects, and 1 false positives")
    slider.press("End")
    expect(totals).to_have_text("4 misses of 4 objects, and 0 false positives")
    expect(page.locator("[data-facet=mechanism] .count")).to_have_text(["0", "0", "3", "0"])
    expect(page.locator(".selection span")).to_have_text("cat: this page holds pictures of 1 of 3.")
    expect(page.locator(".undrawn li")).to_have_count(2)
    slider.press("Tab")
    expect(page.get_by_role("button", name="localisation")).to_be_focused()


def test_it_fits_a_phone(small, open_report):
    page = open_report(small / "report.html")
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_ten_thousand_misses_stay_within_the_size_and_say_what_is_held(tmp_path, whymiss, open_report, monkeypatch):
    boxes = [(image, 0, (x, y, 8, 7)) for image in range(100) for x in range(0, 90, 9) for y in range(0, 70, 7)]
    for image in range(100):
        picture(tmp_path / f"images/{image}.png")
    labels, traces = (
        write(tmp_path / "labels.json", coco(boxes)),
        write_traces(tmp_path / "traces", [trace([], [])] * 100),
    )
    assert report.MOST_BYTES < 25e6
    monkeypatch.setattr(report, "MOST_BYTES", 2_000_000)
    whymiss("misses", labels, "--traces", traces, "--out", tmp_path / "out", "--pictures", 50)
    assert 1_900_000 < (tmp_path / "out/report.html").stat().st_size <= 2_000_000
    page = open_report(tmp_path / "out/report.html")
    held = int(page.locator(".selection span").inner_text().removesuffix(" of 10,000.").split()[-1])
    assert 6 < held < len(read_section(tmp_path / "out").explorers[0]["pictures"])
    expect(page.locator(".gallery img")).to_have_count(6)
    for _ in range(5):
        page.get_by_role("button", name="Show more").click()
    expect(page.locator(".gallery img")).to_have_count(held)
