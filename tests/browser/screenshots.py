"""Writes the README's pictures from the demo's generated data: python -m tests.browser.screenshots"""

import tempfile

from evalsvc.demo.tour import BUDGET_USD, CONFIGURATION, tour
from tests.browser.driving import chromium, log_in, new_owner, watched_page
from tests.live.service import Service, answer, finished
from tests.shared_data import ROOT

FOLDER = ROOT / "docs" / "images"


def main():
    with tempfile.TemporaryDirectory() as home, Service(home) as service:
        token, password = new_owner(service, "demo", "demo")
        tour(service.url, token)
        api = service.bootstrap("demo", "demo")
        ranking, comparison = (answer(api.get(route))["results"][-1] for route in ("rankings/", "comparisons/"))
        finished(api, "backtests/", answer(api.post("backtests/", json={"snapshot": ranking["snapshot"]})), 600)
        pictures = {
            "planner": ("light", 1000, f"planner/plan/add/?configuration={CONFIGURATION}&budget_usd={BUDGET_USD:g}"),
            "verdict": ("light", 800, f"runs/comparison/{comparison['id']}/change/"),
            "ranking": ("dark", 800, f"planner/ranking/{ranking['id']}/change/"),
        }
        with chromium() as browser, watched_page(browser, service) as page:
            log_in(page, password, "demo")
            for name, (theme, height, address) in pictures.items():
                page.emulate_media(color_scheme=theme)
                page.set_viewport_size({"width": 1280, "height": height})
                page.goto(f"/admin/{address}")
                page.screenshot(path=FOLDER / f"{name}.png")
                print(FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
