"""The models that the judge comes with, and the fitted weights that join their scores."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


@dataclass(frozen=True, slots=True)
class HubModel:
    name: str
    revision: str


THREE_WAY = HubModel(
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli", "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
)
ZERO_SHOT = HubModel("MoritzLaurer/deberta-v3-large-zeroshot-v2.0", "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2")
SMALL = HubModel("MoritzLaurer/deberta-v3-base-zeroshot-v2.0", "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8")

SIZES = {"default": (THREE_WAY, ZERO_SHOT), "small": (SMALL, SMALL)}
"""The model that reads a reply in context, and the one that reads it alone."""


class Weights(msgspec.Struct, frozen=True):
    in_context: float
    alone: float
    bias: float


UNFITTED = Weights(0.3, 0.3, 0.0)
"""For a user's own model. Their sum is below one since such models are too sure of themselves."""


def fitted_weights() -> dict[str, Weights]:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, Weights])
