"""PEFT without the quantization libraries. It would import them, and some are installed without all that they need."""

import importlib
import sys

sys.modules.update(dict.fromkeys(("gptqmodel", "awq", "bitsandbytes")))
peft = importlib.import_module("peft")
