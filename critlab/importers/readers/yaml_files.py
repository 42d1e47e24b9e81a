"""A run's settings in YAML, as Hydra, Lightning and many scripts save them beside the logs."""

import itertools
import json
from typing import IO

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from critlab.importers.log import Log, NotALog
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers.objects import flattened

_MOST = 100_000  # characters, and parts once aliases are written out; more than that is data


def read_settings(name: str, text: IO[str], mapping: AppliedMapping) -> Log:
    if len(whole := text.read(_MOST + 1)) > _MOST:
        raise NotALog(f"It has over {_MOST:,} characters, which is too long for settings.")
    try:
        document = YAML(typ="base", pure=True).load(whole)  # all text, whatever its tags
        is_endless = any(itertools.islice(json.JSONEncoder().iterencode(document), _MOST, None))
    except (YAMLError, RecursionError, TypeError, ValueError) as error:
        problem = getattr(error, "problem", None) or error
        raise NotALog(f"It is no YAML of settings: {problem}.") from None
    if is_endless or not isinstance(document, dict):
        raise NotALog("It is YAML, but no list of settings by name.")
    return Log(name, "settings", mapping, parameters=dict(flattened(document, ".")))
