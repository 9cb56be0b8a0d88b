"""Overlap is proved by barriers: a scenario that ran alone would wait at one until its timeout, and be an error."""

import json
import re
from collections import Counter

import pytest

from tests.support.checking import turn

HEAD = """
import asyncio, logging, os, signal, sys, threading
import pytest

def note(text):
    with open("notes.txt", "a") as file:
        file.write(text + "\\n")
"""


def suite(project, conftest, **files):
    """Each file is given as the words that its scenarios say, after an optional line of front matter."""
    project.makeconftest(HEAD + re.sub(r"(?m)^ {8}", "", conftest))
    for name, words in files.items():
        front, _, words = words.rpartition("|")
        text = "\n-----\n".join(f"# SCENARIO {word}\n{turn(user=word)}" for word in words.split())
        (project.path / f"{name}.cue.md").write_text((f"---\n{front}\n---\n" if front else "") + text)


def run(project, *flags, jobs=4):
    common = ("--cueline-timeout=20", "--cueline-json=out.json", *([f"--cueline-jobs={jobs}"] if jobs else []))
    return project.runpytest_subprocess(*common, *flags, timeout=120)


def notes(project):
    path = project.path / "notes.txt"
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return lines


def outcomes(project):
    return {each["name"]: each["outcome"] for each in json.loads((project.path / "out.json").read_text())["scenarios"]}


def test_every_wave_is_full_and_a_session_target_is_opened_once(project):
    conftest = """
        from contextlib import asynccontextmanager
        from cueline import Reply

        class Agent:
            flying = 0
            wave = asyncio.Barrier(4)
            async def __aenter__(self):
                note("open")
            async def __aexit__(self, *_):
                note("close")
            @asynccontextmanager
            async def session(self, run):
                yield self
            async def send(self, input, history):
                self.flying += 1
                assert self.flying <= 4
                await self.wave.wait()
                self.flying -= 1
                return Reply("ok")

        @pytest.fixture(scope="session")
        def cueline_target():
            yield Agent()
            note("teardown")
    """
    suite(project, conftest)
    # Six scenarios of two turns fill three waves only if the limit is on calls.
    for name in "abcdef":
        (project.path / f"{name}.cue.md").write_text(turn() * 2)
    (project.path / "cueline.toml").write_text("jobs = 4")
    done = run(project, jobs=None)
    done.assert_outcomes(passed=6)
    done.stdout.no_fnmatch_line("cueline: scenarios waited*")
    assert notes(project) == ["open", "close", "teardown"]


def test_scenarios_with_different_tags_overlap_under_one_limit(project):
    conftest = """
        flying, met = set(), asyncio.Event()

        async def agent(messages):
            flying.add(word := messages[-1]["content"])
            assert len(flying) <= 2
            if word in ("b", "b2"):
                for _ in range(100):
                    await asyncio.sleep(0)
                met.set()
            if word == "c":
                await met.wait()
            flying.remove(word)
            return "ok"

        @pytest.fixture(scope="session")
        def cueline_target():
            return agent
    """
    suite(project, conftest, a="a", b="tags: [other]|b b2", c="c")
    run(project, jobs=2).assert_outcomes(passed=4)


def test_what_is_deselected_or_skipped_never_calls_the_agent(project):
    conftest = """
        @pytest.fixture(scope="session")
        def cueline_target():
            return lambda messages: note(word := messages[-1]["content"]) or ("no" if "bad" in word else "ok")

        def pytest_collection_modifyitems(items):
            marks = {"s1": pytest.mark.skip, "s2": pytest.mark.skipif(True, reason=""),
                     "s3": pytest.mark.xfail(run=False), "first": pytest.mark.skipif(False, reason="")}
            for item in items:
                if item.name in marks:
                    item.add_marker(marks[item.name])

        def pytest_runtest_setup(item):
            if item.get_closest_marker("slow"):
                pytest.skip("slow")
    """
    suite(project, conftest, a="first good s1 s2 s3 unwanted bad1", b="tags: [slow]|s4", c="skip: later|s5", d="bad2")
    run(project, "-k", "not unwanted").assert_outcomes(passed=2, failed=2, skipped=4, xfailed=1, deselected=1)
    assert sorted(notes(project)) == ["bad1", "bad2", "first", "good"]
    run(project, "--lf")
    assert sorted(notes(project)) == ["bad1", "bad2"]
    run(project, "--setup-only")
    assert notes(project) == []


@pytest.mark.parametrize("kind", ["async", "thread"])
def test_each_item_has_its_own_output_logs_and_duration(project, kind):
    conftest = f"""
        import json
        together, reported = asyncio.Barrier(4), threading.Event()
        threads, printed = threading.Barrier(4), threading.Barrier(4)

        def say(word):
            print("out", word)
            print("err", word, file=sys.stderr)
            logging.getLogger("bot").warning("log %s", word)

        async def async_agent(messages):
            say(word := messages[-1]["content"])
            await together.wait()
            say(word)
            return "no"

        def thread_agent(messages):
            say(word := messages[-1]["content"])
            threads.wait(20)
            if word != "a":
                reported.wait(20)
            say(word)
            if word != "a":
                printed.wait(20)
            return "no"

        @pytest.fixture(scope="session")
        def cueline_target():
            return {kind}_agent

        def pytest_runtest_logreport(report):
            if report.when == "call":
                note(json.dumps([report.capstdout, report.capstderr, report.caplog, report.duration]))
                if "{kind}" == "thread" and not reported.is_set():
                    # The other three print now, between two items, while pytest captures nothing.
                    reported.set()
                    printed.wait(20)
    """
    suite(project, conftest, a="a b c d")
    done = run(project, "--show-capture=no")
    done.assert_outcomes(failed=4)
    assert not re.search(r"(out|err|log) [abcd]\b", done.stdout.str() + done.stderr.str())
    results = json.loads((project.path / "out.json").read_text())["scenarios"]
    for word, line, result in zip("abcd", notes(project), results, strict=True):
        out, err, log, duration = json.loads(line)
        assert (out, err) == (f"out {word}\n" * 2, f"err {word}\n" * 2)
        assert re.findall(r"log (\w)", log) == [word, word]
        assert (result["outcome"], duration) == ("failed", result["runs"][0]["duration"])


@pytest.mark.parametrize(("scope", "expected"), [("function", "+a-+b-+c-+d-"), ("module", "+ab-+cd-")])
def test_a_narrow_fixture_is_honoured_and_named_once(project, scope, expected):
    conftest = f"""
        together = asyncio.Barrier({2 if scope == "module" else 1})

        @pytest.fixture(scope="{scope}", autouse=True)
        def database():
            note("+")
            yield
            note("-")

        async def agent(messages):
            note(messages[-1]["content"])
            await together.wait()
            return "ok"

        @pytest.fixture(scope="session")
        def cueline_target():
            return agent
    """
    suite(project, conftest, a="a b", b="c d")
    done = run(project)
    done.assert_outcomes(passed=4)
    assert "".join(notes(project)) == expected
    assert done.stdout.str().count(f"set up anew: 'database' ({scope} scope).") == 1


def test_nothing_starts_past_another_parameter_or_an_ordinary_test(project):
    conftest = """
        @pytest.fixture(scope="session", params=["ok", "no"])
        def cueline_target(request):
            return lambda messages: note(messages[-1]["content"] + request.param) or request.param
    """
    suite(project, conftest, a="a b", z="z")
    project.makepyfile(test_between="from conftest import note\ndef test_it(cueline_target):\n    note('test')")
    run(project).assert_outcomes(passed=5, failed=3)
    seen = notes(project)
    assert [sorted(seen[:2]), seen[2:4], sorted(seen[4:6]), seen[6:]] == [
        ["aok", "bok"],
        ["test", "zok"],
        ["ano", "bno"],
        ["test", "zno"],
    ]


HANGING = """
        together = asyncio.Barrier(4)

        async def agent(messages):
            note(word := messages[-1]["content"])
            await together.wait()
            if word == "a":
                %s
            try:
                await asyncio.Event().wait()
            finally:
                note("cancelled")

        @pytest.fixture(scope="session")
        def cueline_target():
            yield agent
            note("teardown")
"""


def test_exitfirst_begins_one_wave_cancels_it_before_teardown_and_leaves_no_gap(project):
    suite(project, HANGING % "return 'no'", a="a b c d e f")
    run(project, "-x").assert_outcomes(failed=1)
    assert notes(project) == [*"abcd", *["cancelled"] * 3, "teardown"]
    assert outcomes(project) == {"a": "failed"} | dict.fromkeys("bcdef", "error")


def test_ctrl_c_cancels_before_teardown(project):
    suite(project, HANGING % "signal.raise_signal(signal.SIGINT)", a="a b c d")
    assert run(project).ret == pytest.ExitCode.INTERRUPTED
    assert notes(project) == [*"abcd", *["cancelled"] * 4, "teardown"]
    assert outcomes(project) == dict.fromkeys("abcd", "error")


def test_a_rerun_really_runs_and_an_item_that_is_cut_off_spares_the_others(project):
    conftest = """
        import selectors
        from _pytest.runner import runtestprotocol
        calls, cut = [], []

        async def agent(messages):
            calls.append(word := messages[-1]["content"])
            note(word)
            if word == "hangs":
                await asyncio.Event().wait()
            return "no" if word == "flaky" and calls.count(word) == 1 else "ok"

        @pytest.fixture(scope="session")
        def cueline_target():
            return agent

        def pytest_runtest_protocol(item, nextitem):
            if item.name == "flaky":
                assert runtestprotocol(item, log=False, nextitem=nextitem)[1].failed
            if item.name == "hangs":
                # What a timeout plugin's signal does: it raises where the loop sleeps.
                select = selectors.DefaultSelector.select
                def cut_off(self, timeout=None):
                    if timeout != 0:
                        selectors.DefaultSelector.select = select
                        pytest.fail("Timeout")
                    return select(self, timeout)
                selectors.DefaultSelector.select = cut_off
    """
    suite(project, conftest, a="flaky hangs last")
    done = run(project)
    done.assert_outcomes(passed=2, failed=1)
    assert "never retrieved" not in done.stdout.str() + done.stderr.str()
    assert Counter(notes(project)) == {"flaky": 2, "hangs": 1, "last": 1}
    assert outcomes(project) == {"flaky": "passed", "hangs": "error", "last": "passed"}


def test_a_broken_target_fails_only_its_own_scenarios(project):
    suite(project, "", a="a", b="target: broken|b", c="c")
    (project.path / "cueline.toml").write_text('target = "bot:agent"\n[targets.broken]\nspec = "bot:missing"')
    run(project).assert_outcomes(passed=2, failed=1)
    assert outcomes(project) == {"a": "passed", "b": "error", "c": "passed"}


@pytest.mark.parametrize(("scope", "width", "mode"), [("session", 2, "strict"), ("function", 1, "auto")])
def test_a_target_from_an_async_fixture_runs_on_that_loop_beside_async_tests(project, scope, width, mode):
    conftest = f"""
        import pytest_asyncio

        @pytest_asyncio.fixture(scope="{scope}", loop_scope="{scope}")
        async def client():
            yield asyncio.get_running_loop(), asyncio.Barrier({width})

        @pytest.fixture(scope="{scope}")
        def cueline_target(client):
            async def agent(messages):
                assert asyncio.get_running_loop() is client[0]
                await client[1].wait()
                return "ok"
            return agent
    """
    suite(project, conftest, a="a b", z="c d")
    project.makepyfile(
        test_between="""
        import pytest
        @pytest.mark.asyncio
        async def test_asyncio(): pass
        @pytest.mark.anyio
        @pytest.mark.parametrize("anyio_backend", ["asyncio"])
        async def test_anyio(anyio_backend): pass
        """
    )
    run(project, "-ppytest_asyncio.plugin", "-panyio.pytest_plugin", f"--asyncio-mode={mode}").assert_outcomes(passed=6)


def test_a_target_from_an_anyio_fixture_gets_a_clear_error(project):
    conftest = """
        @pytest.fixture
        def anyio_backend():
            return "asyncio"

        @pytest.fixture
        async def cueline_target(anyio_backend):
            return lambda messages: "ok"
    """
    suite(project, conftest, a="a")
    done = run(project, "-panyio.pytest_plugin")
    done.assert_outcomes(failed=1)
    done.stdout.fnmatch_lines(["*async fixture 'cueline_target' lives on an event loop that cueline cannot use*"])
