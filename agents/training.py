"""The training loop, for one run or a pack of runs that differ only in seed."""

import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from critlab.agents import machine
from critlab.agents.averages import Averages
from critlab.agents.checkpoints import State
from critlab.agents.envs.environment import Reply
from critlab.agents.envs.task import actions_for, is_finite, load_modules
from critlab.agents.evaluation import BackgroundEvaluator, Evaluator
from critlab.agents.failures import Diverged, ended_by
from critlab.agents.member import Member
from critlab.agents.registry import make_learner
from critlab.agents.replay import Transition
from critlab.errors import InvalidInput, Unavailable
from critlab.policy import Policy
from critlab.records import Emit, Ended, Job, Notice, Progress, Record, Saved, Started
from critlab.spec.first_update import never_updates
from critlab.spec.kinds import kind_of

LOG_EVERY = 1000
REPORT_SECONDS = 0.5
EVALUATION_SECONDS = 0.2  # for which an evaluation may keep a report or a cancel waiting
_NOT_REPEATED = (
    "The task {} did not repeat from its seed, so a new episode began at step {:,}. The run goes "
    "on, but not exactly as it would have without the interruption."
)


def train(job: Job, emit: Emit, stop: set[str] | None = None) -> None:
    """Train until every run has had its `Ended`. Runs that are added to `stop` end early."""
    running = {assignment.run for assignment in job.runs}

    def tracked(record: Record) -> None:
        if isinstance(record, Ended):
            running.remove(record.run)
        emit(record)

    try:
        with machine.prepared(job):
            machine.require_device(job)
            Training(job, tracked, set() if stop is None else stop).run()
    except (Exception, SystemExit) as error:
        for run in running:
            emit(ended_by(run, error, own_code=kind_of(job.runs[0].spec) == "agent"))


class Training:
    def __init__(self, job: Job, emit: Emit, stop: set[str]) -> None:
        load_modules(job.env_modules)
        self.job, self.emit, self.stop = job, emit, stop
        artifacts = job.store() if job.artifacts else None
        # A member that ends leaves this list. Its place in the learner's stack idles on.
        self.members = [
            Member(i, each, artifacts, job.task_folder) for i, each in enumerate(job.runs)
        ]
        self.spec, spaces = self.members[0].spec, self.members[0].episodes.task.spaces
        seeds = [member.spec.seed for member in self.members]
        self.learner = make_learner(self.spec, seeds, spaces, job.device)
        self.evaluator = (
            Evaluator(self.spec, job.task_folder)
            if job.device == "cpu" or self.spec.kind == "agent"  # whose policy may need the agent
            else BackgroundEvaluator(
                self.spec, job.env_modules, max(job.threads - 1, 1), job.task_folder
            )
        )
        seen = spaces.observation
        self.observations = np.zeros((len(seeds), *seen.shape), seen.dtype)
        self._own_actions = actions_for([member.episodes.task for member in self.members])
        self._signals = np.zeros((len(seeds), 3), np.float32)  # each step writes over the last
        self._signal_columns = tuple(self._signals[:, i : i + 1] for i in range(3))
        self.averages = Averages()
        self.began = time.monotonic()  # a resume moves this back, by the time already trained
        self._speed = 0.0
        self._logged = (0, self.began)
        self._reported = self.began

    @property
    def step(self) -> int:
        return self.learner.replay.added

    def run(self) -> None:
        try:
            self._start()
            self._loop()
            self._for_each_member(self._succeed)
        finally:
            self.evaluator.close()

    def _loop(self) -> None:
        total, saved = self.spec.total_steps, time.monotonic()
        self._await_scores(self.evaluator.backlog)
        while self.members and self.step < total:
            try:
                self._interact()
            except (Exception, SystemExit) as error:  # the learner's, so that of every run
                for member in self.members.copy():
                    self._fail(member, error)
                return
            step = self.step
            if step % LOG_EVERY == 0 or step == total:
                self._log()
            if step % self.spec.eval_every == 0 or step == total:
                self._for_each_member(self._evaluate)
                self._await_scores(self.evaluator.backlog)
            self._report_and_heed_stops()
            if time.monotonic() - saved >= self.job.checkpoint_seconds:
                self._for_each_member(self._try_checkpoint)
                saved = time.monotonic()
        self._await_scores(0)

    def _report_and_heed_stops(self) -> None:
        """Report, and stop the runs that were asked to."""
        if time.monotonic() - self._reported >= REPORT_SECONDS:
            self._for_each_member(self._report)
            self._reported = time.monotonic()
        if self.stop:
            self._for_each_member(self._stop_if_asked)

    def _await_scores(self, backlog: int) -> None:
        """Until no run has more evaluations left than this. They are played one at a time."""
        while behind := [member for member in self.members if len(member.evaluations) > backlog]:
            self._for_each_member(
                lambda member: member.collect_scores(EVALUATION_SECONDS), behind[:1]
            )
            self._report_and_heed_stops()

    def _interact(self) -> None:
        """One environment step of each run, and the updates that follow it."""
        observations, step = self.observations, self.step + 1
        actions = self.learner.act(observations)
        if not is_finite(actions.ravel()):
            for member in self.members.copy():
                if not is_finite(actions[member.index]):
                    self._fail(member, Diverged(step, "the action"))
            actions = np.nan_to_num(actions, posinf=0, neginf=0)
        replies: list[tuple[Member, Reply]] = []
        own = self._own_actions(actions)
        for member in self.members.copy():  # in a row, so that the simulator's code stays cached
            try:
                replies.append((member, member.episodes.task.advance(own[member.index])))
            except (Exception, SystemExit) as error:
                self._fail(member, error)
        following, signals, restarted = observations.copy(), self._signals, []
        for member, reply in replies:
            try:
                outcome = member.episodes.record(actions[member.index], reply)
            except (Exception, SystemExit) as error:
                self._fail(member, error)
                continue
            following[member.index] = outcome.next_observation
            signals[member.index] = outcome.reward, not outcome.terminated, outcome.ended
            if outcome.ended:
                member.log_episode(step, outcome)
                restarted.append(member)
        self.observations = following.copy() if restarted else following
        for member in restarted:
            self.observations[member.index] = member.episodes.observation
        reward, continues, ended = self._signal_columns
        transition = Transition(observations, actions, reward, continues, ended, following)
        self.averages.add(self.learner.learn(transition))
        for member in restarted:
            self.learner.begin_episode(member.index)

    def _log(self) -> None:
        (step, then), now = self._logged, time.monotonic()
        speed = (self.step - step) / (now - then)

        def write(member: Member) -> None:
            means = self.averages.means(member.index)
            for name in means.keys() & {
                f"{a}/{b}" for a in ("train", "eval") for b in member.measured
            }:
                raise InvalidInput(f"learn returned {name}, which the task reports.", "Rename it.")
            self._add_points(member, means | {"time/steps_per_second": speed})
            for name, value in means.items():
                if name.startswith("loss/") and not math.isfinite(value):
                    raise Diverged(self.step, name)

        self._for_each_member(write)
        self._logged, self._speed = (self.step, now), speed
        if self.step % LOG_EVERY == 0:  # a last, partial window goes on if the run is extended
            self.averages = Averages()
        while self.learner.notices:
            self._notify(self.members, self.learner.notices.pop(0))

    def _add_points(self, member: Member, values: dict[str, float]) -> None:
        clock = {
            "time/seconds": time.monotonic() - self.began,
            "time/updates": self.learner.updates,
        }
        member.points += [(name, self.step, value) for name, value in (values | clock).items()]

    def _evaluate(self, member: Member) -> None:
        self._submit(member, member.policy(self.learner))
        self._add_points(member, {})

    def _submit(self, member: Member, policy: Policy) -> None:
        member.evaluations.append((policy, self.evaluator.submit(policy, member.spec.seed)))

    def _report(self, member: Member) -> None:
        member.collect_scores(0)
        for text in member.new_notices():
            self._notify([member], text)
        points, member.points = member.points, []
        self.emit(
            Progress(run=member.run, step=self.step, steps_per_second=self._speed, points=points)
        )

    def _start(self) -> None:
        """Resume each run from its newest whole checkpoint. A pack must stand at one step."""
        states: dict[str, State | None] = {}
        for member in self.members.copy():
            try:
                states[member.run] = self._load(member)
            except Unavailable as error:
                self._leave(member, Ended(run=member.run, outcome="waiting", error=str(error)))
        if not self.members:
            return
        steps = {run: state and state.step for run, state in states.items()}
        step = steps[self.members[0].run]
        for member in [member for member in self.members if steps[member.run] != step]:
            self._leave(member, Ended(run=member.run, outcome="stopped"))
        setup = self.learner.setup
        resolved: dict[str, Any] = {
            "observation_size": setup.observation_size,
            "action_size": setup.action_size,
            "hidden": setup.hidden,
            "parameters": self.learner.parameter_counts(),
            "updates_per_step": setup.updates_per_step,
        }
        if setup.spaces.images:
            resolved["image_shape"] = list(setup.spaces.observation.shape)
        resolved["discrete_actions"] = setup.spaces.discrete
        resolved = {name: value for name, value in resolved.items() if value or value == {}}
        provenance = machine.provenance(self.job, self.learner.activation == "relu")
        self.began = time.monotonic()

        def begin(member: Member) -> None:
            self.emit(Started(run=member.run, step=step, resolved=resolved, provenance=provenance))
            if state := states[member.run]:
                self.began = time.monotonic() - state.values["seconds"]
                saved = state.values["averages"]
                self.averages.restore(member.index, saved, len(setup.seeds))
                repeated, unscored = member.restore(self.learner, state)
                for policy in unscored:
                    self._submit(member, policy)
                if not repeated:
                    self._notify([member], _NOT_REPEATED.format(self.spec.env, state.step))
                    self.learner.begin_episode(member.index)
            else:
                self.learner.begin_episode(member.index)
                self._evaluate(member)
            self.observations[member.index] = member.episodes.observation

        self._for_each_member(begin)
        self._logged = (self.step, time.monotonic())

    def _load(self, member: Member) -> State | None:
        if not member.checkpoints:
            return None
        state, damage = member.checkpoints.load(self.learner.replay, member.index)
        if damage:
            then = f"Resuming from step {state.step:,}." if state else "Restarting from step 0."
            self._notify([member], " ".join([*damage, then]))
            self._announce(member)
        return state

    def _checkpoint(self, member: Member) -> None:
        self._report(member)
        seconds = time.monotonic() - self.began
        values = {"seconds": seconds, "averages": self.averages.state(member.index)}
        if member.save(self.learner, values):
            self._announce(member)

    def _try_checkpoint(self, member: Member) -> None:
        try:
            self._checkpoint(member)
        except Unavailable as error:
            self._notify([member], f"No checkpoint could be saved at step {self.step:,}. {error}")

    def _announce(self, member: Member) -> None:
        assert member.checkpoints
        kept = member.checkpoints.kept
        self.emit(
            Saved(run=member.run, checkpoints=kept, policies=kept[-1].policies if kept else {})
        )

    def _stop_if_asked(self, member: Member) -> None:
        if member.run in self.stop and (self.step < self.spec.total_steps or member.evaluations):
            self._try_checkpoint(member)
            self._leave(member, Ended(run=member.run, outcome="stopped"))

    def _succeed(self, member: Member) -> None:
        self._checkpoint(member)
        if not self.learner.updates and (text := never_updates(self.spec.model_dump())):
            self._notify([member], f"The run made no update. {text}")
        self._leave(member, Ended(run=member.run, outcome="succeeded"))

    def _for_each_member(
        self, work: Callable[[Member], None], among: list[Member] | None = None
    ) -> None:
        """A run that fails, fails alone."""
        for member in among or self.members.copy():
            try:
                work(member)
            except (Exception, SystemExit) as error:
                self._fail(member, error)

    def _fail(self, member: Member, error: BaseException) -> None:
        """The run keeps its curve and its best policy."""
        member.evaluations.clear()
        self._report(member)
        if member.checkpoints and member.policies:
            with contextlib.suppress(Unavailable):
                policies = member.checkpoints.save_policies(self.step, member.policies)
                self.emit(
                    Saved(run=member.run, checkpoints=member.checkpoints.kept, policies=policies)
                )
        self._leave(member, ended_by(member.run, error, own_code=self.spec.kind == "agent"))

    def _leave(self, member: Member, end: Ended) -> None:
        self.members.remove(member)
        self.emit(end)
        member.episodes.task.close()

    def _notify(self, members: list[Member], text: str) -> None:
        for member in members:
            self.emit(Notice(run=member.run, text=text))
