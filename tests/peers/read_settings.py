"""Prints as JSON what transformers makes of the special tokens and settings of each folder."""

import json
import sys

from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig


def token_ids(holder) -> dict:
    return {role: getattr(holder, f"{role}_token_id", None) for role in ("bos", "eos", "pad")}


def report(folder: str) -> dict:
    tokenizer, config = AutoTokenizer.from_pretrained(folder), AutoConfig.from_pretrained(folder)
    generation = GenerationConfig.from_pretrained(folder)
    found = {
        "tokenizer": token_ids(tokenizer),
        "config": token_ids(config),
        "text_config": token_ids(config.get_text_config()),
        "generation": token_ids(generation),
        "tokens": len(tokenizer),
        "encoded": tokenizer("a").input_ids,
        "settings": json.loads(config.to_json_string()) | generation.to_diff_dict(),
    }
    if config.model_type == "llama":
        prompt = tokenizer("One, two, three", return_tensors="pt")
        model = AutoModelForCausalLM.from_pretrained(folder, use_kernels=False)
        output = model.generate(**prompt, max_new_tokens=4, do_sample=False)
        found["generated"] = output[0, prompt.input_ids.shape[1] :].tolist()
    return found


if __name__ == "__main__":
    print(json.dumps([report(folder) for folder in sys.argv[1:]]))
