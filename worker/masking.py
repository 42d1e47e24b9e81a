"""Keeps the values of a worker's secret variables out of what a run prints and writes."""

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from critlab.spec.commands import names_a_secret

MASK = "[secret]"
SHORTEST = 6  # a shorter value is a flag or a number, and would be found in any text
_IN_URL = re.compile(r"://(?:[^/:@\s]*:)?([^/\s]+)@")


def secret_values(environment: Mapping[str, str], shortest: int = SHORTEST) -> set[str]:
    """Those of variables that are named as secrets are, and the passwords in any URL."""
    found = set()
    for name, value in environment.items():
        found |= {form for each in _IN_URL.findall(value) for form in (each, unquote(each))}
        is_a_path = value.startswith("/") and os.path.exists(value)
        if (names_a_secret(name) or name == "CRITLAB_NOTIFY") and not is_a_path:
            found |= {value.strip(), *(word for word in value.split() if len(word) >= 16)}
    return {value for value in found if len(value) >= shortest}


class Mask:
    """Replaces secrets in a stream of bytes, also where one lies across two blocks."""

    def __init__(self, secrets: Iterable[str], keep_length: bool = False) -> None:
        """With `keep_length`, a binary file keeps its offsets."""
        self.has_masked = False
        self._secrets = sorted(map(os.fsencode, secrets), key=len, reverse=True)
        self._keep_length, self._held = keep_length, b""

    def feed(self, block: bytes) -> bytes:
        """What can be passed on so far. An empty block ends the stream."""
        data = self._held + block
        for secret in self._secrets:
            if secret in data:
                self.has_masked = True
                data = data.replace(
                    secret, b"*" * len(secret) if self._keep_length else MASK.encode()
                )
        held = max((_overlap(data, each) for each in self._secrets), default=0) if block else 0
        self._held = data[len(data) - held :]
        return data[: len(data) - held]


def masked(text: str) -> str:
    for secret in sorted(secret_values(os.environ), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def _overlap(data: bytes, secret: bytes) -> int:
    """How many of the last bytes could be the start of the secret."""
    start = max(len(data) - len(secret), -1)
    while (start := data.find(secret[:1], start + 1)) >= 0:
        if secret.startswith(data[start:]):
            return len(data) - start
    return 0
