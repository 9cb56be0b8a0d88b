"""Each suite runs in a pytest of its own, as users' do."""

import pytest

from cueline import UsageError
from cueline.m365 import ddt, load_ddts
from tests.support.activity_agents import serving_in_thread, silent_app

SUITE = """
import pytest
from cueline.m365 import AiohttpEnvironment, Integration, Sample, ddt
from tests.support.activity_agents import quickstart

class Quickstart(Sample):
    async def init_app(self):
        quickstart(self.env.agent_application)

@ddt({folder!r})
class TestAgent(Integration):
    _sample_cls = Quickstart
    _environment_cls = AiohttpEnvironment

    @pytest.mark.asyncio
    async def test_in_python(self, agent_client, response_client):
        await agent_client.send_activity("hello")
        assert (await response_client.pop())[-1].text == "Hello!"
"""


def greeting(expected, before=""):
    return f"""{before}
test:
- {{type: input, text: hello}}
- {{type: assertion, selector: -1, activity: {{text: {expected}}}}}
"""


@pytest.fixture
def run(pytester, pytestconfig, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))

    def run(suite, mode="strict", **files):
        pytester.makeini(f"[pytest]\nasyncio_mode = {mode}\nasyncio_default_fixture_loop_scope = function")
        pytester.makepyfile(test_agent=suite)
        for name, text in files.items():
            (path := pytester.path / "cases" / name).parent.mkdir(exist_ok=True, parents=True)
            path.write_text(text)
        return pytester.runpytest_subprocess("-v")

    return run


@pytest.mark.parametrize("mode", ["strict", "auto"])
def test_each_outcome_reaches_pytest(run, mode):
    files = {
        "a/twin.yaml": greeting("Hello!"),
        "b/twin.yml": greeting("Bye"),
        "broken.yaml": "test: [",
        "empty.json": "",
        "card.json": '{"type": "AdaptiveCard"}',
        "plural.yaml": "tests: []",
        "known.yaml": greeting("Bye", "xfail: not yet"),
        "later.yaml": greeting("Hello!") + "- {type: skip}",
        "unchecked.yaml": "test: [{type: input, text: hello}]",
        "unsure.yaml": greeting("[SemanticCondition, It greets.]"),
        "../cueline.toml": 'judge = "judge.py:shrug"',
        "../judge.py": 'def shrug(messages):\n    return \'{"reason": "cannot tell", "verdict": "unsure"}\'',
    }
    result = run(SUITE.format(folder="cases"), mode, **files)
    result.assert_outcomes(passed=2, failed=6, skipped=1, xfailed=1)
    result.stdout.fnmatch_lines(["*::test_data_driven__twin PASSED*", "*::test_data_driven__twin_2 FAILED*"])
    result.stdout.fnmatch_lines(["*ScenarioError: cases/broken.yaml:*", "*cannot tell*"])


def test_the_quickstart_files_pass(run, corpus):
    run(SUITE.format(folder=str(corpus / "m365" / "quickstart"))).assert_outcomes(passed=4)


def test_the_quickstart_files_fail_on_a_server_that_never_replies(run, corpus):
    with serving_in_thread(silent_app()) as url:
        suite = f"""
            from cueline.m365 import Integration, ddt
            @ddt({str(corpus / "m365" / "quickstart")!r})
            class TestSilent(Integration):
                _agent_url = {url!r}
        """
        result = run(suite)
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*the agent sent no activity*"])


def test_which_files_become_which_methods(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "inner.yaml").write_text(greeting("x"))
    (tmp_path / "top.yaml").write_text(greeting("x", "name: says hi.v2"))
    (tmp_path / "_parent.yaml").write_text("defaults: {}")
    suite = ddt(tmp_path, recursive=False, prefix="web")(type("Suite", (), {}))
    assert [name for name in vars(suite) if name.startswith("test")] == ["test_data_driven__web_says_hi_v2"]
    assert [test.name for test in load_ddts(tmp_path, recursive=True)] == ["inner", "says hi.v2"]
    with pytest.raises(UsageError, match="no test"):
        ddt(tmp_path / "_parent.yaml")
    with pytest.raises(UsageError, match="does not exist"):
        ddt(tmp_path / "absent")
