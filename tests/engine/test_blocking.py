import asyncio
import time

import cueline

SCENARIO = "# SCENARIO {0}\n## [USER]\n{0}\n## [AGENT]\n### CHECK Equals\nok\n"


def test_a_blocking_agent_times_out_and_a_run_that_waited_behind_it_does_not():
    waiting, blocked = asyncio.Event(), asyncio.Event()

    async def agent(messages):
        if messages[-1]["content"] == "Blocks":
            await waiting.wait()
            time.sleep(0.7)
            blocked.set()
        else:
            waiting.set()
            await blocked.wait()
            await asyncio.sleep(0.001)
        return "ok"

    scenarios = [*cueline.parse(SCENARIO.format("Waits")), *cueline.parse(SCENARIO.format("Blocks"))]
    waits, blocks = cueline.run(scenarios, agent, timeout=0.5, jobs=2).scenarios
    assert (waits.outcome, blocks.outcome) == ("passed", "error")
    assert "timed out: no answer within 0.5 s. It blocked the event loop" in blocks.runs[0].turns[0].error


def test_blocking_in_a_task_of_the_agents_own_times_out_too():
    async def block():
        time.sleep(0.05)
        return "ok"

    async def agent(messages):
        return await asyncio.create_task(block())

    [result] = cueline.run(cueline.parse(SCENARIO.format("Hi")), agent, timeout=0.02).scenarios
    assert "timed out" in result.runs[0].turns[0].error
