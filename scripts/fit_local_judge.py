"""Fits the three weights of a local judge to calibration/tune.jsonl, and writes them into the package.

Usage: python scripts/fit_local_judge.py [default|small]
"""

import json
import math
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from cueline.judges.local.catalog import SIZES, UNFITTED, WEIGHTS_FILE, Weights, fitted_weights
from cueline.judges.local.deciding import decide
from cueline.judges.local.entailment import EntailmentModel
from cueline.judges.local.panel import Model, Panel
from cueline.judges.local.store import converted_model
from cueline.model.judge import Question
from cueline.model.messages import Message

CASES = Path(__file__).parents[1] / "calibration" / "tune.jsonl"
FOLDS = 4
# Pulls the two readings' weights together, since which one is better depends on the kind of case.
EVENNESS = 20.0

Case = tuple[Question, bool]


class Remembering(EntailmentModel):
    """Every round of the fit asks for the same scores."""

    log_odds = cache(EntailmentModel.log_odds)


def read_cases(path: Path) -> list[Case]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        (Question(row["kind"], row["criterion"], row["reply"], history=(Message("user", row["prompt"]),)), row["label"])
        for row in rows
    ]


def log_odds(cases: list[Case], panel: Panel) -> np.ndarray:
    """NaN where the judge gives no score."""
    scores = [decide(question, panel).score for question, _ in cases]
    return np.array([math.nan if score is None else math.log(score / (1 - score)) for score in scores])


def fit(cases: list[Case], first: Model, second: Model) -> Weights:
    """Logistic regression by Newton's method. A verdict is piecewise linear in the weights, so slopes are measured."""
    labels = np.array([label for _, label in cases])
    weights = np.array(msgspec.structs.astuple(UNFITTED))
    penalty = EVENNESS * np.outer([1, -1, 0], [1, -1, 0])
    panel = Panel(first, second, UNFITTED)
    for _ in range(5):
        points = [weights, *(weights + 1e-5 * np.eye(3))]
        here, *nudged = [log_odds(cases, replace(panel, weights=Weights(*point.tolist()))) for point in points]
        slopes = (np.array(nudged) - here).T / 1e-5
        usable = np.abs(slopes).max(axis=1) < 50  # Leaves out cases with no score, and those at a jump.
        slopes, chances = slopes[usable], 1 / (1 + np.exp(-here[usable]))
        gradient = slopes.T @ (chances - labels[usable]) + penalty @ weights
        weights -= np.linalg.solve((slopes.T * chances * (1 - chances)) @ slopes + penalty, gradient)
    return Weights(*weights.round(2).tolist())


def cross_validate(cases: list[Case], first: Model, second: Model) -> float:
    """The share of right guesses. Cases come in pairs, and a pair stays in one fold."""
    right = 0
    for fold in range(FOLDS):
        rest = [case for index, case in enumerate(cases) if index // 2 % FOLDS != fold]
        held = [case for index, case in enumerate(cases) if index // 2 % FOLDS == fold]
        panel = Panel(first, second, fit(rest, first, second))
        right += sum(decide(question, panel).guess == label for question, label in held)
    return right / len(cases)


def main(size: str = "default") -> None:
    first, second = [Remembering(converted_model(model)) for model in SIZES[size]]
    cases = read_cases(CASES)
    weights = fit(cases, first, second)
    WEIGHTS_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(fitted_weights() | {size: weights})) + b"\n")
    print(f"{weights}: {cross_validate(cases, first, second):.1%} right in cross-validation")


if __name__ == "__main__":
    main(*sys.argv[1:])
