"""The same conversation, once from a script and once from a user of rules.

`python -m bench.simulation ROUNDS` prints the CPU seconds for a turn of each. Reading the scenario is left out.
"""

import sys
from statistics import median
from time import process_time
from typing import Any

import cueline

_RUNS = 500
_EXCHANGES = (
    ("My lamp broke.", "What is your order number?"),
    ("A-42", "What is your email?"),
    ("kim@example.com", "Please confirm."),
    ("Yes", "It is refunded."),
)
_WORDS = ("order", "email", "confirm", "refunded")
# Both have the three checks for each turn that the rest of the benchmark has. For the script, one of them is the word
# that the simulated user looks for.
_ALWAYS = "---\nalways: [[Regex, '[.?]$'], [Not Contains, voucher]]\n---\n"
_SCRIPTED = "".join(
    f"## [USER]\n{said}\n## [AGENT]\n### CHECK Contains\n{word}\n"
    for (said, _), word in zip(_EXCHANGES, _WORDS, strict=True)
)
_SIMULATED = """## [SIMULATE]
say: My lamp broke.
answers:
  - {when: [Contains, order], say: A-42}
  - {when: [Contains, email], say: kim@example.com}
  - {when: [Contains, confirm], say: 'Yes'}
until: [Contains, refunded]
"""
_REPLIES = dict(_EXCHANGES)


async def _agent(messages: list[dict[str, Any]]) -> str:
    return _REPLIES[messages[-1]["content"]]


def seconds_for_a_turn(text: str) -> float:
    """Plays the scenario many times. One that does not pass ends the process."""
    scenarios = cueline.parse(_ALWAYS + text)
    started = process_time()
    report = cueline.run(scenarios, _agent, runs=_RUNS)
    spent = process_time() - started
    turns = sum(len(run.turns) for run in report.scenarios[0].runs)
    if not report.passed or turns != _RUNS * len(_EXCHANGES):
        sys.exit("the conversation did not go as planned")
    return spent / turns


if __name__ == "__main__":
    rounds = [[seconds_for_a_turn(text) for text in (_SCRIPTED, _SIMULATED)] for _ in range(int(sys.argv[1]) + 1)]
    print(*map(median, zip(*rounds[1:], strict=True)))
