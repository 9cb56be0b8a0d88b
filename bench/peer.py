"""pydantic-evals at its fastest: cases built in memory, aiohttp for the requests, no progress bar and no table."""

import asyncio
import os
import re
import sys
from dataclasses import dataclass

import aiohttp
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext

from bench import workload

URL = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
HEADERS = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
Texts = list[str]


@dataclass
class TurnChecks(Evaluator[Texts, Texts, Texts]):
    """It has no evaluators for patterns or negation. One async evaluator for all checks costs it the least."""

    async def evaluate(self, ctx: EvaluatorContext[Texts, Texts, Texts]) -> dict[str, bool]:
        results = {}
        for turn, (order, text) in enumerate(zip(ctx.metadata or (), ctx.output, strict=True)):
            results[f"contains {turn}"] = order in text
            results[f"regex {turn}"] = re.search(workload.PATTERN, text) is not None
            results[f"not contains {turn}"] = workload.FORBIDDEN not in text
        return results


def case(scenario: int, turns: int) -> Case[Texts, Texts, Texts]:
    orders = [workload.order(scenario, turn) for turn in range(turns)]
    return Case(name=f"Refund {scenario}", inputs=[workload.prompt(order) for order in orders], metadata=orders)


async def main(scenarios: int, turns: int) -> bool:
    cases = [case(scenario, turns) for scenario in range(scenarios)]
    dataset = Dataset(name="refunds", cases=cases, evaluators=[TurnChecks()])
    async with aiohttp.ClientSession(headers=HEADERS, raise_for_status=True) as client:

        async def converse(prompts: Texts) -> Texts:
            messages, replies = [], []
            for prompt in prompts:
                messages.append({"role": "user", "content": prompt})
                async with client.post(URL, json={"model": workload.MODEL, "messages": messages}) as response:
                    replies.append((await response.json())["choices"][0]["message"]["content"])
                messages.append({"role": "assistant", "content": replies[-1]})
            return replies

        report = await dataset.evaluate(converse, max_concurrency=workload.JOBS, progress=False)
    passed = sum(sum(result.value for result in each.assertions.values()) == 3 * turns for each in report.cases)
    print(f"{passed} passed")
    return passed == scenarios


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main(*map(int, sys.argv[1:]))) else 1)
