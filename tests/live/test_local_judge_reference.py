"""The local judge's 8-bit ONNX graphs against transformers, which runs in an environment of its own."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cueline.judges.local.asking import INSTRUCTIONS, claim_prompt
from cueline.judges.local.criteria import Claim
from cueline.judges.local.models.catalog import LANGUAGE_MODEL, LAYERS, SMALL, THREE_WAY
from cueline.judges.local.models.entailment import EntailmentModel
from cueline.judges.local.models.language_model import LanguageModel
from cueline.judges.local.models.probes import Probes
from cueline.judges.local.models.store import converted_model, download
from cueline.model.judging.judge import Question


@pytest.fixture
def cases(pytestconfig):
    lines = (pytestconfig.rootpath / "calibration" / "tune.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    # Only a long reply reaches the positions that far tokens share.
    return [*cases[:250:17], next(case for case in cases if case["category"] == "long")]


@pytest.fixture
def reference(pytestconfig):
    python = pytestconfig.rootpath / os.environ.get("REFERENCE_VENV", ".venv-reference") / "bin" / "python"

    def run(pairs, *arguments):
        command = [python, Path(__file__).with_name("reference_scores.py"), *map(str, arguments)]
        return np.array(json.loads(subprocess.check_output(command, input=json.dumps(pairs), text=True)))

    return run


def assert_close(actual, expected):
    gaps = np.abs(np.array(actual) - expected)
    print(f"Log-odds differ by {gaps.mean():.2f} on average and {gaps.max():.2f} at most.")
    assert gaps.mean() < 0.2
    assert gaps.max() < 0.7


@pytest.mark.parametrize("source", [THREE_WAY, SMALL], ids=lambda source: source.name)
def test_an_entailment_model_matches_transformers(source, cases, reference):
    pairs = [(case["reply"], case["criterion"]) for case in cases]
    model = EntailmentModel(converted_model(source))
    assert_close([model.log_odds(*pair) for pair in pairs], reference(pairs, download(source)))


def test_the_language_model_matches_transformers(cases, reference):
    question = Question("condition", "", "")
    prompts = [claim_prompt(case["reply"], Claim(case["criterion"], False), question) for case in cases[:-1:2]]
    rest = ("model.safetensors.index.json", "model-00002-of-00002.safetensors")
    whole = replace(LANGUAGE_MODEL, files=(*LANGUAGE_MODEL.files, *rest))
    expected = reference([(INSTRUCTIONS, text + query) for text, query in prompts], download(whole), LAYERS)

    model = LanguageModel(converted_model(LANGUAGE_MODEL), INSTRUCTIONS)
    holds = Probes.load().holds
    scaled = expected / np.sqrt(np.mean(expected**2, axis=1, keepdims=True))
    assert_close([holds(model.state(*prompt)) for prompt in prompts], [holds(state) for state in scaled])
