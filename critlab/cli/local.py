"""Commands that compute in this process, with no service."""

import contextlib
import functools
import inspect
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from critlab.cli.local_tasks import require_consent, task_folder
from critlab.cli.output import AsJson, save, show
from critlab.cli.results import Which
from critlab.cli.runs import connect
from critlab.cli.starter import new
from critlab.errors import CritlabError, InvalidInput
from critlab.settings import load_settings
from critlab.spec import FIELDS
from critlab.spec.algorithms import LoopSpec
from critlab.spec.kinds import AgentSpec, runs_code

app = typer.Typer()


def train(
    file: Annotated[
        Path | None, typer.Argument(help="A run spec, or a study with --method. Flags override it.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file for the best policy.")
    ] = None,
    as_json: AsJson = False,
    **flags: str | None,
) -> None:
    """Train one run in the foreground, where breakpoint() works."""
    import tempfile

    from critlab.cli import foreground
    from critlab.records import Assignment, Job
    from critlab.worker.process import thread_environment
    from critlab.worker.quotas import cores

    settings = load_settings()
    if output and not output.parent.is_dir():
        raise InvalidInput(f"{output.parent} is not a folder.", "Make it first.", field="--output")
    threads = settings.threads or min(cores(), 4)
    os.environ.update(thread_environment(threads))
    # With --json, what the user's code prints must stay out of the answer.
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        spec, code = foreground.read_spec(file, flags)
        runner: foreground.Runner
        if spec.kind == "command":
            from critlab.worker.runners.command import run_command

            if output:
                raise InvalidInput("A script gives no policy file.", field="--output")
            runner = functools.partial(run_command, folder=code.absolute())
            machine: dict[str, Any] = {
                "python": settings.find_python(),
                "device": spec.device,
                "environments": settings.environments_dir if settings.environments else None,
            }
        else:
            from critlab.agents import training
            from critlab.agents.machine import choose_device
            from critlab.worker.runners.agent import train_here

            runner, machine = training.train, {"device": choose_device(spec.device)}
            if runs_code(spec.model_dump()):
                runner = functools.partial(train_here, training.train)
        with tempfile.TemporaryDirectory() as folder:
            job = Job(
                runs=[Assignment(run="run", attempt=1, spec=spec.model_dump())],
                threads=threads,
                artifacts=folder if output else None,
                task_folder=None if flags["code"] else task_folder(spec, file),
                env_modules=settings.modules,
                **machine,
            )
            with contextlib.chdir(code):
                run = foreground.follow(runner, job, spec)
            if output and (best := run.pop("policies", {}).get("best")):
                save(output, Path(folder, "run", best["path"]).read_bytes())
    if run["error"]:
        raise CritlabError(run["error"])
    score = "" if run["last_return"] is None else f", with a return of {run['last_return']:,.1f}"
    ending = f"{run['status']} at step {run['step']:,}{score}"
    show(run, as_json, f"{spec.method} on {spec.env} {ending}.")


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
        for name, field in FIELDS.items()
    ]
    command.__signature__ = signature.replace(
        parameters=[*list(signature.parameters.values())[:-1], *flags]
    )
    return command


app.command()(new)
app.command()(_with_a_flag_per_field(train))


@app.command()
def evaluate(
    run: Annotated[str, typer.Argument(help="A run's id, or a policy file.")],
    which: Which = "best",
    video: Annotated[Path | None, typer.Option(help="Record an episode to this MP4.")] = None,
    code: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="Your code, if the policy or its task needs it."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play a policy's evaluation episodes again, here."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the trainer, so that sums keep their order
    from critlab.agents.envs.task import load_modules
    from critlab.agents.evaluation import Evaluator
    from critlab.cli.foreground import agent_class
    from critlab.policy import Policy, runnable
    from critlab.worker.recording import record

    modules = load_settings().modules
    is_file = os.path.isfile(run)
    policy = Policy.from_bytes(Path(run).read_bytes()) if is_file else connect().policy(run, which)
    spec = LoopSpec.stored(policy.info["spec"])
    require_consent(spec, code)
    load_modules(modules)
    with contextlib.chdir(code or "."), contextlib.closing(Evaluator(spec)) as evaluator:
        agent = spec.agent if isinstance(spec, AgentSpec) and policy.agent and code else None
        policy = runnable(policy, agent_class(agent) if agent else None)
        score = evaluator.evaluate(policy, spec.seed)
    policy.arrays.update(score.first_episode)
    found = {"return": score.episode_return, "length": score.length, "step": policy.info["step"]}
    found |= {"logged_return": policy.info["return"], "episodes": spec.eval_episodes}
    found |= score.measures
    text = "Return {return:,.2f} over {episodes} episodes ({logged_return:,.2f} at step {step:,})."
    show(found, as_json, text.format(**found))
    if video:
        save(video, record(policy.to_bytes(), modules, code and code.absolute()))
