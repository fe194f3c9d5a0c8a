"""Runs in the torch environment: diffusers writes a small pipeline, or loads and runs ours."""

import sys
from pathlib import Path

import torch
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel
from safetensors.torch import save_file


def network(seed: int) -> UNet2DModel:
    torch.manual_seed(seed)
    return UNet2DModel(
        sample_size=8,
        block_out_channels=(32, 64),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "AttnDownBlock2D"),
        up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    )


def save_values(unet: UNet2DModel, path: Path) -> None:
    save_file({name: tensor.float().contiguous() for name, tensor in unet.state_dict().items()}, path)


def write(folder: Path) -> None:
    """`fp8` has FP8 matrices in shards, `half` only an fp16 variant, and `tuned.values` are other weights."""
    save_values(network(1), folder / "tuned.values")
    half = network(2).half()
    DDPMPipeline(half, DDPMScheduler()).save_pretrained(folder / "half", variant="fp16")
    save_values(half, folder / "half.values")
    fp8 = network(3)
    for module in fp8.modules():
        if isinstance(module, torch.nn.Linear):
            module.weight.data = module.weight.data.to(torch.float8_e4m3fn)
    DDPMPipeline(fp8, DDPMScheduler()).save_pretrained(folder / "fp8", max_shard_size="1MB")
    save_values(fp8, folder / "fp8.values")


def run(folder: Path) -> None:
    """Saves the weights that the pipeline runs with as FOLDER.loaded."""
    options = {"torch_dtype": torch.float32, "variant": "fp16" if any(folder.glob("unet/*fp16*")) else None}
    _, report = UNet2DModel.from_pretrained(folder, subfolder="unet", output_loading_info=True, **options)
    assert not any(report.values()), report
    pipeline = DDPMPipeline.from_pretrained(folder, **options)
    assert torch.from_numpy(pipeline(num_inference_steps=2, output_type="np").images).isfinite().all()
    save_values(pipeline.unet, folder.with_suffix(".loaded"))


for argument in sys.argv[2:]:
    {"write": write, "run": run}[sys.argv[1]](Path(argument))
