import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import cueline
from cueline import Reply, ToolCall
from cueline.judges import Verdict
from cueline.judges.adapt import as_judge
from cueline.reports.lines import plain_text
from cueline.reports.terminal.report import report_lines
from cueline.support.cache import cache_dir
from cueline.targets import OpenAITarget
from cueline.testing import ScriptedJudge
from tests.support.chat_server import ChatServer, Response, completion
from tests.support.checking import outcome_in_markdown, turn


def says(verdict, reason="why"):
    return completion(json.dumps({"reason": reason, "verdict": verdict}), usage=(10, 2))


def judged(judge, reply="Done", criterion="It is fine.", user="Hi", **settings):
    scenarios = cueline.parse(turn("SemanticCondition", criterion, user=user))
    return cueline.run(scenarios, lambda messages: reply, judge=judge, **settings)


def outcome(report):
    return report.scenarios[0].outcome


def summary(report):
    return plain_text(report_lines(report))


def model(server, name="m", **more):
    return OpenAITarget(name, base_url=server.base_url, **more)


def test_structured_output_is_asked_for_until_the_endpoint_refuses_it():
    def strict(request):
        return Response(400, {"error": "no"}) if "response_format" in request.json else says("pass")

    with ChatServer(default=strict) as server:
        assert outcome(judged(model(server), criterion="One.\nTwo.")) == "passed"
    assert ["response_format" in each.json for each in server.requests] == [True, False, False]
    assert list(server.requests[0].json["response_format"]["json_schema"]["schema"]["properties"]) == [
        "reason",
        "verdict",
    ]


@pytest.mark.parametrize(("second", "expected"), [(says("fail"), "failed"), ("Still prose.", "error")])
def test_an_unreadable_answer_is_asked_for_once_more(second, expected):
    with ChatServer("Looks good!", second, says("pass")) as server:
        assert outcome(judged(model(server))) == expected
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        (["pass", "pass", "fail"], "passed"),
        (["pass", "fail", "fail"], "failed"),
        (["pass", "fail", "unsure"], "unsure"),
        (["pass", "fail"], "unsure"),
        (["pass", "fail", None], "error"),
        (["pass", None, None], "error"),
    ],
)
def test_more_than_half_of_the_votes_decide(votes, expected):
    script = [says(vote) if vote else Response(403) for vote in votes]
    with ChatServer(*script) as server:
        assert outcome(judged(model(server), judge_votes=len(votes))) == expected


def test_the_prompt_is_sent_and_the_judges_tokens_are_counted_apart():
    with ChatServer(says("pass")) as server:
        report = judged(model(server), judge_prompt="Be strict about {dates}.")
    assert "Be strict about {dates}." in server.requests[0].json["messages"][0]["content"]
    assert "Judge: 1 verdict, 12 tokens" in summary(report)
    assert report.scenarios[0].runs[0].turns[0].reply.usage is None


def test_the_cache_is_keyed_by_all_that_shapes_a_verdict():
    def calling(name, id="1"):
        return Reply("Done", tool_calls=[ToolCall(name, id=id)])

    with ChatServer(default=says("pass")) as server:
        changes = [
            {},
            {"reply": "Done!"},
            {"reply": calling("save")},
            {"reply": calling("erase")},
            {"criterion": "It is good."},
            {"user": "Hello"},
            {"judge_prompt": "Be strict."},
            {"judge": model(server, "other")},
            {"judge": model(server, options={"temperature": 1})},
        ]
        for cached in (False, True):
            for change in changes:
                assert ("1 from the cache" in summary(judged(**{"judge": model(server), **change}))) is cached
        judged(model(server), reply=calling("save", id="new in each run"))
        assert len(server.requests) == len(changes)
        judged(model(server), judge_cache=False)
        assert len(server.requests) == len(changes) + 1


def test_errors_and_damaged_entries_are_not_reused():
    with ChatServer(Response(403), says("fail"), says("pass")) as server:
        assert [outcome(judged(model(server))) for _ in range(3)] == ["error", "failed", "failed"]
        [entry] = cache_dir().glob("verdicts*/*/*")
        entry.write_text('{"outcome": "pas')
        assert outcome(judged(model(server))) == "passed"


def test_writers_that_race_leave_one_whole_entry():
    with ChatServer(default=says("pass")) as server, ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda _: judged(model(server)).passed, range(12)))
    [entry] = cache_dir().glob("verdicts*/*/*")
    assert json.loads(entry.read_text())["outcome"] == "passed"


def test_the_cascade_asks_the_second_judge_only_when_unsure(monkeypatch):
    first = ScriptedJudge({"A.": True, "B.": True, "C.": True, "D.": Verdict("unsure", guess=True)})
    judge = as_judge(first)
    monkeypatch.setattr("cueline.judges.local.LocalJudge", lambda _: judge)
    with ChatServer(says("fail")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        report = judged("local+openai:m", criterion="A.\nB.\nC.\nD.", unsure="guess")
    assert (outcome(report), len(server.requests)) == ("failed", 1)
    assert "1 (25%) needed the second judge" in summary(report)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (Verdict("passed", score=0.9), "unsure"),
        (Verdict("unsure", score=0.95), "passed"),
        (Verdict("unsure", score=0.3), "failed"),
        (Verdict("unsure", guess=True), "unsure"),
        (Verdict("error", score=1.0), "error"),
    ],
)
def test_a_band_decides_by_the_score(given, expected):
    assert outcome(judged(ScriptedJudge(given), unsure_band=[0.3, 0.95])) == expected


def test_an_undecided_criterion_is_named_and_the_guess_kept():
    judge = ScriptedJudge({"A.": True, "B.": Verdict("unsure", guess=False)})
    [check] = judged(judge, criterion="A.\nB.").scenarios[0].runs[0].turns[0].checks
    assert (check.outcome, check.guess) == ("unsure", False) and '"B."' in check.reason


def test_grounded_shows_the_judge_the_results_and_needs_them():
    reply = Reply("It costs 9.", tool_calls=[ToolCall("price", result={"euros": 7})])
    with ChatServer(says("fail")) as server:
        assert outcome_in_markdown("Grounded", "", reply, judge=model(server)) == "failed"
    instructions, case = (message["content"] for message in server.requests[0].json["messages"])
    assert "supported by the results" in instructions and json.loads(case)["tool_calls"][0]["result"] == {"euros": 7}
    for hidden in ("It costs 9.", Reply("It costs 9.", tool_calls=[ToolCall("price")])):
        assert outcome_in_markdown("Grounded", "", hidden, judge=ScriptedJudge(True)) == "error"


def test_a_stored_failure_that_not_must_leave_alone_stays_so():
    def judge(question):
        return Verdict("failed", negatable=False)

    judge.fingerprint = "1"
    assert [outcome_in_markdown("Not SemanticCondition", "A.", "text", judge=judge) for _ in "12"] == ["failed"] * 2
