"""The local judge's 8-bit ONNX graphs against transformers, which runs in an environment of its own."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cueline.judges.local.asking import INSTRUCTIONS, claim_prompt
from cueline.judges.local.criteria import Claim
from cueline.judges.local.models import smollm
from cueline.judges.local.models.catalog import LANGUAGE_MODEL, LAYERS, SMALL, THREE_WAY
from cueline.judges.local.models.entailment import EntailmentModel
from cueline.judges.local.models.graph import GraphWriter
from cueline.judges.local.models.language_model import LanguageModel
from cueline.judges.local.models.layout import TOKENIZER
from cueline.judges.local.models.probes import Probes
from cueline.judges.local.models.store import converted_model, download
from cueline.model.judging.judge import Question


@pytest.fixture(scope="module")
def cases(pytestconfig):
    lines = (pytestconfig.rootpath / "calibration" / "tune.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    # Only a long reply reaches the positions that far tokens share.
    return [*cases[:250:7], next(case for case in cases if case["category"] == "long")]


@pytest.fixture(scope="module")
def reference(pytestconfig):
    python = pytestconfig.rootpath / os.environ.get("REFERENCE_VENV", ".venv-reference") / "bin" / "python"

    def run(pairs, *arguments):
        command = [python, Path(__file__).with_name("reference_scores.py"), *map(str, arguments)]
        return np.array(json.loads(subprocess.check_output(command, input=json.dumps(pairs), text=True)))

    return run


def assert_close(actual, expected, mean=0.2, most=0.7):
    gaps = np.abs(np.array(actual) - expected)
    print(f"Log-odds differ by {gaps.mean():.2f} on average and {gaps.max():.2f} at most.")
    assert gaps.mean() < mean
    assert gaps.max() < most


@pytest.mark.parametrize("source", [THREE_WAY, SMALL], ids=lambda source: source.name)
def test_an_entailment_model_matches_transformers(source, cases, reference):
    pairs = [(case["reply"], case["criterion"]) for case in cases]
    model = EntailmentModel(converted_model(source))
    assert_close([model.log_odds(*pair) for pair in pairs], reference(pairs, download(source)))


@pytest.fixture(scope="module")
def prompts(cases):
    question = Question("condition", "", "")
    return [claim_prompt(case["reply"], Claim(case["criterion"], False), question) for case in cases[:-1]]


@pytest.fixture(scope="module")
def expected_scores(prompts, reference):
    rest = ("model.safetensors.index.json", "model-00002-of-00002.safetensors")
    whole = replace(LANGUAGE_MODEL, files=(*LANGUAGE_MODEL.files, *rest))
    states = reference([(INSTRUCTIONS, text + query) for text, query in prompts], download(whole), LAYERS)
    holds = Probes.load().holds
    return [holds(state) for state in states / np.sqrt(np.mean(states**2, axis=1, keepdims=True))]


def scores(folder, prompts):
    model, holds = LanguageModel(folder, INSTRUCTIONS), Probes.load().holds
    return [holds(model.state(*prompt)) for prompt in prompts]


def test_the_language_model_matches_transformers_without_rounding(prompts, expected_scores, tmp_path, monkeypatch):
    monkeypatch.setattr(GraphWriter, "linear", lambda graph, x, matrix: graph.op("MatMul", x, graph.weight(matrix.T)))
    smollm.convert(source := download(LANGUAGE_MODEL), tmp_path)
    shutil.copyfile(source / TOKENIZER, tmp_path / TOKENIZER)
    actual = scores(tmp_path, prompts)
    # The weights take 7 GB, and pytest keeps the folders of its last sessions.
    shutil.rmtree(tmp_path)
    assert_close(actual, expected_scores, mean=0.005, most=0.02)


@pytest.mark.xfail(
    raises=AssertionError,
    strict=True,
    reason="Rounding moves this model's log-odds by about 0.3 on average and up to 1. See docs/local-judge.md.",
)
def test_the_language_model_matches_transformers(prompts, expected_scores):
    assert_close(scores(converted_model(LANGUAGE_MODEL), prompts), expected_scores)
