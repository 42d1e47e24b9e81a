"""The classes in a snapshot, and which derive from `critlab.reference`, without running any."""

import ast
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

_REFERENCE = {f"critlab.reference.{name}": name.lower() for name in ("DDPG", "TD3", "SAC", "PPO")}
_DEPTH = 50  # of imports and bases; it also ends cycles

Dotted = tuple[str, ...]  # a.b.c; a relative import starts with one "" for each of its dots


class _Class(NamedTuple):
    algo: str | None


@dataclass
class _Module:
    """What its top level binds."""

    classes: dict[str, list[Dotted]] = field(default_factory=dict)  # with their bases
    imports: dict[str, Dotted] = field(default_factory=dict)
    aliases: dict[str, Dotted] = field(default_factory=dict)
    stars: list[Dotted] = field(default_factory=list)


def find_classes(
    sources: Mapping[str, bytes],
) -> tuple[dict[str, dict[str, str | None]], dict[str, str]]:
    """Each file's classes with their reference algorithms, and why some files cannot be parsed."""
    modules, unreadable = {}, {}
    for path, source in sources.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                modules[path] = _bindings(ast.parse(source))
        except SyntaxError as error:
            unreadable[path] = f"{error.msg} (line {error.lineno})"
        except (ValueError, RecursionError, MemoryError) as error:
            unreadable[path] = str(error) or "it is nested too deeply"
    resolver = _Resolver(modules)
    classes = {
        path: {
            name: found.algo
            for name in (*module.classes, *module.imports, *module.aliases)
            if (found := resolver.name(path, (name,), 0))
        }
        for path, module in modules.items()
    }
    return {path: found for path, found in classes.items() if found}, unreadable


def _bindings(tree: ast.Module) -> _Module:
    module = _Module()
    for node in _top_level(tree):
        match node:
            case ast.ClassDef():
                module.classes[node.name] = [_dotted(base) for base in node.bases]
            case ast.Import():
                for alias in node.names:
                    parts = tuple(alias.name.split("."))
                    module.imports[alias.asname or parts[0]] = parts if alias.asname else parts[:1]
            case ast.ImportFrom():
                source = ("",) * node.level + tuple(node.module.split(".") if node.module else ())
                for alias in node.names:
                    if alias.name == "*":
                        module.stars.append(source)
                    else:  # of a `try` and its fallback, the first
                        module.imports.setdefault(alias.asname or alias.name, (*source, alias.name))
            case ast.Assign(targets=[ast.Name(id=name)]) if value := _dotted(node.value):
                module.aliases[name] = value
    return module


def _top_level(parent: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(parent):
        yield node
        if isinstance(node, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _top_level(node)


def _dotted(node: ast.expr) -> Dotted:
    match node:
        case ast.Name():
            return (node.id,)
        case ast.Attribute() if start := _dotted(node.value):
            return (*start, node.attr)
    return ()


class _Resolver:
    def __init__(self, modules: Mapping[str, _Module]) -> None:
        self._modules = modules
        self._known: dict[tuple[str, Dotted], _Class | None] = {}

    def name(self, path: str, name: Dotted, depth: int) -> _Class | None:
        """The class that a name means in this file, if it is the snapshot's or the reference's."""
        if not name or depth > _DEPTH:
            return None
        if (path, name) not in self._known:
            self._known[path, name] = None
            self._known[path, name] = self._look_up(path, name, depth + 1)
        return self._known[path, name]

    def _look_up(self, path: str, name: Dotted, depth: int) -> _Class | None:
        module, (first, *rest) = self._modules[path], name
        if first in module.classes and not rest:
            bases = (
                # In `class TD3(TD3)`, the base is what the name meant before.
                self._bound_elsewhere(path, base, depth)
                if base == name
                else self.name(path, base, depth)
                for base in module.classes[first]
            )
            return _Class(next((base.algo for base in bases if base and base.algo), None))
        return self._bound_elsewhere(path, name, depth)

    def _bound_elsewhere(self, path: str, name: Dotted, depth: int) -> _Class | None:
        module, (first, *rest) = self._modules[path], name
        if first in module.imports:
            return self._imported(path, (*module.imports[first], *rest), depth)
        if first in module.aliases:
            return self.name(path, (*module.aliases[first], *rest), depth)
        starred = (self._imported(path, (*star, *name), depth) for star in module.stars)
        return next(filter(None, starred), None)

    def _imported(self, path: str, name: Dotted, depth: int) -> _Class | None:
        if algo := _REFERENCE.get(".".join(name)):
            return _Class(algo)
        dots, folders = name.count(""), list(PurePosixPath(path).parents)
        name = name[dots:]
        for folder in folders[dots - 1 : dots] if dots else folders:
            for split in range(len(name) - 1, -1 if dots else 0, -1):
                stem = folder.joinpath(*name[:split])
                for file in (str(stem / "__init__.py"), f"{stem}.py"):
                    if file in self._modules:
                        return self.name(file, name[split:], depth)
        return None
