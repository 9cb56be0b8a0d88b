"""Records a judge's verdicts, and gives them again in a replay."""

from collections import Counter
from dataclasses import replace

from cueline.engine.storage.recording_file import Judged, Miss, RecordedRun
from cueline.model.judging.judge import Judge, Question, StoredVerdict, question_key
from cueline.model.thinking import split_thinking
from cueline.model.verdict import Outcome, Verdict
from cueline.support.calling.faults import as_fault
from cueline.support.secrets import clipped


class RecordedJudge:
    """Gives the recorded verdicts, asks `live` for any other, and remembers all that it gave."""

    def __init__(self, live: Judge | None) -> None:
        self.given: list[Judged] = []
        self.asked_live = False
        self._live = live
        self._change: str | None = None
        self._run: RecordedRun | None = None
        self._recorded: dict[str, list[StoredVerdict]] = {}
        self._times_asked: Counter[str] = Counter()

    def load(self, run: RecordedRun, change: str | None) -> None:
        """Takes the verdicts of `run`, unless `change` says that another judge gave them."""
        self._run, self._change = run, change
        for each in () if change else run.verdicts:
            self._recorded.setdefault(each.key, []).append(each.verdict)

    async def __call__(self, question: Question) -> Verdict:
        # A replay compares the history turn by turn, so its length is enough here. Hashing it would be quadratic.
        key = f"{len(question.history)}:{question_key(replace(question, history=()))}"
        recorded = self._recorded.get(key) or self._under_older_key(question)
        # A model that was asked one question twice may have answered differently.
        stored = recorded[min(self._times_asked[key], len(recorded) - 1)] if recorded else None
        if stored and not (self._live and stored.outcome is Outcome.ERROR):
            verdict = stored.verdict()
        elif self._live is None:
            missing = f'no verdict on "{clipped(question.criterion)}" for this reply'
            return Verdict(Outcome.ERROR, str(Miss(self._change or missing)))
        else:
            self.asked_live = True
            try:
                verdict = await self._live(question)
            except BaseException as error:
                verdict = Verdict(Outcome.ERROR, f"the judge failed: {as_fault(error).message}")
        self._times_asked[key] += 1
        self.given.append(Judged(key, question.criterion, StoredVerdict.of(verdict)))
        return verdict

    def _under_older_key(self, question: Question) -> list[StoredVerdict] | None:
        """Older recordings hash the whole history, and hold the verdict on a reply together with its thinking."""
        if self._run is None or ":" in next(iter(self._recorded), ":"):
            return None
        texts = [question.reply]
        if self._live is None:
            sent = (turn.reply for turn in self._run.turns if turn.reply)
            texts += [each.text for each in sent if each.text and split_thinking(each).text == question.reply]
        return next(
            filter(None, (self._recorded.get(question_key(replace(question, reply=each))) for each in texts)), None
        )
