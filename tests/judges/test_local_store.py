"""Downloading, converting and caching, with a tiny model of random weights."""

import json
import os
import shutil
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file

import cueline
from cueline.judges.local import LocalJudge
from cueline.judges.local.models.catalog import SMALL
from cueline.judges.local.models.store import converted_model
from cueline.model.judging.judge import Question
from cueline.support.errors import UsageError

pytestmark = pytest.mark.extras

QUESTION = Question("condition", "It greets", "hello there")
WIDTH = 24
CONFIG = {
    "model_type": "deberta-v2",
    "hidden_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 64,
    "position_buckets": 16,
    "layer_norm_eps": 1e-7,
    "id2label": {"0": "contradiction", "1": "ENTAILMENT", "2": "neutral"},
    "hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": "p2c|c2p",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
}
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"[UNK]": 0, "hello": 1, "greets": 2}, "unk_token": "[UNK]"},
}


def write_weights(folder, seed):
    layer = "deberta.encoder.layer.0"
    square = ["attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj"]
    square += ["attention.output.dense", "intermediate.dense", "output.dense"]
    normalized = ["deberta.embeddings", "deberta.encoder", f"{layer}.attention.output", f"{layer}.output"]
    shapes = {
        **{f"{layer}.{name}": (WIDTH, WIDTH) for name in square},
        **{f"{name}.LayerNorm": (WIDTH,) for name in normalized},
        "deberta.embeddings.word_embeddings": (3, WIDTH),
        "deberta.encoder.rel_embeddings": (32, WIDTH),
        "pooler.dense": (WIDTH, WIDTH),
        "classifier": (3, WIDTH),
    }
    random = np.random.default_rng(seed)
    tensors = {f"{name}.weight": random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    tensors |= {f"{name}.bias": np.zeros(shape[0], np.float32) for name, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors")


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("CUELINE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "models"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    write_weights(folder, seed=1)
    return folder


@pytest.fixture
def hub(folder, tmp_path):
    """Serves `folder` on loopback as the small model, and starts processes that use it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.command, self.path))
            file = folder / self.path.rpartition("/")[2]
            body = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if body else 404)
            self.send_header("X-Repo-Commit", SMALL.revision)
            self.send_header("ETag", sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    def start():
        script = (
            "import asyncio; from cueline.model.judging.judge import Question;"
            "from cueline.judges.local import LocalJudge;"
            f"print(asyncio.run(LocalJudge('small')({QUESTION!r})).score)"
        )
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", script], env=env, text=True, **pipes)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(requests=requests, start=start)
        server.shutdown()


def test_processes_that_start_together_download_once_and_later_ones_ask_nothing(hub):
    (first, first_log), (second, second_log) = [process.communicate() for process in [hub.start(), hub.start()]]
    assert 0 < float(first) == float(second) < 1
    assert (first_log + second_log).count("setting up") == 1
    pinned = f"/{SMALL.name}/resolve/{SMALL.revision}/"
    assert hub.requests.count(("GET", f"{pinned}model.safetensors")) == 1
    assert [path for _, path in hub.requests if not path.startswith(pinned)] == []

    hub.requests.clear()
    assert hub.start().communicate() == (first, "")
    assert hub.requests == []


def test_a_failed_download_gives_the_cause_and_the_remedy(hub, folder):
    (folder / "model.safetensors").unlink()
    last_line = hub.start().communicate()[1].splitlines()[-1]
    assert "UsageError: The local judge could not download" in last_line
    assert "404" in last_line
    assert "LocalJudge(FOLDER)" in last_line


def test_a_failed_download_names_the_first_cause_without_a_signed_address(monkeypatch):
    def fail(*_, **__):
        cause = ConnectionError("bad certificate for https://me:pw@cdn.example/file?Signature=abc")
        raise OSError("Please check your connection.") from cause

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    with pytest.raises(UsageError, match=r": ConnectionError: bad certificate for https://cdn.example/file\. Check"):
        converted_model(SMALL)


async def test_a_folder_is_converted_again_when_it_changes(folder):
    before = await LocalJudge(folder)(QUESTION)
    assert await LocalJudge(str(folder))(QUESTION) == before
    write_weights(folder, seed=2)
    assert (await LocalJudge(folder)(QUESTION)).score != before.score


async def test_an_interrupted_conversion_is_done_again(folder):
    converted = converted_model(folder)
    partial = converted.rename(converted.with_suffix(".partial"))
    (partial / "weights.bin").write_bytes(b"half")
    assert 0 < (await LocalJudge(folder)(QUESTION)).score < 1
    assert not partial.exists()


async def test_a_damaged_cache_says_what_to_delete(folder):
    (converted_model(folder) / "weights.bin").write_bytes(b"half")
    with pytest.raises(UsageError, match=r"Delete .* to have it made again"):
        await LocalJudge(folder)(QUESTION)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
async def test_a_broken_or_missing_file_is_named(folder, models, name):
    (folder / name).write_text("nonsense")
    with pytest.raises(UsageError, match=f"cannot use .*{name}"):
        await LocalJudge(folder)(QUESTION)
    assert not any(path.is_dir() for path in models.iterdir())
    (folder / name).unlink()
    with pytest.raises(UsageError, match=f"has no {name}"):
        await LocalJudge(folder)(QUESTION)


@pytest.mark.parametrize(
    "change",
    [{"model_type": "bert"}, {"id2label": {"0": "sad", "1": "glad"}}, {"share_att_key": False}, {"hidden_size": 48}],
)
async def test_another_kind_of_model_is_refused(folder, change):
    (folder / "config.json").write_text(json.dumps(CONFIG | change))
    with pytest.raises(UsageError, match="needs a DeBERTa-v3 entailment model"):
        await LocalJudge(folder)(QUESTION)


async def test_a_wrong_path_is_found_on_entering(folder):
    shutil.rmtree(folder)
    judge = LocalJudge(folder)
    with pytest.raises(UsageError, match="is not a folder"):
        await judge.__aenter__()


async def test_an_unwritable_cache_names_the_variable(folder, models):
    models.parent.write_text("a file in the way")
    with pytest.raises(UsageError, match="CUELINE_CACHE_DIR"):
        await LocalJudge(folder)(QUESTION)


async def test_a_missing_package_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UsageError, match=r"cueline\[local\]"):
        await LocalJudge()(QUESTION)


def test_the_fingerprint_follows_the_models_and_loads_none(folder, models):
    before = LocalJudge(folder).fingerprint
    assert LocalJudge(str(folder)).fingerprint == before
    write_weights(folder, seed=2)
    assert len({before, *(LocalJudge(each).fingerprint for each in (folder, "small", None))}) == 4
    assert not models.exists()


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("deciding.py", "\n", "\n\n"), ("models/graph.py", "\n", "\n\n"), ("models/probes.safetensors", "mean", "name")],
)
def test_the_fingerprint_follows_the_code_and_the_weights(tmp_path, file, old, new):
    copy = shutil.copytree(Path(cueline.__file__).parent, tmp_path / "cueline")
    command = [sys.executable, "-c", "from cueline.judges.local import LocalJudge; print(LocalJudge().fingerprint)"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == LocalJudge().fingerprint
    edited = copy / "judges" / "local" / file
    edited.write_bytes(edited.read_bytes().replace(old.encode(), new.encode()))
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() != LocalJudge().fingerprint
