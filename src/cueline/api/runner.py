"""The one runner: it combines settings, opens targets and judges, plays scenarios and gathers the report."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, TypedDict, Unpack

from cueline.api.journal_keys import with_page
from cueline.api.loop import block_on
from cueline.api.pool import Pool, PooledJudge
from cueline.api.recording_keys import recording_file_for
from cueline.checks.meaning import needs_judge
from cueline.engine.assumed_calls import warn_of_assumed_calls
from cueline.engine.connections.dead_targets import without_dead_targets
from cueline.engine.connections.named_target import NamedTarget, OnConflict
from cueline.engine.connections.traces import warn_of_late_spans
from cueline.engine.plan import Plan, result_of, result_without_playing
from cueline.engine.schedule import play_all
from cueline.engine.storage.journal import Journal
from cueline.model.conversation import Conversation
from cueline.model.judging.labels import NO_LABELS, Labels
from cueline.model.narration import Narrator, narrate
from cueline.model.results import Origin, Report, ScenarioResult, Simulating
from cueline.model.scenario import Location, Scenario, Simulate
from cueline.model.settings import Settings
from cueline.model.target import Target
from cueline.model.verdict import Outcome
from cueline.project.config import Project
from cueline.project.matrix import MatrixTarget, Pairing, matrix_targets
from cueline.project.origin import origin_of
from cueline.project.specs import (
    JudgeOptions,
    around_from,
    is_named_target,
    judge_from,
    labels_from,
    name_of,
    target_from,
    user_from,
)
from cueline.project.suite import Entry, unconfigured_names
from cueline.support.calling.faults import on_outage
from cueline.support.disk import require_writable_folder
from cueline.support.errors import ScenarioError, UsageError
from cueline.support.secrets import protect_environment
from cueline.users.simulated import UserModel, Utterance

OnResult = Callable[[ScenarioResult], None]
_Setup = tuple[Settings, Callable[[], Awaitable[tuple[Target | None, Any]]], str, PooledJudge]


class Watchers(TypedDict, total=False):
    """Callbacks that follow the progress of a suite."""

    on_start: Callable[[], None] | None
    on_result: OnResult | None
    narrator: Narrator | None


class Runner:
    """Plays the scenarios of one project."""

    def __init__(self, project: Project, *overrides: Mapping[str, Any]) -> None:
        """`overrides` are the validated flags, then the keywords. They win over all other settings."""
        self.project = project
        self._overrides = overrides
        self.journal: Journal | None = None
        """Set it before a run, to save finished runs, and to resume after an interruption."""
        self._pool = Pool()
        self._made: dict[tuple[Hashable, ...], tuple[Any, Any]] = {}
        self._usual_setups: dict[str | None, _Setup] = {}
        """Shared by the scenarios that set nothing themselves. With a matrix, each target has its own."""
        self._results: list[ScenarioResult | None] = []
        self._origin = Origin()

    def settings_for(self, scenario: Scenario, defaults: Mapping[str, Any] | None = None) -> Settings:
        """Combine the settings for a scenario. `defaults` win over the config, but not over the scenario's own."""
        try:
            return Settings.from_layers(self.project.settings, defaults or {}, scenario.settings, *self._overrides)
        except UsageError as error:
            raise UsageError(f"{scenario.source}: {error}") from None

    @property
    def has_matrix(self) -> bool:
        """Whether any layer sets `matrix`. A scenario's own target may still replace it."""
        return any("matrix" in layer for layer in (self.project.settings, *self._overrides))

    def matrix_for(self, scenario: Scenario, defaults: Mapping[str, Any] | None = None) -> list[MatrixTarget]:
        """The targets of the matrix that applies to the scenario, or none."""
        return matrix_targets(self.settings_for(scenario, defaults).matrix, self.project) if self.has_matrix else []

    def paired(self, entries: Sequence[Entry | Pairing]) -> list[Entry | Pairing]:
        """The entries with one for each result to come: a scenario with a matrix becomes a pairing for each target."""
        paired: list[Entry | Pairing] = []
        for entry in entries:
            if isinstance(entry, Scenario) and (targets := self.matrix_for(entry)):
                paired += [Pairing(entry, target) for target in targets]
            else:
                paired.append(entry)
        return paired

    def plan(
        self,
        scenario: Scenario,
        defaults: Mapping[str, Any] | None = None,
        variant: str = "",
        target: MatrixTarget | None = None,
    ) -> Plan | ScenarioResult:
        """Prepare a scenario for playing. One that is not played, such as a skipped one, gets its result at once."""
        if problems := list(unconfigured_names(scenario, self.project)):
            raise ScenarioError(*problems)
        if scenario.settings or defaults:
            setup = self._setup(self.settings_for(scenario, defaults), target)
        elif (key := target.name if target else None) in self._usual_setups:
            setup = self._usual_setups[key]
        else:
            setup = self._usual_setups[key] = self._setup(self.settings_for(scenario), target)
        settings, connect, name, judge = setup
        if (result := result_without_playing(scenario, name, settings)) is not None:
            return result
        labels = self._labels(settings)
        recording = recording_file_for(scenario, settings, self.project, name, variant)
        simulates = settings.user is not None and any(isinstance(step, Simulate) for step in scenario.steps)
        user = partial(self._user_model, settings) if simulates else None
        return Plan(
            scenario,
            settings,
            connect,
            name,
            judge,
            recording,
            named=self._named_target(settings),
            user=user,
            labels=labels,
        )

    def _labels(self, settings: Settings) -> Labels:
        labels: Labels = NO_LABELS if settings.labels is None else self._once(labels_from, settings.labels)
        return labels

    def _user_model(self, settings: Settings, tally: Simulating) -> UserModel:
        async def speak(step: Simulate, conversation: Conversation) -> Utterance:
            from cueline.users.model import ModelUser

            await self._pool.open(asker := self._once(user_from, settings.user))
            return await ModelUser(asker, tally)(step, conversation)

        return speak

    async def _open_user(self, plan: Plan) -> None:
        if plan.user:
            await self._pool.open(self._once(user_from, plan.settings.user))
        elif step := next(plan.scenario.needing_model(), None):
            raise UsageError(
                f"{step.location}: this simulation needs a model to play the user. Name one with --user SPEC or the "
                "setting 'user', or write 'say', 'answers' and 'until'."
            )

    def _named_target(self, settings: Settings) -> NamedTarget | None:
        if settings.target is None or settings.around is None:
            return None
        target_layer, around_layer = (
            max((place for place, layer in enumerate(self._overrides) if name in layer), default=-1)
            for name in ("target", "around")
        )
        # A keyword gets only a warning, since a program may pass the same target to calls with and without `around`.
        on_conflict: OnConflict = "error" if target_layer == 0 else "warning" if target_layer > around_layer else "note"
        is_same = partial(is_named_target, settings.target, self.project)
        if settings.matrix:
            # Otherwise the one agent that `around` yields would be compared with itself.
            return NamedTarget(name_of(settings.target), name_of(settings.around), "error", is_same, "--matrix")
        return NamedTarget(name_of(settings.target), name_of(settings.around), on_conflict, is_same)

    def _setup(self, settings: Settings, target: MatrixTarget | None = None) -> _Setup:
        if target:
            settings, name = replace(settings, target=target.named), target.name
        else:
            name = name_of(settings.around if settings.target is None else settings.target)
        judge = PooledJudge(partial(self._judge, settings), self._pool)
        return settings, partial(self._connect, settings), name, judge

    async def _connect(self, settings: Settings) -> tuple[Target | None, Any]:
        around = None if settings.around is None else self._once(around_from, settings.around)
        target = None if settings.target is None and around else self._once(target_from, settings.target)
        await self._pool.open(target)
        return target, around

    def _judge(self, settings: Settings) -> Any:
        return self._once(judge_from, settings.judge, JudgeOptions.of(settings))

    def _once(self, make: Callable[..., Any], named: Any, *options: Hashable) -> Any:
        key = (make, named if isinstance(named, str) else id(named), *options)
        if key not in self._made:
            self._made[key] = (named, make(named, self.project, *options))
        return self._made[key][1]

    async def open(self, plans: Sequence[Plan]) -> None:
        """Open targets, then judges. So a missing API key is reported before a judge's model is downloaded."""
        for folder in {each for plan in plans if (each := plan.settings.record or plan.settings.record_missing)}:
            require_writable_folder(Path(folder))
        plans = [plan for plan in plans if not plan.recording or plan.recording.mode == "record"]
        for connect in dict.fromkeys(plan.connect for plan in plans):
            await connect()
        for plan in plans:
            await self._open_user(plan)
        for plan in plans:
            # If labels may answer everything, the judge is opened by the first question that they do not answer.
            if any(
                needs_judge(each.check, plan.labels)
                for each in (*plan.scenario.expects(), *plan.settings.shared_checks)
            ):
                await self._pool.open(self._judge(plan.settings))

    async def plan_without_target(self, settings: Settings, name: str) -> Plan:
        """A plan with no steps yet, for replies that are known. The judge opens now if a shared check needs it."""
        self._origin = origin_of(self.project, *self._overrides)
        _, connect, _, judge = self._setup(settings)
        labels = self._labels(settings)
        if any(needs_judge(each.check, labels) for each in settings.shared_checks):
            await self._pool.open(self._judge(settings))
        return Plan(Scenario("", "", (), Location("", 1)), settings, connect, name, judge, labels=labels)

    async def release(self, named: object) -> None:
        """Close the target or judge made from an object that is about to be torn down."""
        for key in [key for key in self._made if key[1] == id(named)]:
            await self._pool.close(self._made.pop(key)[1])

    async def close(self) -> None:
        """Close all targets and judges."""
        await self._pool.close_all()

    async def run(self, entries: Sequence[Entry | Pairing], **watchers: Unpack[Watchers]) -> Report:
        """Play the entries under the project's limits, and close all targets and judges afterwards."""
        with self.project.active():
            return await self._run(self.paired(entries), watchers)

    async def _run(self, entries: Sequence[Entry | Pairing], watchers: Watchers) -> Report:
        started = perf_counter()
        protect_environment()
        self._origin = origin_of(self.project, *self._overrides)
        self._results = [None] * len(entries)
        if self.journal:
            on_outage.set(self.journal.note_outage)
        planned = list(map(self._planned, entries))
        on_result, narrator = watchers.get("on_result"), watchers.get("narrator")

        def keep(place: int, result: ScenarioResult) -> None:
            self._results[place] = result
            if on_result:
                on_result(result)

        try:
            planned = await without_dead_targets(planned)
            await self.open([each for each in planned if isinstance(each, Plan)])
            places = {
                await self._resumable(each): place for place, each in enumerate(planned) if isinstance(each, Plan)
            }
            if on_start := watchers.get("on_start"):
                on_start()
            for place, result in enumerate(planned):
                if isinstance(result, ScenarioResult):
                    keep(place, result)
                    if narrator and not result.unreadable:
                        narrate(result, narrator, with_target=isinstance(entries[place], Pairing))
            await play_all(list(places), lambda plan, result: keep(places[plan], result), narrator)
            warn_of_assumed_calls([(plan, ended) for plan, at in places.items() if (ended := self._results[at])])
        finally:
            await self.close()
        # Only now, since an app exports its last spans as it stops.
        for plan, at in places.items():
            if ended := self._results[at]:
                warn_of_late_spans(plan, ended)
        return self._report(entries, started)

    def _planned(self, entry: Entry | Pairing) -> Plan | ScenarioResult:
        if isinstance(entry, Pairing):
            return self.plan(entry.scenario, target=entry.target)
        return self.plan(entry) if isinstance(entry, Scenario) else entry

    async def _resumable(self, plan: Plan) -> Plan:
        return await with_page(plan, self.journal, self.project) if self.journal else plan

    def run_blocking(self, entries: Sequence[Entry | Pairing], **watchers: Unpack[Watchers]) -> Report:
        """For the command: Ctrl-C ends the run, and the report has what finished."""
        started, entries = perf_counter(), self.paired(entries)
        self._results = [None] * len(entries)
        with suppress(KeyboardInterrupt):
            return block_on(self.run(entries, **watchers))
        return self._report(entries, started)

    def _report(self, entries: Sequence[Entry | Pairing], started: float) -> Report:
        results = [result or self._interrupted(entry) for entry, result in zip(entries, self._results, strict=True)]
        return self.report_of(results, started)

    def report_of(self, results: Sequence[ScenarioResult], started: float) -> Report:
        """The report of work that began when `perf_counter` gave `started`."""
        return Report.of(results, perf_counter() - started, self.project.prices, **self._origin)

    def _interrupted(self, entry: Entry | Pairing) -> ScenarioResult:
        if isinstance(entry, ScenarioResult):
            return entry
        if isinstance(entry, Pairing):
            scenario, name = entry.scenario, entry.target.name
        else:
            scenario, name = entry, name_of(self.settings_for(entry).target)
        result = result_of(scenario, name, Outcome.ERROR, "interrupted before it finished")
        result.interrupted = True
        return result
