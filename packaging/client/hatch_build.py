"""Writes the scanner's patterns into the wheel, so that the light client need not install it."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MODULE = "critlab/code/scanner.py"
HEAD = '''"""The patterns of detect-secrets: Copyright Yelp Inc., under the Apache License 2.0."""

import re

'''


class WritePatterns(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        patterns = runpy.run_path(str(Path(self.root, "../..", MODULE)))["PATTERNS"]
        plain = {name: [(x.pattern, x.flags) for x in each] for name, each in patterns.items()}
        compiled = "{name: [re.compile(*x) for x in each] for name, each in _PLAIN.items()}"
        self._folder = tempfile.TemporaryDirectory()
        written = Path(self._folder.name, "scanner.py")
        written.write_text(f"{HEAD}_PLAIN = {plain!a}\nPATTERNS = {compiled}\n")
        build_data["force_include"][str(written)] = MODULE

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
