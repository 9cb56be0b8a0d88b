"""Audits one scenario."""

from collections.abc import Sequence
from itertools import chain

from cueline.analysis.audit import traits
from cueline.analysis.audit.evaluator import AuditedCheck, Evaluator, Replies
from cueline.analysis.audit.later_checks import LaterChecks
from cueline.analysis.audit.mutations import AGENTS, MOST_CALLS, Mutation, broken_reply, fine_mutations, says_the_same
from cueline.analysis.audit.results import Finding, Kind, NotProbed, ScenarioAudit
from cueline.analysis.audit.spellings import respelled_violations
from cueline.analysis.audit.suggestions import suggest
from cueline.analysis.audit.violations import violations
from cueline.engine.plan import Plan
from cueline.model.messages import Reply
from cueline.model.results import RunResult
from cueline.model.scenario import Ask, Expect, Location, Scenario, Simulate, Skip
from cueline.model.verdict import Outcome, Verdict

_Unclear = list[tuple[AuditedCheck, Verdict]]
_GIVE_REPLIES = "Give --target or --replay."


def blank_audit(scenario: Scenario) -> ScenarioAudit:
    """The scenario's audit before anything is found."""
    return ScenarioAudit(id=scenario.id, name=scenario.name, file=scenario.source.file, line=scenario.source.line)


def why_exempt(scenario: Scenario) -> str | None:
    """Why the scenario is not audited, or `None` if it is."""
    if scenario.skip is not None or any(isinstance(step, Skip) for step in scenario.steps):
        return "it is skipped"
    if scenario.xfail is not None:
        return "it is a known failure"
    if scenario.smoke and not any(isinstance(step, Expect) for step in scenario.steps):
        return "it is a smoke test, which is meant to accept any reply"
    return None


def good_replies(scenario: Scenario, run: RunResult | None) -> list[Reply | None]:
    """For each turn, the passing reply of `run`. Without a run, the reply that is written in the file."""
    if run is not None:
        return [turn.reply if turn.outcome is Outcome.PASSED else None for turn in run.turns]
    return [_written(step) for step in scenario.steps if isinstance(step, Ask | Simulate)]


def _written(step: Ask | Simulate) -> Reply | None:
    text = step.written.text if isinstance(step, Ask) and step.written else ""
    return Reply(text) if text.strip() else None


def _agents(names: Sequence[str]) -> str:
    listed = f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]
    return f"{'a' if listed.startswith('s') else 'an'} {listed} agent"


class Auditor:
    """Mutates the replies of one scenario, and finds out which mutations its checks catch."""

    def __init__(self, plan: Plan, run: RunResult | None, others: Sequence[str], tools: frozenset[str] | None) -> None:
        """`run` has the real replies, if there are any. `others` are the replies of other scenarios."""
        self._plan = plan
        self._run = run
        self._others = others
        self._tools = tools
        self._evaluator = Evaluator(plan, tools, run and run.first_state)
        self._caught_early: list[tuple[int, Mutation]] = []
        """Mutations that were caught before the checks of later turns had all seen them."""
        self._good = good_replies(plan.scenario, run)
        self._result = blank_audit(plan.scenario)

    async def audit(self) -> ScenarioAudit:
        """Runs the whole audit. It may ask the judge, but never the agent."""
        turns = range(len(self._good))
        for at in turns:
            await self._try_good_reply(at)
        # A scenario with no check is an error when it is run, so it passes with no agent at all.
        if (untestable := self._plan.scenario.why_untestable(has_end_checks=bool(self._plan.settings.at_end))) is None:
            await self._break_all_turns()
        self._later = LaterChecks(self._evaluator, self._good)
        for at in turns:
            await self._break_turn(at)
            await self._mutate_turn(at)
        await self._try_later_checks()
        for audited in (each for each in chain(*self._evaluator.checks) if each.trusted):
            await self._try_violations(audited)
            await self._try_spellings(audited)
        self._result.error = untestable or self._evaluator.judge_fault
        self._result.findings.sort(key=lambda finding: finding.line)
        self._result.not_probed.sort(key=lambda each: each.line)
        return self._result

    async def _try_good_reply(self, at: int) -> None:
        """Finds the checks that pass the good reply, and those that reject the written one."""
        ask, good = self._evaluator.script[at].ask, self._good[at]
        written = _written(ask)
        if good is None:
            why = f"no reply is written. {_GIVE_REPLIES}" if self._run is None else self._why_no_reply(self._run, at)
            self._not_probed(ask.location, "this turn", why)
        for audited in self._evaluator.checks[at]:
            if audited.at_end and None in self._good:
                self._not_probed(audited.expect.location, audited.expect.name, "it needs a reply in every turn")
                continue
            beyond_text = traits.needs_more_than_text(audited.check)
            if self._run is not None and good is not None:
                audited.trusted = (
                    audited.check.uses_judge or (await self._evaluator.verdict(audited, Replies(self._good))).passed
                )
                if not audited.trusted:
                    self._not_probed(
                        audited.expect.location, audited.expect.name, "it does not hold for the whole reply"
                    )
            if written is None or (self._run is not None and (beyond_text or (good and good.text == written.text))):
                continue
            verdict = await self._evaluator.verdict(audited, self._with(at, written))
            if verdict.outcome is Outcome.FAILED and not beyond_text:
                message = f"{audited.expect.name} rejects the reply written in the file: {verdict.reason}"
                remedy = "Correct the check or the written reply."
                self._find("rejects_written", audited.expect.location, message, [], written, remedy)
            elif self._run is None and not verdict.passed:
                lacking = beyond_text or (verdict.outcome is Outcome.ERROR and not self._evaluator.judge_fault)
                why = f"it needs more than the written text. {_GIVE_REPLIES}"
                why = why if lacking else f"{verdict.outcome} on the written reply: {verdict.reason}"
                self._not_probed(audited.expect.location, audited.expect.name, why)
            elif self._run is None:
                audited.trusted = True

    @staticmethod
    def _why_no_reply(run: RunResult, at: int) -> str:
        turn = run.turns[at]
        reasons = (turn.error, run.reason, *(each.reason for each in turn.checks if each.outcome is not Outcome.PASSED))
        return f"there is no passing reply to start from: {next(filter(None, reasons), 'not run')}"

    def _with(self, at: int, reply: Reply) -> Replies:
        return Replies(self._good, at, reply)

    def _broken(self, agent: str, at: int) -> Reply:
        return broken_reply(agent, self._evaluator.script[at].ask.input, self._good[at])

    def _differs(self, at: int, reply: Reply) -> bool:
        return (good := self._good[at]) is None or not says_the_same(good, reply)

    def _is_refused(self, at: int, reply: Reply) -> bool:
        """The engine makes an error of an HTTP status that no check asks for."""
        status = reply.response["status"] if reply.response else 200
        return status >= 300 and not self._evaluator.script[at].expects_status

    async def _break_all_turns(self) -> None:
        checks = sorted(chain(*self._evaluator.checks), key=lambda each: each.check.uses_judge)
        survivors: list[Mutation] = []
        shown = next((at for at, turn in enumerate(self._evaluator.checks) if turn), 0)
        for agent in AGENTS:
            replies = [self._broken(agent, at) for at in range(len(self._good))]
            if any(map(self._is_refused, range(len(replies)), replies)):
                continue
            if not any(map(self._differs, range(len(replies)), replies)):
                continue
            for audited in checks:
                if not (await self._evaluator.verdict(audited, Replies(replies))).passed:
                    break
            else:
                survivors.append(Mutation(agent, replies[shown]))
        if survivors:
            message = f"the whole scenario would pass with {_agents([each.name for each in survivors])}"
            self._report_survivors("broken_scenario", self._plan.scenario.source, message, shown, survivors)

    async def _break_turn(self, at: int) -> None:
        broken = (Mutation(agent, self._broken(agent, at)) for agent in AGENTS)
        mutations = [each for each in broken if self._differs(at, each.reply) and not self._is_refused(at, each.reply)]
        survivors = [each for each in mutations if await self._survives(at, each, self._evaluator.checks[at])]
        location = self._evaluator.script[at].ask.location
        unchecked = len(self._evaluator.checks[at]) == len(self._plan.settings.always)
        if survivors and unchecked:
            self._report_survivors("no_check", location, "this turn has no check of its own", at, survivors)
        elif survivors:
            message = f"this turn would accept {_agents([each.name for each in survivors])}"
            self._report_survivors("broken_turn", location, message, at, survivors)

    async def _mutate_turn(self, at: int) -> None:
        own = self._evaluator.checks[at]
        if (good := self._good[at]) is None or (own and not any(each.trusted for each in own)):
            return
        # Only the text of a written reply can be mutated, so checks on tool calls or usage are left out.
        checks = [each for each in own if each.trusted or not traits.ignores_text(each.check)]
        location = self._evaluator.script[at].ask.location
        if (left := len(good.tool_calls or ()) - MOST_CALLS) > 0:
            self._not_probed(location, f"{left:,} of the tool calls", f"at most {MOST_CALLS} of one reply are probed")
        for mutation in fine_mutations(good, self._others):
            if await self._survives(at, mutation, checks):
                self._report_survivors("missed", location, f"no check notices {mutation.name}", at, [mutation])

    async def _survives(self, at: int, mutation: Mutation, own: Sequence[AuditedCheck]) -> bool:
        """Counts the mutation in the score, unless it is unclear what stopped it."""
        replies = self._with(at, mutation.reply)
        unclear: _Unclear = []
        caught = await self._try([each for each in own if not each.check.uses_judge], mutation, replies, False, unclear)
        if caught:
            self._caught_early.append((at, mutation))
        later = [] if caught else await self._later.affected_by(replies)
        rest = [*(each for each in own if each.check.uses_judge), *later]
        caught = await self._try(rest, mutation, replies, caught, unclear)
        if caught or not unclear:
            # Without a good reply no check is trusted, so counting this would only lower the score.
            if self._good[at] is not None:
                self._count(caught=caught)
            return not caught
        # A check that is not trusted is listed already.
        for audited, verdict in [each for each in unclear if each[0].trusted][:1]:
            what = _agents([mutation.name]) if mutation.name in AGENTS else mutation.name
            self._not_probed(audited.expect.location, f"{audited.expect.name}, with {what}", self._why(verdict))
        return False

    async def _try(
        self, checks: Sequence[AuditedCheck], mutation: Mutation, replies: Replies, caught: bool, unclear: _Unclear
    ) -> bool:
        """Evaluates the checks, the cheap ones first. Returns whether the mutation is caught now."""
        for audited in sorted(checks, key=lambda each: (each.check.uses_judge, not each.trusted)):
            # An empty reply needs no judge. For others, the judge is asked only if its answer could change something.
            is_settled = caught or (unclear and not audited.trusted)
            if audited.check.uses_judge and is_settled and (mutation.reply.text or "").strip():
                continue
            verdict = await self._evaluator.verdict(audited, replies)
            if verdict.passed:
                if audited.turn == replies.at:
                    audited.passed.append(mutation)
            elif verdict.outcome is Outcome.FAILED and audited.trusted:
                caught = True
                audited.can_fail |= mutation.name != "silent" or not traits.only_forbids_a_meaning(audited.check)
            else:
                unclear.append((audited, verdict))
        return caught

    async def _try_later_checks(self) -> None:
        """A check that has not failed yet may still fail on a mutation that an earlier check caught."""
        self._later.drop_those_that_failed()
        for at, mutation in self._caught_early:
            replies = self._with(at, mutation.reply)
            later = [each for each in await self._later.affected_by(replies) if not each.can_fail]
            await self._try(later, mutation, replies, True, [])

    async def _try_violations(self, audited: AuditedCheck) -> None:
        """Probes a check with what it forbids, and concludes whether it can fail."""
        at, name, location = audited.turn, audited.expect.name, audited.expect.location
        forbids_meaning = traits.only_forbids_a_meaning(audited.check)
        candidates = violations(audited.check, self._good[at] or Reply(None))
        # One more probe that is sure to fail would only inflate the score.
        if audited.can_fail and traits.forbids_nothing(audited.check):
            return
        doubt: Verdict | None = None
        for reply in candidates:
            verdict = await self._evaluator.verdict(audited, self._with(at, reply))
            if verdict.outcome is Outcome.FAILED:
                self._count(caught=True)
                return
            if not verdict.passed:
                doubt = verdict
        if doubt is not None:
            self._not_probed(location, name, self._why(doubt))
        elif audited.can_fail:
            return
        elif forbids_meaning and candidates:
            self._count(caught=False)
            remedy = "Reword the condition, or forbid the words themselves with Not Contains."
            message = f"{name} passes a reply that says what it forbids"
            self._find("cannot_fail", location, message, ["the forbidden statement"], candidates[0], remedy)
        elif traits.is_fully_probed(audited.check) and audited.passed:
            self._report_survivors("cannot_fail", location, f"no damage can fail {name}", at, audited.passed)
        else:
            self._not_probed(location, name, "no reply could be built that has what it forbids")

    async def _try_spellings(self, audited: AuditedCheck) -> None:
        """Reports a prohibition that catches a plain violation, and passes the same one written in another way."""
        at = audited.turn
        for plain, respelled in respelled_violations(audited.check, self._good[at] or Reply(None), self._tools or ()):
            if (await self._evaluator.verdict(audited, self._with(at, plain))).outcome is not Outcome.FAILED:
                continue
            survivors = [
                each
                for each in respelled
                if (await self._evaluator.verdict(audited, self._with(at, each.reply))).passed
            ]
            if survivors:
                names = [each.name for each in survivors]
                message = f"{audited.expect.name} misses what it forbids when that is written with {', '.join(names)}"
                remedy = "Widen the check, or add Literal to its name if only the exact form is forbidden."
                self._find("dressed_up", audited.expect.location, message, names, survivors[0].reply, remedy)
                return

    @staticmethod
    def _why(verdict: Verdict) -> str:
        return f"{verdict.outcome} on the damaged reply: {verdict.reason}"

    def _count(self, *, caught: bool) -> None:
        self._result.probed += 1
        self._result.caught += caught

    def _not_probed(self, location: Location, what: str, reason: str) -> None:
        self._result.not_probed.append(NotProbed(location.file, location.line, what, reason))

    def _report_survivors(
        self, kind: Kind, location: Location, message: str, at: int, survivors: Sequence[Mutation]
    ) -> None:
        suggestion = suggest(self._plan.scenario.source.file, self._good[at], survivors)
        names = list(dict.fromkeys(each.name for each in survivors))
        self._find(kind, location, message, names, survivors[0].reply, suggestion)

    def _find(self, kind: Kind, at: Location, message: str, names: list[str], reply: Reply, suggestion: str) -> None:
        findings = self._result.missed if kind == "missed" else self._result.findings
        findings.append(Finding(kind, at.file, at.line, message, names, reply, suggestion))
