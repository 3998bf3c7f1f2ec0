import pytest
from standardwebhooks import Webhook

from tests.live.service import Service, answer, free_port, wait_for
from tests.receiver import Receiver

pytestmark = pytest.mark.live


def test_a_receiver_gets_the_event_after_an_outage(tmp_path):
    port = free_port()
    with Service(tmp_path, EVALSVC_WEBHOOK_ALLOWED_HOSTS="127.0.0.1", EVALSVC_SWEEP_SECONDS="1") as service:
        client = service.bootstrap()
        secret = answer(client.post("webhooks/", json={"url": f"http://127.0.0.1:{port}/hook"}))["secret"]
        job = answer(client.post("snapshots/", data={"name": "s"}, files={"file": b"task,model,score\na,m,1\n"}))

        def deliveries(status):
            return [
                each
                for each in answer(client.get("deliveries/", params={"status": status}))["results"]
                if each["attempts"]
            ]

        wait_for(lambda: deliveries("pending"), what="a failed attempt")
        with Receiver(port) as receiver:
            wait_for(lambda: deliveries("delivered"), what="the retry")
    ((_, headers, body),) = receiver.requests
    event = Webhook(secret).verify(body, headers)
    assert (event["type"], event["data"]["id"], event["data"]["status"]) == ("job.finished", job["id"], "done")
