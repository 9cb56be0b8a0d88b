"""Reads answers from the language model's hidden state. `scripts/fit_local_judge.py` fits the weights."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from cueline.judges.local.models.language_model import Array
from cueline.judges.local.models.layout import PROBES_FILE


@dataclass(frozen=True, slots=True)
class Probes:
    """Each method gives log-odds. A vector of linear weights starts with its bias."""

    mean: Array
    projection: Array
    """To the principal components of the tuning cases' states."""
    centres: Array
    """The tuning cases' states, projected."""
    holds_weights: Array
    joint_weights: Array
    supported_weights: Array
    courtesy_weights: Array

    @classmethod
    @cache
    def load(cls) -> Self:
        """The weights that come with cueline."""
        return cls(**{name: array.astype(np.float64) for name, array in load_file(PROBES_FILE).items()})

    def holds(self, state: Array, entailment: float | None = None) -> float:
        """That a claim holds, joined with the entailment model's log-odds if there are any.

        It is a kernel regression, so a state unlike any tuning case gets a score near zero, which is `unsure`.
        """
        distances = np.square(self.centres - (state - self.mean) @ self.projection).sum(axis=1)
        alone = _linear(self.holds_weights, np.exp(-distances))
        return alone if entailment is None else _linear(self.joint_weights, np.array([alone, entailment]))

    def supported(self, state: Array, entailment: float) -> float:
        """That tool results support a sentence."""
        return _linear(self.supported_weights, np.append(state, entailment))

    def courtesy(self, state: Array) -> float:
        """That a sentence needs no support."""
        return _linear(self.courtesy_weights, state)


def _linear(weights: Array, inputs: Array) -> float:
    return float(weights[0] + weights[1:] @ inputs)
