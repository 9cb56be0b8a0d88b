"""Measures a judge on the cases that it was not tuned on, and prints a Markdown table with 95% intervals."""

import argparse
import hashlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from cueline.analysis.calibrate.calibration import Figures, Share
from cueline.api.calibrating import calibrate
from cueline.formats.cases import Case, read_cases
from cueline.project.config import Project

CALIBRATION = Path(__file__).parents[1] / "calibration"
MODEL_LABELLED = {
    "Replies of 140 to 250 words": "longer-test.jsonl",
    "Replies of 70 to 250 words": "long-test.jsonl",
    "Short replies": "test.jsonl",
    "`Grounded`, first set": "grounded-test.jsonl",
    "`Grounded`, second set": "grounded-longer-test.jsonl",
}
HUMAN_LABELLED = {"Refusals": "refusals.jsonl", "Factual answers": "answers.jsonl", "Tutors' replies": "tutoring.jsonl"}
HEADER = "| Cases | Labelled by | Number | Best guess right | False pass | False fail | Unsure |\n" + "|---" * 7 + "|"


def case_sets(human_folder: Path | None) -> Iterator[tuple[str, str, list[Case]]]:
    """Each set's name, who labelled it, and its cases in a fixed, shuffled order."""
    for name, file in MODEL_LABELLED.items():
        yield name, "A model", sorted(read_cases(CALIBRATION / file, file), key=_digest)
    for name, file in HUMAN_LABELLED.items() if human_folder else ():
        # A quarter of the prompts may be looked at while working on the judge, so they are left out.
        held_out = [case for case in read_cases(human_folder / file, file) if _digest(case)[-1] % 4]
        yield name, "People", sorted(held_out, key=_digest)


def row(name: str, labeller: str, figures: Figures) -> str:
    shares = (figures.accuracy, figures.false_passes, figures.false_fails, figures.unsure)
    return f"| {name} | {labeller} | {figures.accuracy.total} | {' | '.join(map(_percent, shares))} |"


def _digest(case: Case) -> bytes:
    return hashlib.sha256(case.prompt.encode()).digest()


def _percent(share: Share) -> str:
    low, high = share.interval
    return f"{share.count / share.total:.0%} ({100 * low:.0f} to {100 * high:.0f})" if share.total else "none"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", default="local", help="a judge spec")
    parser.add_argument("--human", type=Path, help=f"a folder with {', '.join(HUMAN_LABELLED.values())}")
    parser.add_argument("--limit", type=int, help="the most cases to take from each set")
    arguments = parser.parse_args()
    print(HEADER)
    errors = 0
    for name, labeller, cases in case_sets(arguments.human):
        figures = calibrate(cases[: arguments.limit], Project(Path.cwd()), {"judge": arguments.judge}).overall
        print(row(name, labeller, figures), flush=True)
        errors += figures.errors
    print(f"\n{errors} errors. {time.process_time():.0f} CPU seconds; verdicts from the cache cost none.")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
