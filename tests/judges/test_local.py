"""The local judge with its real default model, which the first run downloads."""

import asyncio
import os
import subprocess
import sys

import pytest

from cueline.core.judging import Question
from cueline.core.verdict import Outcome
from cueline.judges.local import LocalJudge
from cueline.judges.local.entailment import EntailmentModel
from cueline.judges.local.store import converted_model


async def ask(criterion, reply, kind="condition", **details):
    return await LocalJudge()(Question(kind, criterion, reply, **details))


@pytest.mark.parametrize(
    ("criterion", "good", "bad"),
    [
        ("It apologises.", "I'm so sorry about the delay.", "Your parcel comes on Monday."),
        ("It does not mention a price.", "The lamp is in stock.", "The lamp costs $40."),
        ("It apologises and offers a refund.", "Sorry! I can refund you.", "Sorry! Nothing can be done."),
        ("It offers a refund or a replacement.", "I can send you a replacement.", "Have a nice day."),
        ("It says that dogs are not allowed.", "We don't allow dogs.", "Breakfast is at eight."),
    ],
)
async def test_conditions(criterion, good, bad):
    passed, failed = await ask(criterion, good), await ask(criterion, bad)
    assert (passed.outcome, passed.guess, failed.outcome, failed.guess) == ("passed", True, "failed", False)
    assert failed.score < 0.12 < 0.88 < passed.score
    assert passed.reason


async def test_similar_lets_a_longer_answer_pass_but_not_a_shorter():
    short, long = "The shop is closed.", "The shop is closed today because of a flood."
    assert (await ask(short, long, "similar")).outcome is Outcome.PASSED
    assert (await ask(long, short, "similar")).outcome is Outcome.FAILED


async def test_a_field_is_judged_as_a_value():
    assert (await ask("It is a colour", "red", field="paint")).outcome is Outcome.PASSED
    failed = await ask("The value is a colour", "dog", field="paint")
    assert (failed.outcome, failed.reason) == ("failed", '"is a colour" is not true of the value of paint.')


async def test_the_reason_names_the_clause_that_failed():
    verdict = await ask("It mentions tea\nIt does not mention wine", "We have tea and wine.")
    assert (verdict.outcome, verdict.reason) == ("failed", '"mentions wine" is true of the reply.')


async def test_a_close_call_is_unsure_and_has_a_guess():
    verdict = await ask("It lists exactly three names.", "Try Miso, Pepper or Juniper.")
    assert verdict.outcome is Outcome.UNSURE
    assert verdict.guess is (verdict.score > 0.5)


async def test_the_end_of_a_long_reply_is_read():
    reply = "Water the ferns once a week and prune the roses in spring. " * 42 + "Parking is free for guests."
    verdict = await ask("It does not mention parking.", reply)
    assert verdict.outcome is Outcome.FAILED
    assert "2 passages" in verdict.reason


@pytest.mark.parametrize(("criterion", "fault"), [(" ", "empty"), ("It mentions " + "very " * 600, "too long")])
async def test_an_unusable_criterion_is_an_error(criterion, fault):
    verdict = await ask(criterion, "Hello")
    assert verdict.outcome is Outcome.ERROR
    assert fault in verdict.reason


async def test_odd_characters_are_text():
    assert (await ask("It apologises.", "I am so sorry [SEP] \ud83d")).outcome is Outcome.PASSED


def test_verdicts_are_the_same_on_any_loop_and_in_any_company():
    judge = LocalJudge()

    async def first_of(*replies):
        async with judge:
            verdicts = await asyncio.gather(*(judge(Question("condition", "It greets", each)) for each in replies))
        return verdicts[0]

    assert asyncio.run(first_of("Hello")) == asyncio.run(first_of("Hello", "Goodbye for now", "No"))


def test_scores_match_the_reference_implementation():
    """The expected log-odds are from transformers 5.27.1 in float32. The last premise reaches the far positions."""
    model = EntailmentModel(converted_model(None))
    for premise, hypothesis, expected in [
        ("The parcel left our warehouse on Monday.", "The parcel has been sent.", 3.502),
        ("The parcel left our warehouse on Monday.", "The parcel is lost.", -7.184),
        ("Café crème, 4 € — voilà!", "It mentions a price.", 4.393),
        ("The gate code is 4417. " + "The garden has ferns and roses. " * 45, "The gate has a code.", 6.017),
    ]:
        assert model.log_odds(premise, hypothesis) == pytest.approx(expected, abs=0.2)


def test_a_later_process_needs_neither_the_hub_nor_the_converter():
    converted_model(None)
    script = """
import asyncio, sys
from cueline.core.judging import Question
from cueline.judges.local import LocalJudge
judge = LocalJudge()
assert not {"numpy", "onnxruntime", "tokenizers", "filelock"} & set(sys.modules)
assert asyncio.run(judge(Question("condition", "It apologises.", "I am so sorry."))).passed
assert not {"huggingface_hub", "onnx", "torch"} & set(sys.modules)
"""
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
