"""Against a receiver on loopback."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sqlalchemy import func, select
from starlette.testclient import TestClient

from critlab import InvalidInput
from critlab.api import notifying
from critlab.api.announcements import announcement
from critlab.api.app import create_app
from critlab.records import Ended
from critlab.settings import Settings
from critlab.store import attempts, notifications, tables
from tests.helpers import get, post
from tests.servers import free_port, until
from tests.studies.helpers import STUDY, claim, finish, train_all

SECRET = "s3cr3t-path"


class Receiver(ThreadingHTTPServer):
    def __init__(self, port=0):
        self.messages, self.open = [], threading.Event()
        self.open.set()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler):
                body = handler.rfile.read(int(handler.headers["content-length"]))
                self.messages.append(json.loads(body))
                self.open.wait(60)
                handler.send_response(200)
                handler.end_headers()

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", port), Handler)
        self.url = url_at(self.server_port)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


def url_at(port):
    return f"json://127.0.0.1:{port}/{SECRET}"


def serving(settings, *urls):
    given = {"notify": ", ".join(urls), "url": "https://lab.test/rl/"}
    return TestClient(create_app(settings.model_copy(update=given)), "http://localhost/api/v1")


def all_is_sent(api):
    with api.app.state.service.database.read() as connection:
        news = notifications.any_news(connection)
        return not (
            news or connection.scalar(select(func.count()).select_from(tables.notifications))
        )


def gain(spec):
    return spec["seed"] + 100 * (spec["variant"] == "mc")


@pytest.mark.slow
def test_each_event_is_told_once_across_processes_and_restarts(settings):
    with Receiver() as receiver:
        with serving(settings, receiver.url) as api, serving(settings, receiver.url):
            study = post(api, "studies", STUDY | {"seeds": 3})["id"]
            finish(api, claim(api), score=None)
            finish(api, claim(api), score=None)
            until(lambda: receiver.messages)
            post(api, "studies/s/retry")
        train_all(api, gain)  # while no API runs
        with serving(settings, receiver.url) as api, serving(settings, receiver.url):
            until(lambda: len(receiver.messages) == 2)
            post(api, "studies", STUDY | {"name": "cancelled"})
            post(api, "studies/cancelled/cancel")
            post(api, "studies", STUDY | {"name": "t", "seeds": 3, "settle": {"max_seeds": 6}})
            train_all(api, gain)
            until(lambda: get(api, "studies/t")["finished"] and all_is_sent(api))
            verdict = get(api, "studies/s/summary")["comparisons"][0]
        assert receiver.titles == ["s has a failed run", "s has finished", "t has settled"]
    failure, end, _ = (message["message"] for message in receiver.messages)
    assert "TD3 on Hopper-v5, seed 0: diverged" in failure
    assert verdict["verdict"] == "inconclusive"  # the seeds that were retried remain failures
    assert verdict["text"] in end
    assert f"https://lab.test/rl/#/studies/{study}" in end


def test_a_receiver_that_is_down_or_slow_holds_up_nothing_and_shows_no_secret(
    tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(notifying, "RETRY_SECONDS", [0] * 200)
    monkeypatch.setattr(notifying, "REFUSAL_SECONDS", 30)
    caplog.set_level(logging.DEBUG)
    down = free_port()
    with Receiver() as slow, Receiver() as sound:
        slow.open.clear()
        urls = (f"{slow.url}?rto=60", url_at(down), f"{sound.url}/2")
        with serving(Settings(data_dir=tmp_path), *urls) as api:
            for count, name in enumerate("ab", start=1):
                post(api, "studies", STUDY | {"name": name})
                train_all(api)
                until(lambda: len(sound.messages) == count)  # noqa: B023
            assert slow.titles == ["a has finished"]
            until(lambda: "Receiver 2 of CRITLAB_NOTIFY" in caplog.text)
            slow.open.set()
            with Receiver(down) as back:
                until(lambda: len(back.messages) == len(slow.messages) == 2)
            assert sorted(back.titles) == slow.titles == sound.titles
    assert SECRET not in caplog.text
    assert SECRET.encode() not in b"".join(f.read_bytes() for f in tmp_path.glob("critlab.db*"))


def test_what_a_failed_script_printed_is_in_no_message(api):
    study = post(api, "studies", STUDY)["id"]
    attempt, service = claim(api), api.app.state.service
    error = f"The command exited with status 1. Its last output:\n{SECRET}"
    with service.database.write() as connection:
        ended = Ended(run=attempt.run, outcome="failed", error=error)
        attempts.report(connection, attempt, [ended], "", service.settings)
    body = announcement(service, study, "failure").body
    assert ("exited with status 1" in body, SECRET in body) == (True, False)


def test_a_wrong_url_is_named_by_its_place(tmp_path, caplog):
    with pytest.raises(InvalidInput, match="CRITLAB_NOTIFY: URL 2") as raised:
        serving(Settings(data_dir=tmp_path), url_at(9), f"nosuch://{SECRET}")
    assert SECRET not in f"{raised.value} {caplog.text} {Settings(notify=SECRET)!r}"


@pytest.mark.parametrize(("option", "is_split"), [("", False), ("?overflow=split", True)])
def test_a_long_message_is_cut_to_what_its_receiver_takes(option, is_split, monkeypatch):
    (receiver,) = notifying._receivers(f"discord://{'1' * 18}/{'a' * 64}{option}").values()
    sent = []
    monkeypatch.setattr(type(receiver[0]), "send", lambda _, body, **__: not sent.append(body))
    assert receiver.notify("https://lab.test\n" + "word " * 600, "s has ended", body_format="text")
    assert (len(sent) > 1, sent[0][:16]) == (is_split, "https://lab.test")
    assert max(map(len, sent)) <= 2000
