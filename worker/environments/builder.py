"""Builds one environment with uv, which obeys the worker's own UV_* variables."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import distributions, requires, version
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from critlab.errors import CritlabError
from critlab.records import Pins
from critlab.worker.environments.requests import Request, Source
from critlab.worker.masking import masked
from critlab.worker.output import Output
from critlab.worker.runners.environment import without_secrets

TICK_SECONDS = 0.2
_WORDS_CHARACTERS = 4000
_FAILURE = re.compile(r"^\s*(error:|×)", re.MULTILINE)  # where uv stops reporting its progress
_DESCRIBE = (
    "import json, platform, sys; print(json.dumps([platform.python_version(), "
    "[each for each in sys.path if each.endswith('-packages')]]))"
)

Report = Callable[[str], None]  # is told what is going on, often, and may raise to end the build


class BuildFailed(CritlabError):
    pass


class Interpreter(NamedTuple):
    version: str
    package_folders: list[str]


@functools.cache
def described(python: str) -> Interpreter:
    done = subprocess.run([python, "-E", "-c", _DESCRIBE], capture_output=True, text=True, cwd="/")
    if done.returncode:
        raise BuildFailed(f"Python does not start.\n{done.stderr[-_WORDS_CHARACTERS:]}")
    return Interpreter(*json.loads(done.stdout.splitlines()[-1]))


class Builder:
    def __init__(self, request: Request, target: Path, report: Report) -> None:
        self._request, self._target, self._report = request, target, report
        self._python = str(target / "bin" / "python")
        self._folder = request.sources[0].folder if request.sources else target.parent
        self._variables = without_secrets(os.environ) | {"NO_COLOR": "1", "UV_NO_PROGRESS": "1"}

    def build(self, pins: Pins | None) -> Pins:
        """With `pins`, whatever it installs has the version that they give."""
        python = self._wanted_python(pins)
        name = "the worker's Python" if python == self._request.base else f"Python {python}"
        self._uv(f"Finding {name}", "venv", "-q", "--no-project", "--python", python, self._target)
        if self._request.sources:
            with self._seeing_the_base():
                self._install(pins.packages if pins else [])
        packages = self._freeze()
        if moved := [
            each for each in (pins.packages if pins else []) if _has_moved(each, packages)
        ]:
            self._pip("--no-deps", *moved)
            packages = self._freeze()
        built = Pins(python=described(self._python).version, packages=packages)
        if self._request.is_overlay:
            folders = described(self._request.base).package_folders
            lines = [f"import site; site.addsitedir({each!r})\n" for each in folders]
            (self._packages_folder() / "zz-critlab-base.pth").write_text("".join(lines))
        return built

    def _wanted_python(self, pins: Pins | None) -> str:
        request = self._request
        if request.is_overlay or request.version:
            return request.version or request.base
        own = described(request.base).version
        if pins:
            minor = pins.python.rpartition(".")[0]
            return request.base if own.startswith(f"{minor}.") else minor
        for allowed in filter(None, (each.pythons() for each in request.sources)):
            with contextlib.suppress(InvalidSpecifier):
                if own not in SpecifierSet(allowed):
                    return allowed
        return request.base

    def _install(self, pinned: Sequence[str]) -> None:
        constraints = [each for each in pinned if "==" in each and " @ " not in each]
        if self._request.is_overlay and self._request.base == sys.executable:
            constraints += _needs_of_the_trainer()
        arguments = [word for each in self._request.sources for word in self._arguments(each)]
        if constraints:
            (file := self._target / "constraints.txt").write_text("\n".join(constraints))
            arguments += ["--constraints", str(file)]
        if arguments:
            self._pip(*arguments)

    def _arguments(self, source: Source) -> Sequence[str]:
        if not (file := source.file):
            return source.requirements
        if file.name == "uv.lock":  # which names PyPI's own files, and so would pass by a mirror
            lock, file = file, self._target / "locked.txt"
            flags = ["-q", "--frozen", "--no-dev", "--no-hashes", "--no-emit-project"]
            flags += ["--python", self._python, "--project", str(lock.parent)]
            self._uv("Reading uv.lock", "export", *flags, "--output-file", file)
        return ["--requirements", os.path.relpath(file, self._folder)]

    def _pip(self, *arguments: str) -> None:
        """Nothing is editable, since the snapshot's folder goes with its attempt."""
        flags = ["--python", self._python, "--no-editable"]
        self._uv("Installing its packages", "pip", "install", *flags, *arguments)

    def _freeze(self) -> list[str]:
        command = [find_uv_bin(), "pip", "freeze", "-q", "--python", self._python]
        done = subprocess.run(command, capture_output=True, text=True, env=self._variables)
        if done.returncode:
            raise BuildFailed(masked(done.stderr[-_WORDS_CHARACTERS:]))
        return sorted(self._without_paths(done.stdout).splitlines())

    @contextlib.contextmanager
    def _seeing_the_base(self) -> Iterator[None]:
        """uv sees nothing beyond an environment, so the base's packages are listed in it first."""
        listed: dict[str, Path] = {}
        if self._request.is_overlay:
            for each in distributions(path=described(self._request.base).package_folders):
                name = canonicalize_name(each.metadata["Name"] or "").replace("-", "_")
                if name and name not in listed and (text := each.read_text("METADATA")):
                    folder = self._packages_folder() / f"{name}-{each.version}.dist-info"
                    folder.mkdir()
                    files = {"METADATA": text, "STAND_IN": "", "RECORD": ""}
                    files["RECORD"] = "".join(f"{folder.name}/{file},,\n" for file in files)
                    for file, content in files.items():
                        (folder / file).write_text(content, "utf-8")
                    listed[name] = folder
        yield
        for folder in listed.values():
            if (folder / "STAND_IN").exists():
                shutil.rmtree(folder)

    def _packages_folder(self) -> Path:
        return next(self._target.glob("lib/*/site-packages"))

    def _uv(self, doing: str, *arguments: object) -> None:
        """Its progress goes to the run's output, and its reason for failing only into the error."""
        process = subprocess.Popen(
            [find_uv_bin(), *map(str, arguments)],
            cwd=self._folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert process.stdout
        output, unshown, status = Output(process.stdout), "", None
        try:
            while status is None:
                self._report(f"Building its environment. {doing}…")
                with contextlib.suppress(subprocess.TimeoutExpired):
                    status = process.wait(TICK_SECONDS)
                    output.finish()
                unshown = self._show_progress(unshown + output.take())
        finally:
            process.kill()
            process.wait()
        if status:
            raise BuildFailed(self._without_paths(unshown).strip()[-_WORDS_CHARACTERS:])

    def _show_progress(self, text: str) -> str:
        """Gives the rest: a line that is not whole, or all from a failure on."""
        failure = _FAILURE.search(text)
        end = failure.start() if failure else text.rfind("\n") + 1
        lines = self._without_paths(text[:end]).splitlines(keepends=True)
        print(*(each for each in lines if not each.startswith("Using Python")), sep="", end="")
        return text[end:]

    def _without_paths(self, text: str) -> str:
        for folder in (each.folder for each in self._request.sources):
            text = text.replace(folder.as_uri(), ".").replace(str(folder), ".")
        return masked(text)


def _has_moved(pinned: str, installed: Sequence[str]) -> bool:
    """A branch of a repository may have gone on since. No constraint can hold that back."""
    name, _, url = pinned.partition(" @ ")
    is_installed = any(each.startswith(f"{name} @ ") for each in installed)
    return url.startswith("git+") and is_installed and pinned not in installed


def _needs_of_the_trainer() -> list[str]:
    """critlab's own ranges, and the very build of PyTorch that suits this worker."""
    needs = [Requirement(each) for each in requires("critlab") or ()]
    ranges = [f"{each.name}{each.specifier}" for each in needs if not each.marker]
    return [*ranges, f"torch=={version('torch')}"]
