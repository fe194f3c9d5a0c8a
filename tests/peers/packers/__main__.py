"""Runs in the torch environment: python -m tests.peers.packers FOLDER LIBRARY..."""

import importlib
import sys
from pathlib import Path

import torch

torch.set_grad_enabled(False)
torch.set_num_threads(1)
for library in sys.argv[2:]:
    torch.manual_seed(0)
    importlib.import_module(f"tests.peers.packers.by_{library}").write(Path(sys.argv[1]) / library)
