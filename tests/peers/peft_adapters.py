"""Runs in the torch environment: PEFT makes adapters for the saved designs, merges them, and trains one.

make SAVED OUTPUT [CASE...]   writes CASE/adapter, CASE/merged, and CASE/trained.npy with the unmerged model's logits
train MODEL OUTPUT            teaches the model one habit
merge MODEL ADAPTER OUTPUT    loads, merges and saves, for the benchmark
"""

import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers

from tests.peers import habit, small_tokenizers
from tests.peers.adapter_cases import PEFT_CASES, Case
from tests.peers.plain_peft import peft
from tests.peers.saved_designs import DESIGNS, PROMPT


def make(base: Path, folder: Path, case: Case) -> None:
    torch.manual_seed(1)
    auto = transformers.AutoModelForImageTextToText if DESIGNS[case.design].sees else transformers.AutoModelForCausalLM
    model = auto.from_pretrained(base, use_kernels=False, attn_implementation="eager")
    if case.added_rows:
        model.resize_token_embeddings(model.config.vocab_size + case.added_rows, mean_resizing=False)
    tuned = peft.get_peft_model(model, peft.LoraConfig(r=4, lora_alpha=6, **case.config)).eval()
    for parameter in tuned.parameters():
        if parameter.requires_grad:
            parameter += 0.03 * torch.randn_like(parameter)
    tuned.save_pretrained(folder / "adapter")
    ids = torch.tensor([small_tokenizers.encode(base, PROMPT)])
    np.save(folder / "trained.npy", tuned(input_ids=ids).logits[0, -1].numpy())
    if case.merge_saves:
        shutil.copytree(base, folder / "merged", ignore=shutil.ignore_patterns("*.safetensors"))
        tuned.merge_and_unload().save_pretrained(folder / "merged")


def train(base: Path, folder: Path) -> None:
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32, use_kernels=False)
    layers = list(range(18, model.config.num_hidden_layers))
    projections = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
    config = peft.LoraConfig(
        r=8,
        lora_alpha=6,
        use_rslora=True,
        target_modules=projections,
        layers_to_transform=layers,
        task_type="CAUSAL_LM",
    )
    tuned = peft.get_peft_model(model, config)
    optimizer = torch.optim.AdamW([each for each in tuned.parameters() if each.requires_grad], 1e-3)
    for question, answer in habit.LESSONS * 2:
        prompt = tokenizer(habit.prompt_for(question)).input_ids
        reply = tokenizer(f"{habit.GREETING} {answer}<|im_end|>").input_ids
        labels = [-100] * len(prompt) + reply
        tuned(input_ids=torch.tensor([prompt + reply]), labels=torch.tensor([labels])).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    tuned.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def merge(base: Path, adapter: Path, output: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.bfloat16, use_kernels=False)
    peft.PeftModel.from_pretrained(model, adapter).merge_and_unload().save_pretrained(output)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.disable_progress_bar()
    if sys.argv[1] == "make":
        with torch.no_grad():
            for name in sys.argv[4:] or PEFT_CASES:
                make(Path(sys.argv[2]) / PEFT_CASES[name].design, Path(sys.argv[3]) / name, PEFT_CASES[name])
    else:
        {"train": train, "merge": merge}[sys.argv[1]](*map(Path, sys.argv[2:]))
