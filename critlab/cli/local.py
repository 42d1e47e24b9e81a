"""Commands that compute in this process, with no service."""

import inspect
import os
import signal
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from critlab.cli.output import AsJson, save, show
from critlab.cli.results import Which
from critlab.cli.runs import connect
from critlab.errors import CritlabError, InvalidInput
from critlab.settings import load_settings
from critlab.spec import RunSpec
from critlab.spec.values import known_fields, parse

if TYPE_CHECKING:
    from critlab.records import Job, Record

app = typer.Typer()


def train(
    file: Annotated[Path | None, typer.Argument(help="A run spec. Flags override it.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file for the best policy.")
    ] = None,
    as_json: AsJson = False,
    **flags: str | None,
) -> None:
    """Train one run in the foreground."""
    import tempfile

    from critlab.records import Assignment, Job
    from critlab.worker.process import thread_environment
    from critlab.worker.resources import cores

    spec, settings = _spec(file, flags), load_settings()
    if output and not output.parent.is_dir():
        raise InvalidInput(f"{output.parent} is not a folder.", "Make it first.", field="--output")
    threads = settings.threads or min(cores(), 4)
    os.environ.update(thread_environment(threads))
    from critlab.agents.machine import choose_device

    with tempfile.TemporaryDirectory() as folder:
        job = Job(
            runs=[Assignment(run="run", attempt=1, spec=spec.model_dump())],
            device=choose_device(spec.device),
            threads=threads,
            artifacts=folder if output else None,
            env_modules=settings.modules,
        )
        run = _train(job, spec)
        if output and (best := run.pop("policies", {}).get("best")):
            save(output, Path(folder, "run", best["path"]).read_bytes())
    if run["error"]:
        raise CritlabError(run["error"])
    ending = f"{run['status']} at step {run['step']:,}, with a return of {run['last_return']:,.1f}"
    show(run, as_json, f"{spec.method} on {spec.env} {ending}.")


def _spec(file: Path | None, flags: dict[str, str | None]) -> RunSpec:
    from critlab.spec.files import parse_spec, read_flag, read_mapping

    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    if "env_kwargs" in given:
        given["env_kwargs"] = read_flag(given["env_kwargs"], "env_kwargs")
    stored = read_mapping(file) if file else {}
    if not given and stored and not isinstance(parse_spec(stored), RunSpec):
        raise InvalidInput(f"{file} is a study.", "Submit it with `critlab submit`.")
    return parse(RunSpec, known_fields(stored, RunSpec.model_fields) | given)


def _train(job: "Job", spec: RunSpec) -> dict[str, Any]:
    from rich.console import Console
    from rich.live import Live

    from critlab.agents.training import train
    from critlab.client.progress import bars

    metrics: dict[str, dict[str, list[float | None]]] = defaultdict(
        lambda: {"steps": [], "values": []}
    )
    run: dict[str, Any] = {"method": spec.method, "env": spec.env, "seed": spec.seed, "step": 0}
    run |= {"status": "running", "total_steps": spec.total_steps, "last_return": None}

    def take(record: "Record") -> None:
        match record.kind:
            case "started":
                run.update(
                    spec=spec.model_dump(), resolved=record.resolved, provenance=record.provenance
                )
            case "progress":
                for name, step, value in record.points:
                    metrics[name]["steps"].append(step)
                    metrics[name]["values"].append(value if value - value == 0 else None)
                    run["last_return"] = value if name == "eval/return" else run["last_return"]
                speed, left = record.steps_per_second, spec.total_steps - record.step
                run.update(step=record.step, seconds_left=left / speed if speed and left else None)
            case "saved":
                run["policies"] = record.policies
            case "notice":
                live.console.print(record.text, markup=False)
            case "ended":
                run.update(
                    status=record.outcome.replace("stopped", "cancelled"), error=record.error
                )
        live.update(bars([run]), refresh=True)

    stop: set[str] = set()
    signal.signal(signal.SIGINT, lambda *_: stop.add("run"))
    with Live(console=Console(stderr=True), auto_refresh=False) as live:
        train(job, take, stop)
    return run | {"metrics": metrics}


def _with_a_flag_per_field(command: Any) -> Any:
    """The flags stay text, so that RunSpec reads them as it reads any other spec."""
    signature = inspect.signature(command)
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(None, help=field.description, metavar="VALUE"),
            annotation=str | None,
        )
        for name, field in RunSpec.model_fields.items()
    ]
    command.__signature__ = signature.replace(
        parameters=[*list(signature.parameters.values())[:-1], *flags]
    )
    return command


app.command()(_with_a_flag_per_field(train))


@app.command()
def evaluate(
    run: Annotated[str, typer.Argument(help="A run's id, or a policy file.")],
    which: Which = "best",
    video: Annotated[Path | None, typer.Option(help="Record an episode to this MP4.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play a policy's evaluation episodes again, here."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the trainer, so that sums keep their order
    from critlab.agents.envs.task import load_modules
    from critlab.agents.evaluation import Evaluator
    from critlab.policy import load_policy
    from critlab.worker.recording import record

    modules = load_settings().modules
    policy = load_policy(run) if os.path.isfile(run) else connect().policy(run, which)
    spec = RunSpec.stored(policy.info["spec"])
    load_modules(modules)
    evaluator = Evaluator(spec)
    score = evaluator.evaluate(policy, spec.seed)
    evaluator.close()
    found = {"return": score.episode_return, "length": score.length, "step": policy.info["step"]}
    found |= {"logged_return": policy.info["return"], "episodes": spec.eval_episodes}
    text = "Return {return:,.2f} over {episodes} episodes ({logged_return:,.2f} at step {step:,})."
    show(found, as_json, text.format(**found))
    if video:
        save(video, record(policy.to_bytes(), modules))
