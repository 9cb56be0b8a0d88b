import pytest

from cueline.judges import Outcome, Question, Verdict
from cueline.model.messages import Message, Reply
from cueline.targets import Run, TargetError
from cueline.targets.adapt import as_target
from cueline.testing import ScriptedJudge, ScriptedTarget

HI = Message("user", "hi")


async def test_each_run_starts_the_script_again():
    target = ScriptedTarget(["One", Reply(None), ValueError("no stock")])
    assert as_target(target) is target
    for _ in range(2):
        async with target.session(Run()) as session:
            assert [await session.send(HI, []), await session.send(HI, [HI])] == [Reply("One"), Reply(None)]
            with pytest.raises(ValueError, match="no stock"):
                await session.send(HI, [])
            with pytest.raises(TargetError, match="no reply for 'hi'"):
                await session.send(HI, [])
    assert len(target.sent) == 8
    assert (target.sent[1].input, target.sent[1].history) == (HI, (HI,))


async def test_replies_by_input():
    async with ScriptedTarget({"hi": "Hello"}).session(Run()) as session:
        assert (await session.send(HI, [])).text == "Hello"
        with pytest.raises(TargetError, match="no reply for 'bye'"):
            await session.send(Message("user", "bye"), [])


@pytest.mark.parametrize(
    ("script", "outcomes"),
    [
        ((), ["error", "error", "error"]),
        ([False, Verdict(Outcome.UNSURE)], ["failed", "unsure", "error"]),
        ({"b": True, "c": False}, ["error", "passed", "failed"]),
    ],
)
async def test_the_judge_passes_only_what_is_scripted(script, outcomes):
    judge = ScriptedJudge(script)
    questions = [Question("condition", criterion, "Hi") for criterion in "abc"]
    assert [(await judge(question)).outcome for question in questions] == outcomes
    assert judge.questions == questions
