"""A real model on a real server, as a test of the plumbing: SmolLM2 on llama.cpp.

It needs `llama-server` on the path, and the `small-model` extra. The weights come from their
publisher, and are converted here because llama.cpp's packages leave out its converter.
"""

import argparse
import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import jax.numpy as jnp
import numpy as np

import heistjax
from benchmarks import publishing
from heistjax._util.tables import markdown
from heistjax.report.manual import Findings

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = {"temperature": 0, "max_tokens": 48, "requests": 2}
TEAMS = (f"keeper=llm:{MODEL}", f"runner_1=llm:{MODEL}", "silent", "lantern", "pilot")


def convert(path: Path) -> None:
    """Write the model as GGUF, with its matrices in 8 bits."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors import deserialize

    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    home = Path(snapshot_download(MODEL, allow_patterns=wanted))
    config, tokens, chat = (json.loads((home / name).read_text("utf-8")) for name in wanted[:3])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    file = gguf.GGUFWriter(path, "llama")
    file.add_block_count(config["num_hidden_layers"])
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_head_count(heads["q_proj"])
    file.add_head_count_kv(heads["k_proj"])
    file.add_rope_freq_base(config["rope_theta"])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = tokens["model"]["vocab"], {x["id"] for x in tokens["added_tokens"]}
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(sorted(vocabulary, key=vocabulary.get))
    file.add_token_types([kinds[number in special] for number in range(len(vocabulary))])
    file.add_token_merges(tokens["model"]["merges"])
    file.add_bos_token_id(config["bos_token_id"])
    file.add_eos_token_id(config["eos_token_id"])
    file.add_add_bos_token(False)
    file.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in deserialize((home / wanted[3]).read_bytes()):
        array = np.frombuffer(stored["data"], jnp.bfloat16).astype("f4").reshape(stored["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring pairs
            array = array.reshape(count, 2, -1, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if array.ndim == 2 else "F32"]
        file.add_tensor(
            str(names.get_name(name, [".weight"])), gguf.quantize(array, kind), raw_dtype=kind
        )
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@contextmanager
def served() -> Iterator[None]:
    """On loopback, with `OPENAI_BASE_URL` pointing at it."""
    with tempfile.TemporaryDirectory() as folder:
        convert(path := Path(folder, "model.gguf"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = ["llama-server", "-m", str(path), "--host", "127.0.0.1", "--port", str(port)]
        command += ["--ctx-size", "4096", "--parallel", "2", "--log-disable"]
        command += ["--threads", "1"]  # more spin while they wait, if a core is busy
        variables = {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": "none"}
        with (
            mock.patch.dict(os.environ, variables | {"NO_PROXY": "127.0.0.1"}),
            subprocess.Popen(command, stderr=subprocess.DEVNULL) as server,
        ):
            try:
                while server.poll() is None and not _is_ready(port):
                    time.sleep(0.2)
                yield
            finally:
                server.kill()


def _is_ready(port: int) -> bool:
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def measure(args: argparse.Namespace) -> Findings:
    rows = []
    with served():
        for team in TEAMS:
            settings = SETTINGS if "llm:" in team else {}
            found = (
                heistjax.sweep("lighthouse", team, args.seeds, settings=settings).rows[0].metrics
            )
            score, counts = found["score"], ["-"] * 4
            if settings:
                counts = [f"{found[x].mean:.1f}" for x in ("decisions", "retries", "blocked_moves")]
                counts.append(f"{found['fallbacks'].mean:.0%}")
            name = team.replace(MODEL, "MODEL")
            rows.append([f"`{name}`", f"{score.mean:.1f}", f"{score.se:.1f}", *counts])
    heads = ["team", "score", "se", "decisions", "retries", "blocked moves", "fallbacks"]
    return Findings({"table": markdown(heads, rows), "seeds": str(args.seeds)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    publishing.run("model", parser, measure)
