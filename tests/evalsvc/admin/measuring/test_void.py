"""No page and no answer shows a finding that rests on a void run. The tests find the pages and routes themselves."""

import re

import pytest

from evalsvc.urls import router
from tests.evalsvc.admin.visiting import Page, url

FINDING = re.compile(r"Drifted|has drifted|\bdrifted\b|\bAdopt\b|\bEstablished\b|\bBetter\b|\bCheaper\b")
# These parts of a page do not state a finding: a form's choices, and what is marked as void.
NO_FINDING = re.compile(
    r"<(?:select|fieldset).*?</(?:select|fieldset)>|<(li|tr|section)\b(?:(?!</\1>).)*>Void</span>.*?</\1>", re.DOTALL
)


@pytest.fixture
def runs(api):
    """The middle run has drifted from the first, and is the baseline that the last one beats."""
    plan = api.picked_plan()
    first, middle, last = (api.run(plan, score, cost) for score, cost in ((0.1, 9), (0.4, 4), (0.9, 1)))
    api.baseline(first)
    assert api.baseline(middle, reason="remeasured")["drift"]["significant"]
    assert api.compare(last)["decision"] == "adopt"
    return first, middle, last


def findings_on_pages(client):
    """Follows every link from Home, leaving out sorted and filtered views of a page."""
    seen, waiting, found = set(), {url("index")}, {}
    while waiting:
        seen.add(address := waiting.pop())
        answer = client.get(address, follow=True)
        if "html" in answer["Content-Type"]:
            waiting |= {link for link in Page(answer).links if re.fullmatch(r"/admin/[^?#]*", link)} - seen
            answer.content = NO_FINDING.sub("", answer.content.decode())
            if words := FINDING.findall(Page(answer).text):
                found[address] = set(words)
    return found


def findings_in_answers(api):
    """Events are the log of what was said at the time, so they count only where an answer judges them."""
    found = set()

    def search(value, route):
        if isinstance(value, dict) and not value.get("void"):
            if value.get("significant") or value.get("drifted") or value.get("kind") == "baseline.drifted":
                found.add((route, "drift"))
            if value.get("decision") == "adopt":
                found.add((route, "adopt"))
            search(list(value.values()), route)
        elif isinstance(value, list):
            for each in value:
                search(each, route)

    for prefix, viewset, _ in router.registry:
        actions = [each.url_path for each in viewset.get_extra_actions() if each.detail and "get" in each.mapping]
        for made in api.list(f"{prefix}/") if prefix != "events" else ():
            search(made, prefix)
            for action in ("", *(f"{each}/" for each in actions)):
                answer = api.client.get(f"/api/v1/{prefix}/{made['id']}/{action}")
                if answer.status_code == 200:
                    search(answer.json(), f"{prefix}/{action}")
    return found


@pytest.mark.slow
def test_nothing_shows_a_finding_of_a_void_run(api, owner, runs):
    assert len(findings_on_pages(owner)) >= 6
    assert {finding for _, finding in findings_in_answers(api)} == {"drift", "adopt"}
    api.post(f"runs/{runs[1]['id']}/void/", 200, reason="wrong branch")
    assert findings_on_pages(owner) == {}
    assert findings_in_answers(api) == set()


def test_voiding_the_earlier_baseline_ends_the_drift_and_keeps_the_verdict(api, owner, runs):
    api.post(f"runs/{runs[0]['id']}/void/", 200, reason="wrong branch")
    words = set().union(*findings_on_pages(owner).values())
    assert "Adopt" in words
    assert not any("rifted" in word for word in words)
    assert {finding for _, finding in findings_in_answers(api)} == {"adopt"}
