"""The local judge's 8-bit ONNX graphs against transformers, which runs in an environment of its own."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from cueline.judges.local.catalog import SMALL, THREE_WAY, ZERO_SHOT
from cueline.judges.local.entailment import EntailmentModel
from cueline.judges.local.store import converted_model, download


@pytest.mark.parametrize("model", [THREE_WAY, ZERO_SHOT, SMALL], ids=lambda model: model.name)
def test_scores_match_transformers(model, pytestconfig):
    lines = (pytestconfig.rootpath / "calibration" / "tune.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    # Only a long reply reaches the positions that far tokens share.
    chosen = [*cases[:250:17], next(case for case in cases if case["category"] == "long")]
    pairs = [(case["reply"], case["criterion"]) for case in chosen]

    python = pytestconfig.rootpath / os.environ.get("REFERENCE_VENV", ".venv-reference") / "bin" / "python"
    command = [python, Path(__file__).with_name("reference_scores.py"), download(model)]
    expected = json.loads(subprocess.check_output(command, input=json.dumps(pairs), text=True))

    converted = EntailmentModel(converted_model(model))
    gaps = np.abs(np.array([converted.log_odds(*pair) for pair in pairs]) - expected)
    print(f"Log-odds differ by {gaps.mean():.2f} on average and {gaps.max():.2f} at most.")
    assert gaps.mean() < 0.2
    assert gaps.max() < 0.7
