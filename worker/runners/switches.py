"""Options of a script that take no value, and so refuse `--option=True`."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

_SETTING = re.compile(r"(--[\w-]+)=(True|False)")


def with_switches(words: list[str], folder: Path) -> list[str]:
    """Where the script's own argparse declares a switch, it is given or left out instead."""
    script = next((folder / word for word in words if word.endswith(".py")), None)
    if not (script and any(map(_SETTING.fullmatch, words))):
        return words
    when_false = dict(_switches(script))
    result: list[str] = []
    for word in words:
        if (found := _SETTING.fullmatch(word)) and found[1] in when_false:
            result += [found[1]] if found[2] == "True" else when_false[found[1]]
        else:
            result.append(word)
    return result


def _switches(script: Path) -> Iterator[tuple[str, list[str]]]:
    """Each, with the words that turn it off."""
    try:
        calls = [
            each for each in ast.walk(ast.parse(script.read_bytes())) if isinstance(each, ast.Call)
        ]
    except (OSError, SyntaxError, ValueError):
        return  # it is for another Python, or will say itself what is wrong
    for call in calls:
        action = next(
            (ast.unparse(each.value) for each in call.keywords if each.arg == "action"), ""
        )
        for name in (str(each.value) for each in call.args if isinstance(each, ast.Constant)):
            if action in ("'store_true'", "'store_false'"):
                yield name, []
            elif action.endswith("BooleanOptionalAction"):
                yield name, [f"--no-{name.removeprefix('--')}"]
