"""One page answers what was tried, what was taken, and how score and cost have moved."""

import csv

import pytest
from playwright.sync_api import expect

from evalsvc.admin.kit.display import dollars, percent
from evalsvc.client import Client
from tests.browser.driving import NARROW, WIDE, log_in, new_owner, stat, watched_page
from tests.browser.test_access import faults_of
from tests.live.service import Service
from tests.month import CANDIDATES, TASKS, live_the_month

pytestmark = pytest.mark.browser

OVERLAPPING_LABELS = """() => {
  const boxes = [...document.querySelectorAll('text.label')].map((text) => text.getBoundingClientRect());
  const shown = boxes.filter((box) => box.width);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return shown.filter((a) => shown.some((b) => a !== b && meet(a, b))).length;
}"""


def test_the_history_tells_the_month(browser, tmp_path):
    service = Service(tmp_path / "home")
    token, password = new_owner(service)
    with service, Client(service.url, token) as client, watched_page(browser, service) as page:
        month = live_the_month(client)
        log_in(page, password)
        page.goto(f"/admin/planner/plan/{month.upgrade.plan}/history/")
        page.screenshot(path=tmp_path / "history.png", full_page=True)

        rows = page.get_by_role("region", name="Changes tried").locator("tbody tr")
        expect(rows.first).to_be_in_viewport()
        for candidate in month.experiment.candidates:
            row = rows.filter(has=page.get_by_role("link", name=candidate.label, exact=True))
            for words in (percent(candidate.score), dollars(candidate.cost_usd), candidate.decision):
                expect(row).to_contain_text(words, ignore_case=True)
        taken = rows.filter(has=page.get_by_text("Yes", exact=True)).locator("td:first-child a").all_inner_texts()
        assert CANDIDATES.keys() & set(taken) == {month.experiment.winner}

        expect(stat(page, "Score of the baseline")).to_have_text(percent(month.upgrade.score))
        expect(stat(page, "Cost of one run")).to_have_text(dollars(month.upgrade.cost_usd))
        expect(page.locator("#trend")).to_contain_text(f"From {percent(month.past[0].score)}")
        assert {month.experiment.winner, "Upgrade to wren-2::high"} <= set(
            page.locator("text.label").all_text_contents()
        )
        assert page.evaluate(OVERLAPPING_LABELS) == 0

        with page.expect_download() as download:
            page.get_by_role("link", name="Download results").click()
        with download.value.path().open(newline="") as file:
            assert len(list(csv.DictReader(file))) == 10 * len(TASKS)

        assert faults_of(page) == []
        page.set_viewport_size(NARROW)
        page.screenshot(path=tmp_path / "history-narrow.png", full_page=True)
        assert (faults_of(page), page.evaluate(OVERLAPPING_LABELS)) == ([], 0)
        page.set_viewport_size(WIDE)
        page.get_by_role("link", name="drop the planner", exact=True).click()
        expect(page.get_by_role("link", name=f"Trace of {TASKS[0]}")).to_be_visible()
        page.screenshot(path=tmp_path / "run.png")
        assert faults_of(page) == []
