"""Specs as text: YAML, JSON or TOML. The light client has this too, so it loads no pydantic."""

from __future__ import annotations

import io
import json
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode

from critlab import limits
from critlab.errors import InvalidInput

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"{key!r} is given twice")
        result[key] = value
    return result


class _AsTyped(SafeConstructor):
    """What YAML would take for a number or a date, but nobody types as one, stays text."""

    def number(self, node: ScalarNode) -> Any:
        if _LOOKS_LIKE_AN_ID.fullmatch(node.value):
            return node.value
        return SafeConstructor.yaml_constructors[node.tag](self, node)


_LOOKS_LIKE_AN_ID = re.compile(r"0\d+|0\d*e\d+|(?=.{7})\d+e\d+")  # 0042, or the hash 67217e15
_AsTyped.add_constructor("tag:yaml.org,2002:int", _AsTyped.number)
_AsTyped.add_constructor("tag:yaml.org,2002:float", _AsTyped.number)
_AsTyped.add_constructor("tag:yaml.org,2002:timestamp", _AsTyped.construct_scalar)


def _yaml(text: str) -> Any:
    """YAML allows no tab in an indent. Where the file indents by one width only, a tab is that."""
    widths = {len(indent) for indent in re.findall(r"^( +)[^\s#]", text, re.MULTILINE)} or {2}
    if len(widths) == 1:
        indent = " " * widths.pop()
        text = re.sub(r"^\t+", lambda tabs: indent * len(tabs[0]), text, flags=re.MULTILINE)
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _AsTyped
    return reader.load(text)


def _json(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_without_repeated_keys)


_READERS: dict[str, Callable[[str], Any]] = {
    ".yaml": _yaml,
    ".yml": _yaml,
    ".json": _json,
    ".toml": tomllib.loads,
}


def _without_paste_marks(text: str) -> str:
    """Without what copying from a web page adds: a code fence, and no-break spaces."""
    fenced = re.fullmatch(r"(\s*)```\w*(\n.*)```\s*", text, re.DOTALL)
    return (fenced[1] + fenced[2] if fenced else text).replace("\u00a0", " ")


def read_mapping(path: Path) -> dict[str, Any]:
    _reader_of(path)
    try:
        size = path.stat().st_size
        limits.check(size, limits.SPEC_FILE_BYTES, "bytes in a spec", "Is this the right file?")
        return mapping_of(path, path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None


def mapping_of(path: Path, content: bytes) -> dict[str, Any]:
    reader = _reader_of(path)
    try:
        data = reader(
            _without_paste_marks(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read())
        )
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except (ValueError, YAMLError, RecursionError) as error:
        raise InvalidInput(f"{path} cannot be parsed: {error}") from None
    if not isinstance(data, dict) or not data:
        raise InvalidInput(f"{path} holds no fields.", "Write lines such as `algo: td3`.")
    return data


def _reader_of(path: Path) -> Callable[[str], Any]:
    if reader := _READERS.get(path.suffix.lower()):
        return reader
    raise InvalidInput(f"{path} is of no known kind.", "Name it .yaml, .json or .toml.")


def read_flag(text: str, field: str) -> Any:
    """A mapping that was typed on a command line, as JSON or YAML."""
    try:
        return _yaml(text)
    except (YAMLError, RecursionError):
        raise InvalidInput(
            "This cannot be parsed.", "Write '{name: value}'.", field=field
        ) from None


def listed(value: Any) -> Any:
    """A list; also from one value, or from text such as '400, 300' or '[400, 300]'.

    Brackets around one word, as in the tag [wip], are part of it.
    """
    if isinstance(value, str):
        enclosed = re.fullmatch(r"\[([^\[\]]*[,;][^\[\]]*|[\d\s.eE_+-]*)\]", value.strip())
        items = re.split("[,;]", enclosed[1] if enclosed else value)
        return [item.strip() for item in items if item.strip()]
    return [value] if isinstance(value, (int, float)) else value


def is_study(data: Mapping[str, Any]) -> bool:
    """Whether the mapping has a study's fields. Otherwise it is a run's."""
    keys = {str(key).strip().lower() for key in data}
    return "algo" not in keys and bool(keys & {"methods", "envs", "seeds", "base", "grid"})
