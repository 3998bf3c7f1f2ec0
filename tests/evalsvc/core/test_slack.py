import json
import re
from urllib.parse import urlsplit

from evalsvc.core.notify.delivery import deliver_due
from tests.evalsvc.admin.visiting import logged_in
from tests.evalsvc.cli.conftest import cli  # noqa: F401
from tests.evalsvc.core.test_webhooks import rebaseline_falls_due, receiver  # noqa: F401
from tests.evalsvc.trying.conftest import repo, tried  # noqa: F401

LABEL = "<!channel> @here *b* <https://x.example|y> :x: &lt;"


def texts_in(part):
    """Each text object of a message."""
    if isinstance(part, dict) and part.get("type") in ("mrkdwn", "plain_text"):
        yield part
    elif isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            yield from texts_in(each)


def test_an_address_of_slacks_gets_its_format_and_no_jobs(api):
    made = api.post("webhooks/", url="https://hooks.slack.com/services/T/B/x")
    assert (made["format"], "job.finished" in made["events"]) == ("slack", False)
    assert api.post("webhooks/", url="https://example.org/")["format"] == "standard"
    assert api.patch(f"webhooks/{made['id']}/", format="standard")["format"] == "standard"


def test_one_message_with_a_link_for_a_verdict_a_move_and_a_due_rebaseline(api, receiver, repo, tried, settings):  # noqa: F811
    settings.PUBLIC_URL = "https://evals.example"
    plan = api.post("plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(24)], stages=4)
    api.post("webhooks/", url=receiver.url, format="slack")
    repo.branch("worse", -0.3)
    assert tried("--label", LABEL)["stage"] > 1
    repo.branch("idle")
    tried(PROVIDER=-0.3)
    rebaseline_falls_due(api, plan)
    deliver_due()

    messages = sorted((json.loads(body) for _, _, body in receiver.requests), key=lambda each: each["text"])
    assert [re.sub(r"^evalsvc · |: (?!reject).*", "", each["text"]) for each in messages] == [
        *("A change was judged", "A change was judged: reject", "A re-baseline is due", "The baseline has moved")
    ]
    for message in messages:
        marked, *plain = texts_in(message)
        link = re.fullmatch(rf"\*<(https://evals.example/\S+/change/)\|{message['text']}>\*", marked["text"])[1]
        assert logged_in("owner").get(urlsplit(link).path).status_code == 200
        assert all((each["type"], each["emoji"]) == ("plain_text", False) for each in plain)
        assert not any("<" in each["text"] for each in plain)
    assert "“&lt;!channel&gt; @here *b* &lt;https://x.example|y&gt; :x: &amp;lt;” was judged" in str(
        messages[1]["blocks"][1]
    )
