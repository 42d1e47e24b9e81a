"""Runs a user's `command`, and turns what it does into records."""

import math
import platform
import shlex
import tempfile
import time
from functools import partial
from pathlib import Path

from critlab.errors import InvalidInput, Unavailable
from critlab.records import CHECKPOINT_FOLDER, Emit, Job, Started
from critlab.series import TRAIN_RETURN
from critlab.spec import commands
from critlab.spec.kinds import CommandSpec
from critlab.worker.output import KEPT_BYTES
from critlab.worker.runners.checkpoint_dir import CheckpointDir
from critlab.worker.runners.logs import Logs
from critlab.worker.runners.outputs import STOPPED, Ending, Outputs
from critlab.worker.runners.pythons import Pythons, with_pythons
from critlab.worker.runners.reporter import Reporter
from critlab.worker.runners.script import GRACE_SECONDS, Script
from critlab.worker.runners.switches import with_switches
from critlab.worker.runners.workspace import Workspace

TICK_SECONDS = 0.25
SCORE_SECONDS = 60  # after which a command that has no score says so
ADVICE_SECONDS = 5  # between two looks at what it has in place of one


def run_command(job: Job, emit: Emit, stop: set[str], folder: Path) -> None:
    """In the foreground: in `folder` itself, on this terminal, and keeping no file."""
    with tempfile.TemporaryDirectory(prefix="critlab-") as root:
        workspace = Workspace(Path(root).resolve(), folder.resolve())
        reporter = Reporter(job, emit, stop)
        with_pythons(
            job, reporter, workspace.folder, partial(run_in_workspace, job, reporter, workspace)
        )


def run_in_workspace(job: Job, reporter: Reporter, workspace: Workspace, pythons: Pythons) -> None:
    CommandRun(
        job.model_copy(update={"python": pythons.method}), reporter, workspace, pythons
    ).run()


class CommandRun:
    """One process of a command, which trains one run or, with `{seeds}`, several."""

    def __init__(
        self, job: Job, reporter: Reporter, workspace: Workspace, pythons: Pythons
    ) -> None:
        self._job, self._reporter, self._workspace = job, reporter, workspace
        self._provenance = pythons.provenance
        self._spec = CommandSpec.stored(job.runs[0].spec)
        self._variables = workspace.prepare(job, pythons.task)
        is_kept = job.workspace and job.artifacts
        self._outputs = Outputs(job.store(), workspace, reporter) if is_kept else None
        # Within the folder, so that logs which the command writes there are found.
        within = workspace.folder if job.workspace else workspace.root
        self._checkpoint_path = within / CHECKPOINT_FOLDER
        self._checkpoints = self._restore()
        self._resumed_at = self._checkpoints.step if self._checkpoints else None
        if self._outputs:
            self._outputs.resumed = self._resumed_at is not None
        self._logs = Logs(workspace, reporter, self._resumed_at)
        self._advice: dict[str, str] = {}
        self._next_advice = time.monotonic() + SCORE_SECONDS
        self._save_problem = ""

    def run(self) -> None:
        reporter, printed = self._reporter, self._logs.printed
        words, listener = self._words(str(self._checkpoint_path)), printed.patterns and printed.feed
        try:
            script = Script(
                words, self._job, self._workspace.folder, self._variables, listener or None
            )
        except InvalidInput as error:
            return reporter.end("lost", str(error))
        try:
            self._announce()
            interruption = self._follow(script)
            if interruption and not script.terminate():
                reporter.notify(
                    f"The command was killed, {GRACE_SECONDS} s after it was told to end."
                )
        finally:
            status = script.kill()
        if script.printed_bytes > KEPT_BYTES:
            reporter.notify(
                f"It printed {script.printed_bytes:,} bytes. Only the end of that is kept."
            )
        ending = interruption or (script.failure(status) if status else None)
        self._logs.report(everything=True, succeeded=not ending)
        for run, text in self._advice.items():
            reporter.withdraw(text, run)
        if not ending and (fault := script.disk_fault()):
            ending = (
                "lost",
                f"{fault} on the worker, so its last points and files may be cut short.",
            )
        if self._outputs:
            patience = 0 if ending else self._job.stall_seconds or math.inf
            unstored = self._outputs.insist(partial(self._store_last, status < 0), patience)
            ending = ending or unstored
        if ending:
            return reporter.end(*ending)
        for run in list(reporter.runs):
            self._end_well(run, script)
        return None

    def _words(self, checkpoint_dir: str) -> list[str]:
        seeds = [each.spec["seed"] for each in self._job.runs]
        return with_switches(
            commands.fill(self._spec, checkpoint_dir, seeds), self._workspace.folder
        )

    def _restore(self) -> CheckpointDir | None:
        job, reporter = self._job, self._reporter
        had_begun = any(each.step for each in job.runs)
        if "checkpoint_dir" not in commands.placeholders(job.runs[0].spec["command"]):
            if had_begun:
                reporter.notify(
                    "The command starts again from step 0. To resume, it must keep its state in "
                    "{checkpoint_dir}."
                )
            return None
        self._checkpoint_path.mkdir(exist_ok=True)
        if not self._outputs:
            return None
        folder = CheckpointDir(self._checkpoint_path, job.store(), reporter, job.checkpoint_seconds)
        folder.restore()
        if had_begun and folder.step is None:
            reporter.notify("The command starts again from step 0: {checkpoint_dir} is empty.")
        return folder

    def _announce(self) -> None:
        job = self._job
        provenance = {"host": platform.node(), "device": job.device, "threads": job.threads}
        for run in self._reporter.runs:
            started = Started(
                run=run,
                step=self._resumed_at,
                resolved={"command": shlex.join(self._words(CHECKPOINT_FOLDER))},
                provenance=provenance | {"versions": {}} | self._provenance,
            )
            self._reporter.emit(started)

    def _follow(self, script: Script) -> Ending | None:
        """Until the command ends, or there is a reason to end it."""
        stall, alive_at, printed = self._job.stall_seconds, time.monotonic(), 0
        while script.wait(TICK_SECONDS) is None:
            if self._reporter.all_told_to_stop:
                return STOPPED
            if self._logs.report(everything=False) or script.printed_bytes > printed:
                alive_at, printed = time.monotonic(), script.printed_bytes
            for run in self._reporter.told_to_stop[: len(self._reporter.runs) - 1]:
                self._let_go(run)
            if self._checkpoints and self._checkpoints.is_due():
                self._save()
            if self._outputs:
                self._outputs.store_rested()
            self._advise(script)
            if stall and time.monotonic() - alive_at > stall:
                if not script.has_computed():
                    return "failed", (
                        f"The command hung: for {stall:g} s it printed, logged and computed "
                        "nothing (CRITLAB_STALL_SECONDS)."
                    )
                alive_at = time.monotonic()
        return STOPPED if self._reporter.all_told_to_stop else None

    def _let_go(self, run: str) -> None:
        """One seed of several is cancelled. The process goes on for the others."""
        time.sleep(TICK_SECONDS)  # a worker that stops tells its runs one after another
        if self._reporter.all_told_to_stop:
            return
        try:
            if self._outputs:
                self._outputs.store_all(run)
        except Unavailable as error:
            self._reporter.notify(f"Its last files could not be stored. {error}", run)
        self._reporter.end("stopped", run=run)

    def _advise(self, script: Script) -> None:
        is_due = time.monotonic() > self._next_advice
        if is_due:
            self._next_advice = time.monotonic() + ADVICE_SECONDS
        for run in self._reporter.runs:
            curves = self._logs.curves[run]
            if curves.can_be_compared and run in self._advice:
                self._reporter.withdraw(self._advice.pop(run), run)
            elif is_due and not curves.can_be_compared:
                text = f"{curves.lack(has_ended=False)} {curves.advice(script.tail)}"
                if _without_digits(text) != _without_digits(self._advice.get(run, "")):
                    self._reporter.withdraw(self._advice.get(run, ""), run)
                    self._reporter.notify(text, run)
                    self._advice[run] = text

    def _catch_up(self) -> int:
        assert self._outputs
        self._logs.report(everything=True)
        step = self._logs.step
        self._outputs.store_for_checkpoint()
        return step

    def _save(self) -> None:
        assert self._checkpoints
        try:
            self._checkpoints.save(self._catch_up)
        except (Unavailable, OSError) as error:
            if not self._save_problem:
                self._save_problem = f"{{checkpoint_dir}} could not be saved. {error}"
                self._reporter.notify(self._save_problem)
        else:
            self._reporter.withdraw(self._save_problem)
            self._save_problem = ""

    def _store_last(self, was_killed: bool) -> None:
        folder = self._checkpoints
        if folder and not (was_killed and folder.step is not None and folder.may_be_cut_short()):
            try:
                folder.save(self._catch_up)
                self._reporter.withdraw(self._save_problem)
            except OSError as error:  # of the worker's own disk, and its files need none of that
                self._reporter.notify(f"{{checkpoint_dir}} could not be saved. {error}")
        if self._outputs:
            self._outputs.store_all()

    def _end_well(self, run: str, script: Script) -> None:
        """A training return is enough to compare by, unless a `score` was asked for."""
        curves, reporter = self._logs.curves[run], self._reporter
        if curves.has_score:
            return reporter.end("succeeded", run=run)
        lack, advice = curves.lack(has_ended=True), curves.advice(script.tail)
        if curves.can_be_compared:
            reporter.notify(f"{lack} So verdicts compare by {TRAIN_RETURN}. {advice}", run)
            return reporter.end("succeeded", run=run)
        return reporter.end("failed", f"{lack} {advice}", run)


def _without_digits(text: str) -> str:
    return "".join(each for each in text if each not in "0123456789.-")
