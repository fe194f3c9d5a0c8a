"""Prints the seconds that llm-compressor's data-free path takes.

python -m tests.bench.their_packing SOURCE SCHEME OUT
"""

import os
import sys
import time

from llmcompressor import model_free_ptq

if __name__ == "__main__":
    source, scheme, output = sys.argv[1:]
    start = time.perf_counter()
    model_free_ptq(source, output, scheme, ignore=["lm_head", "model.embed_tokens"], device="cpu")
    os.sync()
    print(time.perf_counter() - start)
