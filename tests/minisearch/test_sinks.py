import json

import pytest

from tests.support.commands import run
from tests.support.shop import history, monitoring, new_name, once, shop
from tests.support.web import Reply, redirect, serving


def test_a_webhook_gets_every_event_in_order_through_failures_and_restarts(cluster, tmp_path):
    name, script = new_name(), [Reply(status=500), redirect("/elsewhere")]
    with shop(3) as site, serving({"/secret": lambda: script[-1] if script else Reply()}) as hook:
        url = hook.url.replace("//", "//me:word@") + "/secret"
        file = site.write_list(tmp_path / "w.csv")
        with monitoring(name, file, "--webhook", url) as monitor:
            monitor.until(lambda: hook.bodies and len(monitor.events) == 3)
            script.pop()
            monitor.until(lambda: len(hook.bodies) >= 3)
        assert monitor.has_said("webhook sink will be tried again.*HTTP 302")
        assert not monitor.has_said("secret|word")
        assert {json.loads(body)["id"] for body in hook.bodies} == {monitor.events[0]["id"]}
        script.clear(), hook.bodies.clear()
        site.items["p1"] = ["Changed"]
        once(name, file, "--webhook", url)
    assert [json.loads(body) for body in hook.bodies] == (stored := history(name))
    assert len(stored) == 4 and set(hook.paths()) == {"/secret"}
    assert hook.headers[-1]["Idempotency-Key"] == stored[-1]["id"]
    assert hook.headers[-1]["Authorization"] == "Basic bWU6d29yZA=="


def test_kafka_through_the_real_client_and_its_test_cluster(cluster, tmp_path):
    kafka = pytest.importorskip("confluent_kafka", reason="needs the kafka extra")
    owner = kafka.Producer({"test.mock.num.brokers": 3, "log_level": 0})
    servers = ",".join(f"{b.host}:{b.port}" for b in owner.list_topics(timeout=30).brokers.values())
    with shop(30) as site:
        options = site.write_list(tmp_path / "w.csv"), "--kafka", f"{servers}/changes"
        once(name := new_name(), *options)
        site.items["p3"] = ["Changed"]
        run("minisearch", "monitor", name, *options, "--cycles", 1)
    consumer = kafka.Consumer({"bootstrap.servers": servers, "group.id": "test"})
    partitions = owner.list_topics("changes", timeout=30).topics["changes"].partitions
    consumer.assign([kafka.TopicPartition("changes", each, 0) for each in partitions])
    received = [
        (each.key().decode(), json.loads(each.value())) for each in consumer.consume(31, 60)
    ]
    consumer.close()
    stored = [(event["code"], event) for event in history(name)]
    assert len(stored) == 31
    assert sorted(received, key=lambda each: each[0]) == sorted(stored, key=lambda each: each[0])
