"""Packs a trained model in each scheme, and prints how it compares with compressed-tensors' own rounding.

python -m tests.peers.pack_trained SOURCE FOLDER ROWS SCHEME..., in the torch environment. A row is 128 tokens.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
import transformers
from compressed_tensors.quantization import fake_quantize
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

from tests.peers.packed_loading import dead_patterns, load_unpacked, weights_that_differ, weightsmith

TEXT = Path(__file__).parents[2] / "resources" / "text" / "measuring.txt"
JOINED = ({"q_proj", "k_proj", "v_proj"}, {"gate_proj", "up_proj"})


def by_the_library(name: str, weights: dict, arguments) -> torch.Tensor:
    """As llm-compressor's data-free path rounds it."""
    parent, _, leaf = name.rpartition(".")
    values = weights[name]
    height, width = arguments.block_structure or (1, arguments.group_size or values.shape[1])
    blocks = torch.nn.functional.pad(values, (0, 0, 0, -len(values) % height))
    blocks = blocks.unflatten(1, (-1, width)).unflatten(0, (-1, height))
    outer = None
    if arguments.strategy == "tensor_group":
        siblings = next((each for each in JOINED if leaf in each), {leaf})
        peak = max(weights[f"{parent}.{each}"].abs().max() for each in siblings)
        outer = generate_gparam(-peak, peak)
    scale, zero = calculate_qparams(blocks.amin((1, 3)), blocks.amax((1, 3)), arguments, outer)
    return fake_quantize(values, scale.to(values.dtype), zero, arguments, global_scale=outer).to(values.dtype)


class Judge:
    def __init__(self, source: Path, rows: int):
        sees = "vision_config" in json.loads((source / "config.json").read_text())
        self.auto = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
        self.model = self.auto.from_pretrained(source)
        linears = (each for each in self.model.named_modules() if isinstance(each[1], torch.nn.Linear))
        self.weights = {name: module.weight.clone() for name, module in linears}
        self.seen = self.features(self.model) if sees else None
        self.model.float()
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        tokens = tokenizer(TEXT.read_text()).input_ids
        pieces = torch.tensor(tokens[: len(tokens) // 128 * 128]).view(-1, 128)
        # Without the token that its texts start with, SmolVLM is thrown far off by any rounding at all.
        start = torch.tensor(tokenizer("<|im_start|>User:").input_ids).expand(rows, -1)
        self.tokens = torch.cat([start, pieces[:: len(pieces) // rows][:rows]], dim=1)
        self.expected = self.predictions()

    def predictions(self) -> list[torch.Tensor]:
        return [self.model(some).logits.log_softmax(-1) for some in self.tokens.split(4)]

    @staticmethod
    def features(model) -> torch.Tensor:
        picture = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0)).to(model.dtype)
        return model.model.connector(model.model.vision_model(picture).last_hidden_state)

    def figures(self, weights: dict) -> dict:
        """The activations stay in F32, so that only the weights count."""
        for name, original in self.weights.items():
            self.model.get_submodule(name).weight.copy_(weights.get(name, original))
        pairs = zip(self.expected, self.predictions(), strict=True)
        divergences = torch.cat([(wanted.exp() * (wanted - found)).sum(-1).mean(-1) for wanted, found in pairs])
        errors = {name: float((each.float() - self.weights[name].float()).norm()) for name, each in weights.items()}
        return {"divergences": divergences.tolist(), "errors": errors}

    def outcome(self, folder: Path) -> dict:
        model, faults = load_unpacked(self.auto, folder)
        schemes = {name: getattr(model.get_submodule(name), "quantization_scheme", None) for name in self.weights}
        packed = [name for name, scheme in schemes.items() if scheme]
        faults |= {"dead": dead_patterns(model, folder), "differ": weights_that_differ(model, folder)}
        if not model(self.tokens[:1, :4]).logits.isfinite().all():
            faults["logits"] = ["not finite"]
        if self.seen is not None and not torch.equal(self.features(model), self.seen):
            faults["tower"] = ["sees otherwise"]
        return {
            "faults": {kind: names[:4] for kind, names in faults.items() if names},
            "ours": self.figures({name: model.get_submodule(name).weight for name in packed}),
            "theirs": self.figures(
                {name: by_the_library(name, self.weights, schemes[name].weights) for name in packed}
            ),
        }


def main(source: Path, folder: Path, rows: int, schemes: list[str]) -> None:
    torch.set_grad_enabled(False)
    judge = Judge(source, rows)
    outcomes = {}
    for scheme in schemes:
        done = weightsmith("quantize", source, scheme, "-o", folder / scheme)
        outcomes[scheme] = judge.outcome(folder / scheme) | {"reported": done["error_below_plain_rounding"]}
        for each in folder.glob(f"{scheme}*"):
            shutil.rmtree(each)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
