"""The floor: the same requests and checks in a bare aiohttp script, with no files to read and no report."""

import asyncio
import os
import re
import sys

import aiohttp

from bench import workload

URL = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
HEADERS = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}


async def play(client: aiohttp.ClientSession, slots: asyncio.Semaphore, scenario: int, turns: int) -> bool:
    messages = []
    for turn in range(turns):
        order = workload.order(scenario, turn)
        messages.append({"role": "user", "content": workload.prompt(order)})
        async with slots, client.post(URL, json={"model": workload.MODEL, "messages": messages}) as response:
            text = (await response.json())["choices"][0]["message"]["content"]
        if order not in text or not re.search(workload.PATTERN, text) or workload.FORBIDDEN in text:
            return False
        messages.append({"role": "assistant", "content": text})
    return True


async def main(scenarios: int, turns: int) -> bool:
    slots = asyncio.Semaphore(workload.JOBS)
    async with aiohttp.ClientSession(headers=HEADERS, raise_for_status=True) as client:
        passed = await asyncio.gather(*(play(client, slots, scenario, turns) for scenario in range(scenarios)))
    print(f"{sum(passed)} passed")
    return all(passed)


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main(*map(int, sys.argv[1:]))) else 1)
