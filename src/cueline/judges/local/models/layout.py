"""The files of a model folder, and what its `config.json` says."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from cueline.support.disk import is_file
from cueline.support.errors import UsageError

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
SOURCE_FILES = (CONFIG, TOKENIZER, WEIGHTS)
GRAPH = "model.onnx"
PROBES_FILE = Path(__file__).with_name("probes.safetensors")

_Size = Annotated[int, msgspec.Meta(gt=0)]


class Config(msgspec.Struct, frozen=True):
    """A DeBERTa-v3 classifier of any size. Variants that the graph does not implement are refused."""

    model_type: Literal["deberta-v2"]
    hidden_size: _Size
    num_hidden_layers: _Size
    num_attention_heads: _Size
    max_position_embeddings: _Size
    position_buckets: _Size
    layer_norm_eps: float
    id2label: dict[int, str]
    hidden_act: Literal["gelu"]
    norm_rel_ebd: Literal["layer_norm"]
    pos_att_type: list[str] | str
    relative_attention: bool
    share_att_key: bool
    position_biased_input: bool
    pooler_hidden_act: Literal["gelu"] = "gelu"
    type_vocab_size: Literal[0] = 0
    conv_kernel_size: Literal[0] = 0
    max_relative_positions: Literal[-1] = -1

    def __post_init__(self) -> None:
        both_ways = "c2p" in self.pos_att_type and "p2c" in self.pos_att_type
        if not (both_ways and self.relative_attention and self.share_att_key) or self.position_biased_input:
            raise ValueError("its attention is not that of DeBERTa-v3")
        if len(self.id2label) < 2 or "entailment" not in map(str.lower, self.id2label.values()):
            raise ValueError("id2label needs the label 'entailment' and at least one other")

    def label_index(self, name: str) -> int | None:
        return next((index for index, label in self.id2label.items() if label.lower() == name), None)


def read_config(folder: Path) -> Config:
    try:
        return msgspec.json.decode((folder / CONFIG).read_bytes(), type=Config)
    except msgspec.DecodeError as error:
        raise unusable(folder / CONFIG, error) from error


def folder_key(folder: Path) -> str:
    """Changes when the files do, without reading a gigabyte at every start."""
    stats = [(folder / name).stat() for name in SOURCE_FILES if is_file(folder / name)]
    identity = (folder.as_posix(), [(stat.st_size, stat.st_mtime_ns) for stat in stats])
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:40]


def unusable(file: Path, error: Exception) -> UsageError:
    return UsageError(
        f"The local judge cannot use {file}: {error}. "
        "It needs a DeBERTa-v3 entailment model. If this is one, delete the file and download it again."
    )
