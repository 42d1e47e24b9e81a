"""The spec that a file holds."""

from collections.abc import Mapping
from typing import Any

from critlab.spec.run import RunSpec
from critlab.spec.study import StudySpec
from critlab.spec.values import parse
from critlab.spec_text import is_study


def parse_spec(data: Mapping[str, Any]) -> RunSpec | StudySpec:
    return parse(StudySpec, data) if is_study(data) else parse(RunSpec, data)
