"""Runs llama.cpp's converter on several folders in one process, since its imports take longer than a small model.

python -m tests.peers.their_converter TYPE FOLDER...

The results lie beside each folder, as theirs-NAME.gguf and mmproj-theirs-NAME.gguf.
"""

import json
import logging
import os
import runpy
import sys
from pathlib import Path

SOURCE = Path(os.environ["WEIGHTSMITH_LLAMA_SOURCE"])
sys.path[:0] = [str(SOURCE), str(SOURCE / "gguf-py")]

from conversion import base, gemma, llava, qwen, qwen3vl  # noqa: E402


def adapt() -> None:
    # The converter knows a splitting only by the ids of published vocabularies.
    by_ids = base.TextModel.get_vocab_base_pre
    base.TextModel.get_vocab_base_pre = lambda model, words: "qwen2" if len(words) < 1000 else by_ids(model, words)
    # This gives the layout that b9222 loads too.
    qwen.Qwen3_5TextModel._SHARED_INPUT_MERGES = ()
    # It passes over the embeddings, and so loses the one that b9222 wants for a break between rows of a picture.
    llava.LlavaVisionModel.filter_tensors = classmethod(lambda _, tensor: tensor)
    # It expects these two as they were published, and not as transformers saves them today.
    qwen3vl.Qwen3VLMoeTextModel.modify_tensors = qwen.Qwen2MoeModel.modify_tensors
    gemma.Gemma3VisionModel.map_tensor_name = lambda model, name: base.ModelBase.map_tensor_name(
        model, name.replace("vision_tower.", "vision_tower.vision_model.").replace("model.vision_model", "model")
    )


def _run(*arguments) -> None:
    sys.argv = ["convert", *map(str, arguments)]
    runpy.run_path(str(SOURCE / "convert_hf_to_gguf.py"), run_name="__main__")


def convert(folder: Path, type_name: str) -> None:
    config = json.loads((folder / "config.json").read_text())
    # It takes for granted that every Qwen3.5 has such a layer.
    qwen.Qwen3_5TextModel.no_mtp = config["model_type"] == "qwen3_5_text"
    output = folder.parent / f"theirs-{folder.name}.gguf"
    _run(folder, "--outtype", type_name, "--outfile", output)
    if "vision_config" in config:
        _run(folder, "--outtype", type_name, "--outfile", output.with_name(f"mmproj-{output.name}"), "--mmproj")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    adapt()
    _, wanted, *paths = sys.argv
    for path in paths:
        convert(Path(path), wanted)
