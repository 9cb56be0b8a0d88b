import asyncio
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cueline
from tests.support.checking import turn


def suite(count, turns=1, front=""):
    texts = (f"# SCENARIO s{number}\n" + turn(user=f"s{number}") * turns for number in range(count))
    return cueline.parse(front + "\n-----\n".join(texts))


class Counting:
    def __init__(self, pause=0.005):
        self.now = self.peak = 0
        self.pause = pause
        self.inputs = []

    async def __call__(self, messages):
        self.inputs.append(messages[-1]["content"])
        self.now += 1
        self.peak = max(self.peak, self.now)
        await asyncio.sleep(self.pause)
        self.now -= 1
        return "ok"


@pytest.mark.parametrize("jobs", [1, 3, 8])
def test_jobs_bounds_the_calls_in_flight_and_is_reached(jobs):
    agent = Counting()
    report = cueline.run(suite(20, turns=2), agent, jobs=jobs)
    assert (agent.peak, len(agent.inputs)) == (jobs, 40)
    assert [result.name for result in report.scenarios] == [f"s{number}" for number in range(20)]


def test_one_job_is_strictly_serial():
    agent = Counting(0)
    cueline.run(suite(3, turns=2), agent, jobs=1)
    assert agent.inputs == ["s0", "s0", "s1", "s1", "s2", "s2"]


def test_a_files_own_jobs_holds():
    agent = Counting()
    cueline.run(suite(6, front="---\njobs: 2\n---\n"), agent)
    assert agent.peak == 2


def test_sync_agents_overlap_beyond_the_number_of_cores():
    together = threading.Barrier(24)

    def agent(messages):
        together.wait(timeout=20)
        return "ok"

    assert cueline.run(suite(24), agent, jobs=24).passed


def test_queueing_counts_toward_no_timeout():
    assert cueline.run(suite(8, turns=1), Counting(0.25), jobs=2, timeout=0.7).passed


def test_transcripts_never_interleave():
    lines = []
    cueline.run(suite(5, turns=2), Counting(), jobs=5, log=lines.append)
    said = [line.strip("> ") for line in lines if line.strip("> ") in {f"s{number}" for number in range(5)}]
    assert len(said) == 10
    assert said[::2] == said[1::2]


async def test_cancelling_stops_the_calls_in_flight():
    begun, cancelled = asyncio.Event(), []

    async def agent(messages):
        begun.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    task = asyncio.create_task(cueline.run_async(suite(2), agent))
    await begun.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert cancelled == [True, True]


@given(st.lists(st.sampled_from(["ok", "no", None]), min_size=1, max_size=8), st.integers(2, 9))
def test_no_outcome_depends_on_jobs(replies, jobs):
    async def agent(messages):
        await asyncio.sleep(0)
        return replies[int(messages[-1]["content"][1:])]

    expected = [{"ok": "passed", "no": "failed", None: "error"}[reply] for reply in replies]
    for each in (1, jobs):
        assert [
            result.outcome for result in cueline.run(suite(len(replies), 2), agent, jobs=each).scenarios
        ] == expected
