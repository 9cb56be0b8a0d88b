"""Keeps one target of a matrix from stopping the others."""

from cueline.engine.plan import Plan, result_of
from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.support.errors import UsageError
from cueline.support.secrets import redact


async def without_dead_targets(planned: list[Plan | ScenarioResult]) -> list[Plan | ScenarioResult]:
    """A target of a matrix that cannot be opened gets error results, so that the others are still played."""
    problems: dict[str, str | None] = {}

    async def if_alive(plan: Plan) -> Plan | ScenarioResult:
        if not plan.settings.matrix or (plan.recording and plan.recording.mode != "record"):
            return plan
        if plan.target_name not in problems:
            try:
                await plan.connect()
                problems[plan.target_name] = None
            except UsageError as error:
                problems[plan.target_name] = redact(str(error))
        problem = problems[plan.target_name]
        return plan if problem is None else result_of(plan.scenario, plan.target_name, Outcome.ERROR, problem)

    return [await if_alive(each) if isinstance(each, Plan) else each for each in planned]
