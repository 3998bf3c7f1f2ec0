"""Writes the README's pictures from the demo's generated data: python -m tests.browser.screenshots"""

import tempfile

from evalsvc.demo.benchmark import generate_benchmark
from evalsvc.demo.tour import BUDGET_USD, CONFIGURATION, HARNESS_EDGE, tour
from tests.browser.driving import chromium, log_in, new_owner, watched_page
from tests.live.service import Service, answer, finished
from tests.shared_data import ROOT

FOLDER = ROOT / "docs" / "images"


def post(api, route, **fields):
    return answer(api.post(route, json=fields))


def only_cheaper(api):
    """The verdict on a candidate whose true ability is the baseline's, at 60% of its cost."""
    plan = answer(api.get(f"plans/{answer(api.get('plans/'))['results'][0]['id']}/"))
    benchmark = generate_benchmark()
    agent = benchmark.configuration(CONFIGURATION)
    tasks = [task["task"] for task in plan["tasks"]]
    results = benchmark.draw_results(
        tasks, ability=agent.ability + HARNESS_EDGE, cost_factor=0.6 * agent.cost_factor, seed=4
    )
    run = post(api, "runs/", plan=plan["id"], harness="generated", label="shorter skills", results=results)
    return post(api, "comparisons/", candidate=[run["id"]])


def main():
    with tempfile.TemporaryDirectory() as home, Service(home) as service:
        token, password = new_owner(service, "demo", "demo")
        tour(service.url, token)
        api = service.bootstrap("demo", "demo")
        ranking, comparison = answer(api.get("rankings/"))["results"][0], only_cheaper(api)
        finished(api, "backtests/", post(api, "backtests/", snapshot=ranking["snapshot"]), 600)
        pictures = {
            "planner": (1065, f"planner/plan/add/?configuration={CONFIGURATION}&budget_usd={BUDGET_USD:g}"),
            "comparison": (860, f"runs/comparison/{comparison['id']}/change/"),
        }
        with chromium() as browser, watched_page(browser, service) as page:
            log_in(page, password, "demo")
            for name, (height, address) in pictures.items():
                page.set_viewport_size({"width": 1280, "height": height})
                page.goto(f"/admin/{address}")
                page.screenshot(path=FOLDER / f"{name}.png")
                print(FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
