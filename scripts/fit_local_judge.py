"""Fits the probes of the default local judge to calibration/*tune.jsonl, and writes them into the package.

Usage: python scripts/fit_local_judge.py

The models' outputs are kept in .cache/, so only the first run is slow: about half an hour on two cores.
"""

import json
import shelve
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import save

from cueline.judges.local.asking import INSTRUCTIONS, ProbeScorer, claim_prompt, grounding_prompt
from cueline.judges.local.criteria import AllOf, Claim, Criterion, parse
from cueline.judges.local.entailing import EntailmentScorer
from cueline.judges.local.grounding import claims_of, evidence
from cueline.judges.local.models.catalog import LANGUAGE_MODEL, LAYERS, THREE_WAY
from cueline.judges.local.models.entailment import EntailmentModel
from cueline.judges.local.models.language_model import LanguageModel
from cueline.judges.local.models.layout import PROBES_FILE
from cueline.judges.local.models.store import converted_model
from cueline.judges.local.prose import plain
from cueline.model.judging.judge import Question
from cueline.model.messages import Message, ToolCall

ROOT = Path(__file__).parents[1]
COMPONENTS = 128
KERNEL_PENALTY, LINEAR_PENALTY = 0.1, 0.3
GROUNDED_FOLDS = 10

Row = dict[str, Any]
State = Callable[[str, str], np.ndarray]


class Example(NamedTuple):
    """What the two models make of a claim, the right answer, and the fold for cross-validation."""

    state: np.ndarray
    entailment: float | None
    label: bool
    fold: str


def read_rows() -> Iterator[Row]:
    for file in sorted((ROOT / "calibration").glob("*tune.jsonl")):
        for line in file.read_text(encoding="utf-8").splitlines():
            yield {**json.loads(line), "file": file.name}


def question_of(row: Row) -> Question:
    calls = tuple(ToolCall(**call) for call in row.get("tool_calls", ()))
    history = (Message("user", row["prompt"]),)
    return Question(
        row["kind"], row.get("criterion", ""), row["reply"], history=history, tool_calls=calls, field=row.get("field")
    )


def settled(criterion: Criterion, label: bool) -> Iterator[tuple[Claim, bool]]:
    """The claims whose truth follows from the label. A false "and" does not say which part is false."""
    if isinstance(criterion, Claim):
        yield criterion, label != criterion.negated
    elif label == isinstance(criterion, AllOf):
        for part in criterion.parts:
            yield from settled(part, label)


def claim_examples(rows: list[Row], state: State, entailment: EntailmentScorer) -> Iterator[Example]:
    """A fold is a whole file, since a score is too sure if it is calibrated on cases by the same author."""
    for row in rows:
        text, question = row["criterion"], question_of(row)
        criterion = parse(text) if row["kind"] == "condition" else Claim(plain(text).strip(), about_reply=False)
        for claim, label in settled(criterion, row["label"]):
            reply = ProbeScorer.readable(row["reply"], claim)
            entailed = entailment.of_short_reply(reply, claim, question)
            yield Example(state(*claim_prompt(reply, claim, question)), entailed, label, row["file"])


def sentence_examples(rows: list[Row], state: State, entailment: EntailmentScorer) -> dict[str, list[Example]]:
    """A false case is a true one with a change, so its new sentence is false."""
    examples: dict[str, list[Example]] = {"supported": [], "courtesy": []}
    for row in rows:
        originals = [each for each in rows if each["prompt"] == row["prompt"] and each["label"]]
        question, sentences = question_of(row), claims_of(row["reply"])
        if not row["label"]:
            sentences = [each for each in sentences if not any(each in claims_of(true["reply"]) for true in originals)]
        fold = str(zlib.crc32(row["prompt"].encode()) % GROUNDED_FOLDS)
        for sentence in sentences:
            read = state(*grounding_prompt(evidence(question), sentence, question))
            is_courtesy = any(sentence in true["courtesy"] for true in originals)
            examples["courtesy"].append(Example(read, None, is_courtesy, fold))
            if not is_courtesy:
                entailed = entailment.entailment(evidence(question), sentence, question)
                examples["supported"].append(Example(read, entailed, row["label"], fold))
    return examples


def columns(examples: list[Example]) -> list[np.ndarray]:
    """A missing entailment becomes NaN."""
    states, entailments, labels, folds = zip(*examples, strict=True)
    return [np.array(states, np.float64), np.array(entailments, np.float64), np.array(labels), np.array(folds)]


def kernel_ridge(kernel: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dual weights, and each example's score from a fit without its fold. `kernel` includes the penalty."""
    targets, inverse = 2.0 * labels - 1, np.linalg.inv(kernel)
    weights, held_out = inverse @ targets, np.zeros(len(labels))
    for fold in (folds == each for each in set(folds)):
        held_out[fold] = targets[fold] - np.linalg.solve(inverse[np.ix_(fold, fold)], weights[fold])
    return weights, held_out


def platt(labels: np.ndarray, *scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bias and weights that turn scores into log-odds, by Newton's method, and those log-odds."""
    inputs = np.column_stack([np.ones(len(labels)), *scores])
    # Softened labels keep the weights finite if no score is wrong.
    targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    line = np.zeros(inputs.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-inputs @ line))
        line -= np.linalg.solve((inputs.T * chances * (1 - chances)) @ inputs, inputs.T @ (chances - targets))
    return line, inputs @ line


def fit_claims(examples: list[Example]) -> dict[str, np.ndarray]:
    states, entailments, labels, folds = columns(examples)
    centred = states - (mean := states.mean(axis=0))
    components = np.linalg.eigh(centred.T @ centred)[1][:, : -COMPONENTS - 1 : -1]
    # The scale makes the states' mean squared length one, which sets the kernel's width.
    projection = (components / np.sqrt(np.square(centred).sum(axis=1).mean())).astype(np.float16, order="C")
    centres = (centred @ projection).astype(np.float16)
    gram = centres.astype(np.float64) @ centres.T
    kernel = np.exp(2 * gram - gram.diagonal() - gram.diagonal()[:, None])
    weights, held_out = kernel_ridge(kernel + KERNEL_PENALTY * np.eye(len(kernel)), labels, folds)
    (bias, slope), log_odds = platt(labels, held_out)
    short = ~np.isnan(entailments)
    joint, log_odds[short] = platt(labels[short], log_odds[short], entailments[short])
    for fold in sorted(set(folds)):
        show(fold, log_odds[folds == fold], labels[folds == fold])
    holds = np.append(bias, slope * weights)
    return {"mean": mean, "projection": projection, "centres": centres, "holds_weights": holds, "joint_weights": joint}


def fit_linear(name: str, examples: list[Example]) -> np.ndarray:
    states, entailments, labels, folds = columns(examples)
    centred = states - (mean := states.mean(axis=0))
    gram = centred @ centred.T / (scale := np.square(centred).sum(axis=1).mean())
    dual, held_out = kernel_ridge(gram + 1 + LINEAR_PENALTY * np.eye(len(gram)), labels, folds)
    (bias, slope, *others), log_odds = platt(labels, held_out, *([] if np.isnan(entailments).all() else [entailments]))
    show(name, log_odds, labels)
    weights = slope * centred.T @ dual / scale
    return np.array([bias + slope * dual.sum() - mean @ weights, *weights, *others])


def show(name: str, log_odds: np.ndarray, labels: np.ndarray) -> None:
    outcomes = np.array([ProbeScorer.band.outcome(each).value for each in log_odds])
    print(
        f"{name}: of {len(labels)} held out, {np.mean((log_odds > 0) == labels):.0%} right, "
        f"{np.mean(outcomes[~labels] == 'passed'):.0%} false passes, "
        f"{np.mean(outcomes[labels] == 'failed'):.0%} false fails, {np.mean(outcomes == 'unsure'):.0%} unsure"
    )


def stored(shelf: shelve.Shelf, compute: Callable[..., Any], *identity: object) -> Callable[..., Any]:
    def lookup(*texts: str) -> Any:
        if (key := json.dumps([*identity, *texts])) not in shelf:
            shelf[key] = compute(*texts)
        return shelf[key]

    return lookup


def main() -> None:
    language_model = LanguageModel(converted_model(LANGUAGE_MODEL), INSTRUCTIONS)
    entailment_model = EntailmentModel(converted_model(THREE_WAY))
    rows = list(read_rows())
    (ROOT / ".cache").mkdir(exist_ok=True)
    with shelve.open(str(ROOT / ".cache" / "judge-outputs")) as shelf:
        state = stored(shelf, language_model.state, LANGUAGE_MODEL.revision, LAYERS, INSTRUCTIONS)
        entailment_model.log_odds = stored(shelf, entailment_model.log_odds, THREE_WAY.revision)
        entailment = EntailmentScorer(entailment_model)
        claims = list(claim_examples([row for row in rows if row["kind"] != "grounded"], state, entailment))
        sentences = sentence_examples([row for row in rows if row["kind"] == "grounded"], state, entailment)
    linear = {f"{name}_weights": fit_linear(name, examples) for name, examples in sentences.items()}
    PROBES_FILE.write_bytes(save(fit_claims(claims) | linear))


if __name__ == "__main__":
    main()
