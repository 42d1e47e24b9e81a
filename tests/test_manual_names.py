"""Every command, flag, route, Python name, setting and field that the manual shows exists."""

import functools
import pkgutil
import re

import pytest
from typer.main import get_command

from critlab import Client, StudySpec
from critlab.cli import app
from critlab.settings import Settings
from critlab.spec import FIELDS
from tests.helpers import get
from tests.servers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)
SOURCES = ("agents", "api", "benchmarks", "critlab", "examples", "web", "worker")
METHOD = "GET|POST|PUT|PATCH|DELETE"
# The manual also shows names that are not critlab's: other programs', files' and examples'.
NOT_OURS = {"--requeue", "critlab.db", "critlab.example.org", "critlab.token"}


class Manual:
    """The code in some Markdown: the spans in its text, and its fenced blocks."""

    def __init__(self, text):
        self._blocks = FENCE.findall(text)
        spans = re.findall(r"`([^`]+)`", FENCE.sub("", text))
        self.spans = [" ".join(span.split()) for span in spans]
        self.lines = "\n".join(self.blocks("sh")).replace("\\\n", " ").splitlines()
        self.code = "\n".join([*self.spans, *(block for _, block in self._blocks)])

    def blocks(self, language):
        return [block for each, block in self._blocks if each == language]


def flags_of(command):
    return {"--help"}.union(*([*each.opts, *each.secondary_opts] for each in command.params))


def with_subcommands(command):
    yield command
    for each in getattr(command, "commands", {}).values():
        yield from with_subcommands(each)


def commands(manual, _):
    root = get_command(app)
    for line in [*manual.spans, *manual.lines]:
        for typed in re.findall(r"(?:^|[ (/])critlab ([^#|;&)]+)", line.partition(" #")[0]):
            command, words = root, typed.partition(" -- ")[0].split()
            while command and hasattr(command, "commands") and words and words[0][0].islower():
                command = command.commands.get(words.pop(0))
            flags = re.findall(r"(?:^|[ \[])(--?[a-z][\w-]*)", " ".join(words))
            yield f"critlab {typed}", command is not None and set(flags) <= flags_of(command)


def flags(manual, _):
    """A flag by itself may be another program's, if critlab passes it on or runs that program."""
    known = set().union(*map(flags_of, with_subcommands(get_command(app))))
    for span in manual.spans:
        if flag := re.match(r"--[a-z][\w-]*", span):
            yield span, flag[0] in known or flag[0] in words_of_source()


def routes(manual, document):
    """Also the parameters after `?`, and the fields of a body in braces."""
    for method, path, query, body in re.findall(
        rf"\b({METHOD}) (/[^\s?]*)(\?\S*)?(?: \{{([^}}\n]*)\}})?", manual.code
    ):
        names = {*re.findall(r"[?&](\w+)", query), *re.findall(r"(?:^|, )\"?(\w+)", body)}
        taken = [
            inputs_of(operations[method.lower()], document)
            for template, operations in document["paths"].items()
            if method.lower() in operations and fits(path, template)
        ]
        yield f"{method} {path}{query} {body}", any(names <= each for each in taken)


def fits(path, template):
    pattern = re.sub(r"\{\w+\}", "[^/]+", template.removeprefix("/api/v1"))
    return re.fullmatch(pattern, path.removeprefix("/api/v1"))


def inputs_of(operation, document):
    names = {each["name"] for each in operation.get("parameters", ())}
    for shape in re.findall(r"#/components/schemas/([\w-]+)", str(operation.get("requestBody"))):
        names |= document["components"]["schemas"][shape].get("properties", {}).keys()
    return names


def python_names(manual, _):
    dotted = set(re.findall(r"(?<![\w./@-])critlab(?:\.\w+)+", manual.code))
    for block in manual.blocks("python"):
        for module, names in re.findall(r"from (critlab\S*) import (.+)", block):
            dotted |= {f"{module}.{name.split()[0]}" for name in names.split(",")}
    for name in dotted:
        yield name, resolves(name)
    for name in set(re.findall(r"(?<![\w./])client\.(\w+)", manual.code)):
        yield f"client.{name}", hasattr(Client, name)


def resolves(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def variables(manual, _):
    """Those that are not settings are read by a script's logger, or by Compose."""
    known = {f"CRITLAB_{name.upper()}" for name in Settings.model_fields} | words_of_source()
    for name in set(re.findall(r"CRITLAB_[A-Z_]*[A-Z]", manual.code)):
        yield name, name in known


def fields(manual, _):
    """The keys of each example spec, and each span that is one name with an underscore."""
    known = {*FIELDS, *StudySpec.model_fields}
    for block in manual.blocks("yaml"):
        for key in re.findall(r"^(\w+):", block, re.M):
            yield key, key in known
    for span in manual.spans:
        if name := re.fullmatch(r"([a-z]\w*_\w+)(: .*|\(.*\))?", span):
            yield span, name[1] in words_of_source()


@functools.cache
def words_of_source():
    files = [path for folder in SOURCES for path in (ROOT / folder).rglob("*.py")]
    text = "\n".join(path.read_text() for path in [*files, ROOT / "docker-compose.yml"])
    return {*re.findall(r"\w+", text), *re.findall(r"--[\w-]+", text)}


# Each kind, with a mention that is right and one that is wrong.
KINDS = {
    commands: ("`critlab token add NAME --run-code`", "`critlab token list --run-code`"),
    flags: ("`--preview`", "`--previews`"),
    routes: ("`POST /studies/{id}/extend {total_steps}`", "`POST /studies/{id}/extend {steps}`"),
    python_names: ("`critlab.reference.TD3`", "`critlab.reference.TD4`"),
    variables: ("`CRITLAB_TOKEN`", "`CRITLAB_TOKENS`"),
    fields: ("`total_steps`", "`total_strides: 5`"),
}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_what_the_manual_names_exists(kind, api):
    document = get(api, "openapi.json")
    right, wrong = ([found for _, found in kind(Manual(each), document)] for each in KINDS[kind])
    assert (right, wrong) == ([True], [False])
    shown = [
        (page.name, name, found)
        for page in PAGES
        if (kind, page.name) != (fields, "import.md")  # its names are those in other tools' logs
        for name, found in kind(Manual(page.read_text()), document)
        if name not in NOT_OURS
    ]
    assert len(shown) > 10
    missing = [f"{page}: {name}" for page, name, found in shown if not found]
    assert not missing, "\n".join(missing)
