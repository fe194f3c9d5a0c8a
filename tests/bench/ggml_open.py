"""Prints the milliseconds that one call of gguf_init_from_file takes.

This is a process of its own, as `info` is. In a long-lived one the time depends on what the heap held before: pages
that are already mapped nearly halve it.
"""

import sys
import time
from pathlib import Path

from tests.peers import ggml, ggml_reader

if __name__ == "__main__":
    model = Path(sys.argv[1])
    ggml.library()
    start = time.perf_counter()
    ggml_reader.open_header(model)
    print((time.perf_counter() - start) * 1000)
