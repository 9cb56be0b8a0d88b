"""Fits the probes of `local:large` to the `tune` cases in calibration/, and writes them into the package.

Usage: python scripts/fit_local_judge.py

The model's hidden states are kept in .cache/, so only the first run is slow.
"""

import hashlib
import json
import shelve
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from cueline.judges.local.criteria import AllOf, Claim, Criterion, parse
from cueline.judges.local.ensemble import FITTED, EnsembleScorer
from cueline.judges.local.grounding import claims_of, evidence
from cueline.judges.local.models.catalog import LARGE, LAYERS, SMALL
from cueline.judges.local.models.entailment import EntailmentModel
from cueline.judges.local.models.language_model import LanguageModel
from cueline.judges.local.models.store import converted_model
from cueline.judges.local.probe import INSTRUCTIONS, WEIGHTS_FILE, Probe, Probes, claim_prompt, grounding_prompt
from cueline.judges.local.prose import plain
from cueline.model.judging.judge import Question
from cueline.model.messages import Message, ToolCall

ROOT = Path(__file__).parents[1]
FOLDS = 10
# In units of the states' mean squared length.
PENALTY = 0.1
SHORT_CASES = 200

State = Callable[[str, str], np.ndarray]


class Example(NamedTuple):
    """The text and the query for the model, the right answer, and the fold for cross-validation."""

    prompt: tuple[str, str]
    label: bool
    fold: int
    others: tuple[float, ...] = ()
    """Scores of other models."""


def read_rows() -> list[dict]:
    """Of the short cases, only a fixed sample of whole pairs."""

    def read(name: str) -> list[dict]:
        return list(map(json.loads, (ROOT / "calibration" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()))

    short = sorted(read("tune"), key=lambda row: hashlib.sha256(row["id"][:-1].encode()).digest())
    return [*short[:SHORT_CASES], *read("long-tune"), *read("extra-tune"), *read("grounded-tune")]


def question_of(row: dict) -> Question:
    calls = tuple(ToolCall(**call) for call in row.get("tool_calls", ()))
    history = (Message("user", row["prompt"]),)
    return Question(row["kind"], row.get("criterion", ""), row["reply"], history=history, tool_calls=calls)


def fold_of(row: dict) -> int:
    """Cases with the same prompt are near copies, so they stay in one fold."""
    return zlib.crc32(row["prompt"].encode()) % FOLDS


def settled(criterion: Criterion, label: bool) -> Iterator[tuple[Claim, bool]]:
    """The claims whose truth follows from the label. A false "and" does not say which part is false."""
    if isinstance(criterion, Claim):
        yield criterion, label != criterion.negated
    elif label == isinstance(criterion, AllOf):
        for part in criterion.parts:
            yield from settled(part, label)


def claim_examples(rows: list[dict]) -> Iterator[Example]:
    for row in rows:
        text = row["criterion"]
        criterion = parse(text) if row["kind"] == "condition" else Claim(plain(text).strip(), about_reply=False)
        for claim, label in settled(criterion, row["label"]):
            yield Example(claim_prompt(row["reply"], claim, question_of(row)), label, fold_of(row))


def sentence_examples(rows: list[dict], small: EnsembleScorer) -> tuple[list[Example], list[Example]]:
    """For `supported` and for `courtesy`. A false case is a true one with a change, so its new sentence is false."""
    supported, courtesy = [], []
    for row in rows:
        originals = [each for each in rows if each["prompt"] == row["prompt"] and each["label"]]
        question, sentences = question_of(row), claims_of(row["reply"])
        if not row["label"]:
            sentences = [each for each in sentences if not any(each in claims_of(true["reply"]) for true in originals)]
        for sentence in sentences:
            prompt = grounding_prompt(evidence(question), sentence, question)
            is_courtesy = any(sentence in true["courtesy"] for true in originals)
            courtesy.append(Example(prompt, is_courtesy, fold_of(row)))
            if not is_courtesy:
                entailed = small.entailment(evidence(question), sentence, question)
                supported.append(Example(prompt, row["label"], fold_of(row), (entailed,)))
    return supported, courtesy


def ridge(states: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    mean = states.mean(axis=0)
    centred = states - mean
    gram = centred @ centred.T
    weights = centred.T @ np.linalg.solve(gram + PENALTY * gram.diagonal().mean() * np.eye(len(gram)), 2.0 * labels - 1)
    return weights, -mean @ weights


def fit(name: str, examples: list[Example], state: State) -> tuple[Probe, list[float]]:
    """Ridge regression, scaled to log-odds by its scores on held-out folds. Also gives the weights of `others`."""
    states = np.array([state(*each.prompt) for each in examples], np.float64)
    labels, folds = np.array([each.label for each in examples]), np.array([each.fold for each in examples])
    held_out = np.zeros(len(examples))
    for fold in range(FOLDS):
        weights, bias = ridge(states[folds != fold], labels[folds != fold])
        held_out[folds == fold] = states[folds == fold] @ weights + bias
    inputs = np.array([[1, score, *each.others] for score, each in zip(held_out, examples, strict=True)])
    shift, slope, *others = line = platt(inputs, labels)
    print(f"{name}: {np.mean((inputs @ line > 0) == labels):.1%} of {len(labels)} right in cross-validation")
    weights, bias = ridge(states, labels)
    probe = Probe(round(float(slope * bias + shift), 4), (slope * weights).round(5).tolist())
    return probe, np.round(others, 4).tolist()


def platt(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Platt scaling, by Newton's method. Its softened labels keep the weights finite if no score is wrong."""
    targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    line = np.zeros(inputs.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-inputs @ line))
        line -= np.linalg.solve((inputs.T * chances * (1 - chances)) @ inputs, inputs.T @ (chances - targets))
    return line


def fit_probes(rows: list[dict], state: State, small: EnsembleScorer) -> Probes:
    claims = list(claim_examples([row for row in rows if row["kind"] != "grounded"]))
    facts, sentences = sentence_examples([row for row in rows if row["kind"] == "grounded"], small)
    supported, [entailment] = fit("supported", facts, state)
    return Probes(fit("holds", claims, state)[0], supported, fit("courtesy", sentences, state)[0], entailment)


def main() -> None:
    model = LanguageModel(converted_model(LARGE), INSTRUCTIONS)
    small = EntailmentModel(converted_model(SMALL))
    (ROOT / ".cache").mkdir(exist_ok=True)
    with shelve.open(str(ROOT / ".cache" / "judge-states")) as stored:

        def state(text: str, query: str) -> np.ndarray:
            if (key := json.dumps([LARGE.revision, LAYERS, INSTRUCTIONS, text, query])) not in stored:
                stored[key] = model.state(text, query)
            return stored[key]

        probes = fit_probes(read_rows(), state, EnsembleScorer(small, small, FITTED["small"]))
    WEIGHTS_FILE.write_bytes(msgspec.json.encode(probes) + b"\n")


if __name__ == "__main__":
    main()
