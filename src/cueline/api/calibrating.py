"""Measures a judge by playing labelled cases as ordinary scenarios."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cueline.analysis.calibrate.bands import advise
from cueline.analysis.calibrate.calibration import Calibration, by_category, figures, judged
from cueline.api.runner import OnResult, Runner
from cueline.formats.cases import Case
from cueline.model.messages import Reply
from cueline.model.settings import JUDGE_SETTINGS
from cueline.project.config import Project
from cueline.project.specs import name_of
from cueline.support.secrets import redacted


def calibrate(
    cases: Sequence[Case],
    project: Project,
    settings: Mapping[str, Any],
    *,
    false_pass_rate: float | None = None,
    on_start: Callable[[], None] | None = None,
    on_result: OnResult | None = None,
) -> Calibration:
    """`settings` are validated flags. After Ctrl-C, the cases that did not finish are errors."""
    project = replace(
        project, settings={key: value for key, value in project.settings.items() if key in JUDGE_SETTINGS}
    )
    replies = {case.id: Reply(case.reply, tool_calls=case.tool_calls) for case in cases}

    async def labelled_reply(messages: object, context: Mapping[str, str]) -> Reply:
        return replies[context["case"]]

    runner = Runner(project, settings, {"target": labelled_reply, "unsure": "report", "labels": None})
    scenarios = [case.scenario() for case in cases]
    report = runner.run_blocking(scenarios, on_start=on_start, on_result=on_result)
    verdicts = [judged(case, result) for case, result in zip(cases, report.scenarios, strict=True)]
    calibration = Calibration(
        judge=name_of(runner.settings_for(scenarios[0]).judge),
        file=cases[0].source.file,
        overall=figures(verdicts),
        categories=by_category(verdicts),
        advice=None if false_pass_rate is None else advise(verdicts, false_pass_rate),
        cases=verdicts,
    )
    return redacted(calibration)
