"""What a key looks like: detect-secrets' patterns, and ours for the services that it lacks.

Only its patterns are used, so no key is ever tried against a server. Its entropy rules are not,
since they take every commit and checksum for a key.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

_ENV_NAME = r"[A-Z0-9_]*(?:API_?KEY|ACCESS_KEY|SECRET(?:_KEY)?|TOKEN|PASSWORD)"
_NAME = r"(?:api|access|secret|private|auth)[_-]?key|secret|token|password|passwd"
_IS_GIVEN = r"""["'\]]{0,3}(?:\s{0,9}(?:[:=]|:\s?str\s?=)\s{0,9}|\s|,\s?(?=["']))"""
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_STAND_IN = re.compile(r"x{8}|\*{3}|\.{3}|^[$<{%]|^your|^\[secret\]", re.IGNORECASE)
_USUAL_PASSWORD = re.compile(r"(my|the|db)?[_-]?(p|pw|pwd|pass(w(or)?d)?|secret|token|tiger)", re.I)


class Rule(NamedTuple):
    kind: str  # with its article
    # One of these, in lower case, is near every match. Looking for them first is far quicker.
    hints: tuple[str, ...]
    patterns: Iterable[re.Pattern[str]]
    holds: Callable[[re.Match[str]], bool] = lambda _: True

    def is_key(self, found: re.Match[str]) -> bool:
        return not _STAND_IN.search(found.groupdict().get("key") or found[0]) and self.holds(found)


def _ours(pattern: str, flags: int = 0) -> list[re.Pattern[str]]:
    return [re.compile(pattern, flags | re.ASCII)]


def _stands_alone(found: re.Match[str]) -> bool:
    """A picture in a notebook holds every short run of letters by chance."""
    around = found.string[max(found.start() - 1, 0) : found.start()]
    around += found.string[found.end() : found.end() + 1]
    return not re.search("[A-Za-z0-9+]", around) and len(set(found[0])) > 4


def _is_a_password(found: re.Match[str]) -> bool:
    user, password = found[0][3:].partition(":")[0], found[1]
    is_made_up = _STAND_IN.search(password) or _USUAL_PASSWORD.fullmatch(password)
    return not is_made_up and password != user and not re.search(r"[{\"\\]", found[0])


def _is_no_picture_link(found: re.Match[str]) -> bool:
    """GitHub puts a token, which lasts for minutes, into the address of a README's picture."""
    return found[0].count(".") == 2 and not found.string.endswith("jwt=", 0, found.start())


def _is_random(found: re.Match[str]) -> bool:
    """Names and paths are made of short words, and a key has long runs of letters and digits."""
    runs = re.findall(r"[A-Za-z0-9]{12,}", found["key"])
    mixed = any(len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run)) > 2 for run in runs)
    return mixed or bool(re.fullmatch(_UUID, found["key"]))


def _has_letters_and_digits(found: re.Match[str]) -> bool:
    return bool(re.search("[A-Za-z]", found["key"]) and re.search(r"\d", found["key"]))


# In a command, a variable with such a name is a key whatever its value looks like.
VARIABLE = Rule(
    "a secret variable",
    ("key=", "secret=", "token=", "password="),
    _ours(rf"""\b{_ENV_NAME}=["']?(?P<key>[^\s"']{{4,}})"""),
    lambda found: not found["key"].isdigit(),
)


@functools.cache
def rules() -> list[Rule]:
    from critlab.code.scanner import PATTERNS

    aws_id, aws_secret = PATTERNS["aws"]
    return [
        Rule("a private key", ("private key", "putty-"), PATTERNS["private_key"]),
        Rule("a private key", ("private key",), _ours("BEGIN ENCRYPTED PRIVATE KE[Y]")),
        Rule("an AWS key", ("akia", "asia", "abia", "acca", "a3t"), [aws_id], _stands_alone),
        Rule("an AWS key", ("aws",), [aws_secret]),
        Rule(
            "an AWS key",
            ("secret_access_key",),
            _ours(rf"secret_access_key{_IS_GIVEN}[\"']?(?P<key>[A-Z0-9+/]{{40}})", re.I),
        ),
        Rule("an Azure key", ("accountkey=",), PATTERNS["azure_storage_key"]),
        Rule("a password", ("://",), PATTERNS["basic_auth"], _is_a_password),
        Rule("a Discord token", ("discord",), PATTERNS["discord"]),
        Rule("a Discord webhook", ("/webhooks/",), _ours(r"/api/webhooks/\d{17,}/[\w-]{60,}")),
        Rule(
            "a GitHub token",
            ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
            [*PATTERNS["github_token"], *_ours(r"github_pat_\w{60,}")],
        ),
        Rule("a GitLab token", ("t-", "oas-", "gr134"), PATTERNS["gitlab_token"]),
        Rule("a web token", (".eyj",), PATTERNS["jwt"], _is_no_picture_link),
        Rule("a Mailchimp key", ("-us",), PATTERNS["mailchimp"]),
        Rule("an npm token", ("_authtoken",), PATTERNS["npm"]),
        Rule("an OpenAI key", ("t3blbkfj",), PATTERNS["openai"]),
        Rule("a PyPI token", ("pypi-age",), PATTERNS["pypi_token"]),
        Rule("a SendGrid key", ("sg.",), PATTERNS["sendgrid"]),
        Rule("a Slack token", ("xox", "hooks.slack"), PATTERNS["slack"]),
        Rule("a Square key", ("sq0csp",), PATTERNS["square_oauth"]),
        Rule("a Stripe key", ("k_live_",), PATTERNS["stripe"]),
        Rule("a Telegram token", (":aa",), PATTERNS["telegram_token"]),
        Rule("a Twilio key", ("twilio",), PATTERNS["twilio"]),
        Rule("an API key", ("sk-",), _ours(r"\bsk-(?:ant|proj|or)-[\w-]{32,}")),
        Rule("a Google key", ("aiza",), _ours(r"AIza[\w-]{35}"), _stands_alone),
        Rule("a Hugging Face token", ("hf_",), _ours(r"\bhf_[A-Za-z0-9]{34,40}\b")),
        Rule(
            "a W&B key",
            ("wandb",),
            _ours(r"\bwandb_v1_\w{40,}")
            + _ours(r"wandb.{0,30}(?:key|login)\W[\s\S]{0,40}?(?P<key>\b[0-9a-f]{40}\b)", re.I),
        ),
        Rule(
            "a key",
            ("key", "secret", "token", "passw", "bearer "),
            _ours(
                rf"(?:{_NAME}|bearer){_IS_GIVEN}[\"']?(?P<key>[\w+/-]{{16,}}=*)(?![\w(\[])", re.I
            ),
            _is_random,
        ),
        Rule(
            "a password",
            ("passw",),
            _ours(r"""passw(?:or)?d["'\]]{0,3}\s?[:=]\s?["'](?P<key>[^\s"']{8,})["']""", re.I),
            _has_letters_and_digits,
        ),
    ]
