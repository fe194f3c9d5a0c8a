"""Runs in the torch environment: loads each folder as a user would, and saves the weights that it then runs with."""

import sys

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

for folder in sys.argv[1:]:
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True, use_kernels=False
    )
    assert not any(report.values()), report
    assert model(torch.tensor([[1, 2, 3]])).logits.isfinite().all()
    save_file(
        {name: tensor.float() for name, tensor in model.state_dict().items() if name.endswith(".weight")},
        f"{folder}.loaded",
    )
