"""The libraries that read other tools' formats, which are not installed with critlab."""

from critlab.errors import InvalidInput


def missing_extra(what: str, extra: str) -> InvalidInput:
    fix = f"Run `pip install 'critlab[{extra}]'` where the service runs."
    return InvalidInput(f"It is {what}, which needs critlab's `{extra}` extra.", fix)
