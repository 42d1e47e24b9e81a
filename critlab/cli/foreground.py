"""One run in this process, for `critlab train`: its spec, and what it shows as it goes."""

import contextlib
import signal
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from critlab.cli.local_tasks import on_task
from critlab.client.progress import bars, display
from critlab.errors import CritlabError, InvalidInput, suggestion
from critlab.records import Emit, Job, Record
from critlab.spec import FIELDS, RunSpec, StudySpec
from critlab.spec.expansion import FindAlgo, overlaid, with_algo
from critlab.spec.files import parse_spec
from critlab.spec.kinds import AgentSpec, runs_code
from critlab.spec.run import ParseContext
from critlab.spec.values import known_fields, parse
from critlab.spec_text import read_flag, read_mapping

Runner = Callable[[Job, Emit, set[str]], None]


def read_spec(file: Path | None, flags: Mapping[str, str | None]) -> tuple[RunSpec, Path]:
    """The spec, and the folder of its code. Flags override the file, and pick a study's run."""
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    for name in given.keys() & {"env_kwargs", "config"}:
        given[name] = read_flag(given[name], name)
    written: dict[str, Any] = {}
    if file:
        written = read_mapping(file)
        if {"methods", "envs"} & {str(key).strip().lower() for key in written}:
            study = parse_spec(written)
            assert isinstance(study, StudySpec)
            written = _run_of(
                on_task(study, given.pop("env", None)), file, given.pop("method", None)
            )
    written = known_fields(written, FIELDS)
    if "env" in given:
        written.pop("task", None)
    beside = (file.parent if file else Path()) / str(written.pop("code", ""))
    folder = Path(given.pop("code", beside))
    fields = overlaid(written, given)
    if not fields.keys() & {"agent", "command"}:
        spec = parse(RunSpec, fields)
        return spec, folder if runs_code(spec.model_dump()) else Path()
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder.", "Give the code's folder.", field="code")
    if "agent" in fields:  # first as unread, so that a slip in the spec is found before the import
        fields = with_algo(fields, _algo_in(folder, parse(AgentSpec, fields).agent))
    return parse(RunSpec, fields, ParseContext(code_is_read=True)), folder


def _run_of(study: StudySpec, file: Path, label: str | None) -> dict[str, Any]:
    """The method's first run: on the first task and seed, and at the grid's first point."""
    firsts = {spec.method: spec for spec in reversed(study.runs())}
    choices = f"Its methods are {', '.join(sorted(firsts))}."
    if label is None:
        fix = f"Submit it with `critlab submit`, or train one of its runs with --method. {choices}"
        raise InvalidInput(f"{file} is a study.", fix)
    by_lowercase = {name.lower(): spec for name, spec in firsts.items()}
    if label.strip().lower() not in by_lowercase:
        cause = f"{file} has no method {label!r:.60}."
        raise InvalidInput(cause, suggestion(label, firsts, choices), field="--method")
    return by_lowercase[label.strip().lower()].model_dump()


def _algo_in(folder: Path, agent: str) -> FindAlgo:
    from critlab.agents.own.loading import algo_of

    with contextlib.chdir(folder):
        algo = algo_of(agent_class(agent))
    return lambda _: algo


def agent_class(agent: str) -> type:
    """From the working directory, with a failure explained as a worker would explain it."""
    from critlab.agents.failures import explain_failure
    from critlab.agents.own.loading import load_class

    try:
        return load_class(agent, Path.cwd())
    except (Exception, SystemExit) as error:
        raise CritlabError(explain_failure(error, own_code=True)[1]) from None


def follow(runner: Runner, job: Job, spec: RunSpec) -> dict[str, Any]:
    """Train, and return the run. Ctrl-C asks it to stop, and a second one insists."""
    metrics: dict[str, dict[str, list[float | None]]] = defaultdict(
        lambda: {"steps": [], "values": []}
    )
    run: dict[str, Any] = {"method": spec.method, "env": spec.env, "seed": spec.seed, "step": 0}
    run |= {"status": "running", "total_steps": spec.total_steps, "last_return": None}
    console = Console(stderr=True)
    # A bar that redraws itself would garble the user's own output, and a debugger's prompt.
    own_code = runs_code(spec.model_dump())

    def take(record: Record) -> None:
        match record.kind:
            case "started":
                run.update(
                    spec=spec.model_dump(), resolved=record.resolved, provenance=record.provenance
                )
            case "progress":
                for name, step, value in record.points:
                    metrics[name]["steps"].append(step)
                    metrics[name]["values"].append(value if value - value == 0 else None)
                    if name == "eval/return":
                        run["last_return"] = value
                        if not live:
                            console.out(f"step {step:,}: return {value:,.1f}", highlight=False)
                speed, left = record.steps_per_second, spec.total_steps - record.step
                run.update(step=record.step, seconds_left=left / speed if speed and left else None)
            case "saved":
                run["policies"] = record.policies
            case "notice":
                console.print(record.text, markup=False)
            case "ended":
                status = {"succeeded": "succeeded", "stopped": "cancelled"}
                run.update(status=status.get(record.outcome, "failed"), error=record.error)
        if live:
            live.update(bars([run]), refresh=True)

    stop: set[str] = set()

    def ask_to_stop(*_: object) -> None:
        stop.add(job.runs[0].run)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, ask_to_stop)
    with contextlib.nullcontext() if own_code else display(auto_refresh=False) as live:
        runner(job, take, stop)
    return run | {"metrics": metrics}
