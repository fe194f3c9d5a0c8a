"""Prints the names and shapes that transformers would save for each config in a JSON list. Runs under torch_python."""

import json
import sys

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.core_model_loading import revert_weight_conversion


def saved_shapes(config: dict) -> dict[str, list[int]]:
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config))
    return {name: list(tensor.shape) for name, tensor in revert_weight_conversion(model, model.state_dict()).items()}


if __name__ == "__main__":
    print(json.dumps([saved_shapes(config) for config in json.loads(sys.argv[1])]))
