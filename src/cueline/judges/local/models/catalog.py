"""The models that the judge comes with."""

from dataclasses import dataclass

from cueline.judges.local.models.layout import CONFIG, SOURCE_FILES, TOKENIZER


@dataclass(frozen=True, slots=True)
class HubModel:
    """A model on the Hugging Face hub, and the files of it that are needed."""

    name: str
    revision: str
    files: tuple[str, ...] = SOURCE_FILES


LAYERS = 22
"""How many of the language model's 36 layers are run. The later ones only turn its answer into words."""
QUERY_HEADS, KEY_HEADS, HEAD_SIZE = 16, 4, 128
LOWER_LAYERS_FILE = "model-00001-of-00002.safetensors"

LANGUAGE_MODEL = HubModel(
    "HuggingFaceTB/SmolLM3-3B", "fcdab600285a1a9288ed2b08a38e2499bb9cca79", (CONFIG, TOKENIZER, LOWER_LAYERS_FILE)
)
THREE_WAY = HubModel(
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli", "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
)
SMALL = HubModel("MoritzLaurer/deberta-v3-base-zeroshot-v2.0", "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8")
