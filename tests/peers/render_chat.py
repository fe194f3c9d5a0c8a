"""Loads a folder with transformers, and prints as JSON what its chat template makes of one message."""

import json
import sys

from transformers import AutoModelForCausalLM, AutoTokenizer

if __name__ == "__main__":
    folder, message = sys.argv[1:]
    AutoModelForCausalLM.from_pretrained(folder)
    chat = [{"role": "user", "content": message}]
    print(json.dumps(AutoTokenizer.from_pretrained(folder).apply_chat_template(chat, tokenize=False)))
