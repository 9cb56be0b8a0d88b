import asyncio
from itertools import product

import pytest

import cueline
from cueline.checks import Verdict
from cueline.engine.repeats import passes_needed
from cueline.model.settings import Settings
from cueline.reports.lines import plain_text
from cueline.reports.terminal.report import report_lines
from cueline.support.intervals import wilson
from tests.support.checking import played, turn

VERDICTS = {"p": "passed", "f": "failed", "u": "unsure", "e": "error"}


def repeated(letters, **settings):
    replies = iter(letters)

    async def judge(question):
        return Verdict(VERDICTS[question.reply])

    scenarios = cueline.parse(turn("SemanticCondition", "It is fine."))
    return cueline.run(scenarios, lambda messages: next(replies), judge=judge, runs=len(letters), jobs=1, **settings)


@pytest.mark.parametrize(
    ("letters", "settings", "outcome"),
    [
        ("pppppppfff", {"pass_rate": 0.7}, "passed"),
        ("ppppppffff", {"pass_rate": 0.7}, "failed"),
        ("p" * 7 + "f" * 93, {"pass_rate": 0.07}, "passed"),
        ("ppf", {}, "failed"),
        ("ppe", {}, "error"),
        ("ppu", {}, "unsure"),
        ("pue", {}, "error"),
        ("pfe", {}, "failed"),
        ("pfe", {"required": 2}, "error"),
        ("ppe", {"required": 2}, "passed"),
        ("ffu", {"required": 1}, "unsure"),
        ("fff", {"pass_rate": 0.001}, "failed"),
    ],
)
@pytest.mark.parametrize("stop_early", [False, True])
def test_only_passes_count(letters, settings, outcome, stop_early):
    assert repeated(letters, stop_early=stop_early, **settings).scenarios[0].outcome == outcome


@pytest.mark.parametrize(("letters", "count"), [("ppfff", 2), ("ffffp", 4), ("efffp", 5)])
def test_stop_early_ends_once_the_verdict_is_settled(letters, count):
    assert len(repeated(letters, required=2, stop_early=True).scenarios[0].runs) == count


def test_a_pass_shows_its_rate_and_what_failed():
    text = plain_text(report_lines(repeated("ppppfppppf", pass_rate=0.8)))
    assert "8/10 passed (95% interval 49% to 94%)" in text
    assert "SemanticCondition failed in 2 of 10 runs" in text


def test_wilson_matches_published_values():
    # Newcombe (1998), "Two-sided confidence intervals for the single proportion", table I.
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=5e-5)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=5e-5)


def test_runs_overlap_up_to_jobs_and_share_no_history():
    barrier, seen, busy = asyncio.Barrier(3), [], []

    async def agent(messages):
        busy.append(1)
        seen.append((len(busy), len(messages)))
        await barrier.wait()
        busy.pop()
        return "ok"

    assert played(turn(), agent, runs=6, jobs=3, timeout=5).outcome == "passed"
    assert max(seen) == (3, 1) and {length for _, length in seen} == {1}


def test_always_applies_to_every_turn_but_is_no_check_of_its_own():
    always = [["Not Contains", "secret"]]
    replies = iter(["a secret", "ok"])
    assert played(f"## [USER]\nHi\n## [AGENT]\n{turn()}", lambda m: next(replies), always=always).outcome == "failed"
    with pytest.raises(cueline.ScenarioError):
        cueline.parse("---\nalways: [NotEmpty]\n---\n## [USER]\nHi\n## [AGENT]\n")


@pytest.mark.parametrize(
    ("layers", "needed"),
    [
        ([{"runs": 3, "required": 2}, {"runs": 50}], 34),
        ([{"runs": 3, "required": 2}, {"runs": 3}], 2),
        ([{"runs": 3, "required": 2}, {"runs": 1}], 1),
        ([{"runs": 3, "required": 2}, {"runs": 4}, {"runs": 300}], 200),
        ([{"runs": 3}, {"required": 2}, {"runs": 50}], 34),
        ([{"required": 2}, {"runs": 3}, {"runs": 50}], 34),
        ([{"required": 2}, {"runs": 50}], 2),
        ([{"runs": 1}, {"required": 2}, {"runs": 50}], 2),
        ([{"runs": 3, "required": 2}, {"runs": 50, "required": 5}], 5),
        ([{"runs": 3, "required": 2}, {"runs": 50}, {"required": 1}], 1),
        ([{"runs": 3, "required": 2}, {"runs": 50, "pass_rate": 0.1}], 5),
    ],
)
def test_required_keeps_its_share_when_a_stronger_layer_changes_runs(layers, needed):
    assert passes_needed(Settings.from_layers(*layers)) == needed


def test_the_share_is_rounded_up_exactly():
    for runs, required, new_runs in product(range(1, 31), range(1, 31), (7, 49, 50, 300)):
        if required <= runs:
            settings = Settings.from_layers({"runs": runs, "required": required}, {"runs": new_runs})
            assert passes_needed(settings) == -(-required * new_runs // runs)


@pytest.mark.parametrize(("passes", "outcome"), [(2, "failed"), (33, "failed"), (34, "passed")])
@pytest.mark.parametrize("in_child", [False, True])
def test_two_of_three_is_not_met_by_two_of_fifty(tmp_path, passes, outcome, in_child):
    (tmp_path / "_parent.yaml").write_text("runs: 3\nrequired: 2\n")
    steps = "test: [{type: input, text: Hi}, {type: assertion, check: [{Equals: ok}]}]"
    (tmp_path / "a.yaml").write_text(f"parent: _parent.yaml\n{'runs: 50' * in_child}\n{steps}")
    replies = iter(["ok"] * passes + ["no"] * 50)
    keywords = {} if in_child else {"runs": 50}
    [result] = cueline.run(cueline.load(tmp_path / "a.yaml"), lambda _: next(replies), jobs=1, **keywords).scenarios
    assert (result.outcome, result.repeats.needed, result.repeats.played) == (outcome, 34, 50)
