"""Audits one scenario."""

from collections.abc import Sequence

from cueline.analysis.audit import traits
from cueline.analysis.audit.damage import AGENTS, Damage, broken_reply, finer_damage, says_the_same
from cueline.analysis.audit.dressed_violations import dressed_violations
from cueline.analysis.audit.evaluator import Evaluator, Probed, Replies
from cueline.analysis.audit.results import Finding, Kind, NotProbed, ScenarioAudit
from cueline.analysis.audit.suggestions import suggest
from cueline.analysis.audit.violations import violations
from cueline.engine.plan import Plan
from cueline.model.messages import Reply
from cueline.model.results import RunResult
from cueline.model.scenario import Ask, Expect, Location, Scenario, Skip
from cueline.model.verdict import Outcome, Verdict

_GIVE_REPLIES = "Give --target or --replay."


def blank_audit(scenario: Scenario) -> ScenarioAudit:
    return ScenarioAudit(id=scenario.id, name=scenario.name, file=scenario.source.file, line=scenario.source.line)


def why_exempt(scenario: Scenario) -> str | None:
    """Set if the scenario does not claim to tell a good agent from a broken one."""
    if scenario.skip is not None or any(isinstance(step, Skip) for step in scenario.steps):
        return "it is skipped"
    if scenario.xfail is not None:
        return "it is a known failure"
    if scenario.smoke and not any(isinstance(step, Expect) for step in scenario.steps):
        return "it is a smoke test, which is meant to accept any reply"
    return None


def good_replies(scenario: Scenario, run: RunResult | None) -> list[Reply | None]:
    """Those of `run`, or with none, those written in the file."""
    if run is not None:
        return [turn.reply if turn.outcome is Outcome.PASSED else None for turn in run.turns]
    return [_written(step) for step in scenario.steps if isinstance(step, Ask)]


def _written(ask: Ask) -> Reply | None:
    return Reply(ask.written.text) if ask.written is not None and ask.written.text.strip() else None


def _agents(names: Sequence[str]) -> str:
    listed = f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]
    return f"{'a' if listed.startswith('s') else 'an'} {listed} agent"


class Auditor:
    def __init__(self, plan: Plan, run: RunResult | None, others: Sequence[str]) -> None:
        """`run` has the real replies, if there are any. `others` are the replies of other scenarios."""
        self._plan = plan
        self._run = run
        self._others = others
        self._evaluator = Evaluator(plan)
        self._good = good_replies(plan.scenario, run)
        self._result = blank_audit(plan.scenario)

    async def audit(self) -> ScenarioAudit:
        turns = range(len(self._good))
        for at in turns:
            await self._start_from(at)
        # A scenario with no check is an error when it is run, so it passes with no agent at all.
        if (untestable := self._plan.scenario.why_untestable()) is None:
            await self._break_all_turns()
        for at in turns:
            await self._break_turn(at)
            await self._damage_turn(at)
        for probed in (each for checks in self._evaluator.checks for each in checks if each.trusted):
            await self._aim_at(probed)
            await self._dress_up(probed)
        self._result.error = untestable or self._evaluator.judge_fault
        self._result.findings.sort(key=lambda finding: finding.line)
        self._result.not_probed.sort(key=lambda each: each.line)
        return self._result

    async def _start_from(self, at: int) -> None:
        """Finds the checks that pass the good reply, and those that reject the written one."""
        ask, good = self._evaluator.script[at].ask, self._good[at]
        written = _written(ask)
        if good is None:
            why = f"no reply is written. {_GIVE_REPLIES}" if self._run is None else self._why_no_reply(self._run, at)
            self._not_probed(ask.location, "this turn", why)
        for probed in self._evaluator.checks[at]:
            beyond_text = traits.needs_more_than_text(probed.check)
            if self._run is not None and good is not None:
                probed.trusted = probed.check.uses_judge or (await self._evaluator.verdict(probed, self._good)).passed
                if not probed.trusted:
                    self._not_probed(probed.expect.location, probed.expect.name, "it does not hold for the whole reply")
            if written is None or (self._run is not None and (beyond_text or (good and good.text == written.text))):
                continue
            verdict = await self._evaluator.verdict(probed, self._with(at, written))
            if verdict.outcome is Outcome.FAILED and not beyond_text:
                message = f"{probed.expect.name} rejects the reply written in the file: {verdict.reason}"
                remedy = "Correct the check or the written reply."
                self._find("rejects_written", probed.expect.location, message, [], written, remedy)
            elif self._run is None and not verdict.passed:
                lacking = beyond_text or (verdict.outcome is Outcome.ERROR and not self._evaluator.judge_fault)
                why = f"it needs more than the written text. {_GIVE_REPLIES}"
                why = why if lacking else f"{verdict.outcome} on the written reply: {verdict.reason}"
                self._not_probed(probed.expect.location, probed.expect.name, why)
            elif self._run is None:
                probed.trusted = True

    @staticmethod
    def _why_no_reply(run: RunResult, at: int) -> str:
        turn = run.turns[at]
        reasons = (turn.error, run.reason, *(each.reason for each in turn.checks if each.outcome is not Outcome.PASSED))
        return f"there is no passing reply to start from: {next(filter(None, reasons), 'not run')}"

    def _with(self, at: int, reply: Reply) -> Replies:
        return [*self._good[:at], reply, *self._good[at + 1 :]]

    def _broken(self, agent: str, at: int) -> Reply:
        return broken_reply(agent, self._evaluator.script[at].ask.input, self._good[at])

    def _is_damage(self, at: int, reply: Reply) -> bool:
        return (good := self._good[at]) is None or not says_the_same(good, reply)

    def _is_refused(self, at: int, reply: Reply) -> bool:
        """The engine makes an error of an HTTP status that no check asks for."""
        return bool(
            reply.response and reply.response["status"] >= 300 and not self._evaluator.script[at].expects_status
        )

    async def _break_all_turns(self) -> None:
        checks = sorted(
            (each for turn in self._evaluator.checks for each in turn), key=lambda each: each.check.uses_judge
        )
        through: list[Damage] = []
        shown = next((at for at, turn in enumerate(self._evaluator.checks) if turn), 0)
        for agent in AGENTS:
            replies = [self._broken(agent, at) for at in range(len(self._good))]
            if any(map(self._is_refused, range(len(replies)), replies)):
                continue
            if not any(map(self._is_damage, range(len(replies)), replies)):
                continue
            for probed in checks:
                if not (await self._evaluator.verdict(probed, replies)).passed:
                    break
            else:
                through.append(Damage(agent, replies[shown]))
        if through:
            message = f"the whole scenario would pass with {_agents([each.name for each in through])}"
            self._find_through("broken_scenario", self._plan.scenario.source, message, shown, through)

    async def _break_turn(self, at: int) -> None:
        through = []
        damages = [Damage(agent, reply) for agent in AGENTS if self._is_damage(at, reply := self._broken(agent, at))]
        for damage in damages:
            if not self._is_refused(at, damage.reply) and await self._gets_through(
                at, damage, self._evaluator.checks[at]
            ):
                through.append(damage)
        location = self._evaluator.script[at].ask.location
        unchecked = len(self._evaluator.checks[at]) == len(self._plan.settings.always)
        if through and unchecked:
            self._find_through("no_check", location, "this turn has no check of its own", at, through)
        elif through:
            message = f"this turn would accept {_agents([each.name for each in through])}"
            self._find_through("broken_turn", location, message, at, through)

    async def _damage_turn(self, at: int) -> None:
        own = self._evaluator.checks[at]
        if (good := self._good[at]) is None or (own and not any(each.trusted for each in own)):
            return
        # Finer damage to a written reply is to its text, which a check on tool calls or usage could not notice.
        checks = [each for each in own if each.trusted or not traits.ignores_text(each.check)]
        for damage in finer_damage(good, self._others):
            if await self._gets_through(at, damage, checks):
                location = self._evaluator.script[at].ask.location
                self._find_through("missed", location, f"no check notices {damage.name}", at, [damage])

    async def _gets_through(self, at: int, damage: Damage, own: Sequence[Probed]) -> bool:
        """Counts the damage in the score, unless it is unclear what stopped it."""
        later = [each for turn in self._evaluator.checks[at + 1 :] for each in turn if traits.may_look_back(each.check)]
        checks = [*own, *(each for each in later if each.trusted)]
        replies = self._with(at, damage.reply)
        caught = False
        unclear: list[tuple[Probed, Verdict]] = []
        for probed in sorted(checks, key=lambda each: (each.check.uses_judge, not each.trusted)):
            # Silence costs no verdict. Otherwise the judge is asked only while its answer could change something.
            is_settled = caught or (unclear and not probed.trusted)
            if probed.check.uses_judge and is_settled and (damage.reply.text or "").strip():
                continue
            verdict = await self._evaluator.verdict(probed, replies)
            if verdict.passed:
                if probed.turn == at:
                    probed.passed.append(damage)
            elif verdict.outcome is Outcome.FAILED and probed.trusted:
                caught = True
                probed.can_fail |= damage.name != "silent" or not traits.only_forbids_a_meaning(probed.check)
            else:
                unclear.append((probed, verdict))
        if caught or not unclear:
            # With no good reply, only misses could be counted.
            if self._good[at] is not None:
                self._count(caught=caught)
            return not caught
        # A check that is not trusted is listed already.
        for probed, verdict in [each for each in unclear if each[0].trusted][:1]:
            what = _agents([damage.name]) if damage.name in AGENTS else damage.name
            self._not_probed(probed.expect.location, f"{probed.expect.name}, with {what}", self._why(verdict))
        return False

    async def _aim_at(self, probed: Probed) -> None:
        """Probes a check with what it forbids, and concludes whether it can fail."""
        at, name, location = probed.turn, probed.expect.name, probed.expect.location
        forbids_meaning = traits.only_forbids_a_meaning(probed.check)
        aimed = violations(probed.check, self._good[at] or Reply(None))
        # One more probe that is sure to fail would only pad the score.
        if probed.can_fail and traits.forbids_nothing(probed.check):
            return
        doubt: Verdict | None = None
        for reply in aimed:
            verdict = await self._evaluator.verdict(probed, self._with(at, reply))
            if verdict.outcome is Outcome.FAILED:
                self._count(caught=True)
                return
            if not verdict.passed:
                doubt = verdict
        if doubt is not None:
            self._not_probed(location, name, self._why(doubt))
        elif probed.can_fail:
            return
        elif forbids_meaning and aimed:
            self._count(caught=False)
            remedy = "Reword the condition, or forbid the words themselves with Not Contains."
            message = f"{name} passes a reply that says what it forbids"
            self._find("cannot_fail", location, message, ["the forbidden statement"], aimed[0], remedy)
        elif traits.is_fully_probed(probed.check) and probed.passed:
            self._find_through("cannot_fail", location, f"no damage can fail {name}", at, probed.passed)
        else:
            self._not_probed(location, name, "no reply could be built that has what it forbids")

    async def _dress_up(self, probed: Probed) -> None:
        """Reports a prohibition that catches a plain violation, and passes the same one written in another way."""
        at = probed.turn
        for plain, dressed in dressed_violations(probed.check, self._good[at] or Reply(None)):
            if (await self._evaluator.verdict(probed, self._with(at, plain))).outcome is not Outcome.FAILED:
                continue
            through = [
                each for each in dressed if (await self._evaluator.verdict(probed, self._with(at, each.reply))).passed
            ]
            if through:
                names = [each.name for each in through]
                message = f"{probed.expect.name} misses what it forbids when that is written with {', '.join(names)}"
                remedy = "Widen the check, or add Literal to its name if only the exact form is forbidden."
                self._find("dressed_up", probed.expect.location, message, names, through[0].reply, remedy)
                return

    @staticmethod
    def _why(verdict: Verdict) -> str:
        return f"{verdict.outcome} on the damaged reply: {verdict.reason}"

    def _count(self, *, caught: bool) -> None:
        self._result.probed += 1
        self._result.caught += caught

    def _not_probed(self, location: Location, what: str, reason: str) -> None:
        self._result.not_probed.append(NotProbed(location.file, location.line, what, reason))

    def _find_through(self, kind: Kind, location: Location, message: str, at: int, through: Sequence[Damage]) -> None:
        suggestion = suggest(self._plan.scenario.source.file, self._good[at], through)
        names = list(dict.fromkeys(each.name for each in through))
        self._find(kind, location, message, names, through[0].reply, suggestion)

    def _find(self, kind: Kind, at: Location, message: str, damage: list[str], reply: Reply, suggestion: str) -> None:
        (self._result.missed if kind == "missed" else self._result.findings).append(
            Finding(
                kind=kind,
                file=at.file,
                line=at.line,
                message=message,
                damage=damage,
                reply=reply,
                suggestion=suggestion,
            )
        )
