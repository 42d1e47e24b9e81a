"""Tells the receivers in CRITLAB_NOTIFY of a study's first failure, and of its end."""

import hashlib
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from critlab.api.announcements import announcement
from critlab.api.service import Service
from critlab.errors import InvalidInput, NotFound
from critlab.store import notifications

if TYPE_CHECKING:
    from apprise import Apprise

log = logging.getLogger(__name__)

RETRY_SECONDS = (10, 60, 600, 3600)
# A receiver that fails sooner has refused. One that takes longer may have got the message.
REFUSAL_SECONDS = 0.9


def periodic_tasks(service: Service) -> list[Callable[[], None]]:
    """To be repeated, each in a thread of its own, so that no receiver holds up another."""
    receivers = _receivers(service.settings.notify)

    def collect() -> None:
        if service.read(notifications.any_news):
            service.write(notifications.collect_news, list(receivers))

    sending = enumerate(receivers.items(), start=1)
    return [collect, *(partial(_send_next, service, n, *receiver) for n, receiver in sending)]


def _receivers(urls: str) -> dict[str, "Apprise"]:
    """By a digest of the URL. Messages name a receiver by its place in the setting alone."""
    if not urls.strip():
        return {}
    from apprise import Apprise, OverflowMode  # slow to load
    from apprise.utils.parse import parse_urls

    for name in ("apprise", "urllib3"):  # both log the URLs that they are given
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    found = {}
    for number, url in enumerate(parse_urls(urls), start=1):  # type: ignore[no-untyped-call]
        if not (receiver := Apprise()).add(url):
            fix = "Write it as Apprise does, such as json://host/path or slack://A/B/C."
            raise InvalidInput(f"URL {number} cannot be used.", fix, field="CRITLAB_NOTIFY")
        for plugin in receiver:  # Apprise would send a message whole, for the service to refuse
            if plugin.overflow_mode == OverflowMode.UPSTREAM:
                plugin.overflow_mode = OverflowMode.TRUNCATE
        found[hashlib.sha256(url.encode()).hexdigest()[:8]] = receiver
    return found


def _send_next(service: Service, place: int, key: str, receiver: "Apprise") -> None:
    """It leaves the outbox before it is sent, so a crash may lose it but never repeats it."""
    if not (due := service.read(notifications.next_due, key)):
        return
    _, notification = due
    try:
        message = announcement(service, notification.study_id, notification.event)
    except NotFound:  # the study has been deleted
        message = None
    if not service.write(notifications.take, *due) or message is None:
        return
    began = time.monotonic()
    if receiver.notify(message.body, message.title, message.kind, body_format="text"):
        return
    refused, tries = time.monotonic() - began < REFUSAL_SECONDS, notification.tries
    if again := refused and tries < len(RETRY_SECONDS):
        later = notification._replace(tries=tries + 1)
        service.write(notifications.put, later, RETRY_SECONDS[tries])
    outcome = "It will be tried again." if again else "It is not sent again."
    log.warning("Receiver %d of CRITLAB_NOTIFY did not confirm a message. %s", place, outcome)
