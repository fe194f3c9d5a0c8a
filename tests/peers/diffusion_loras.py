"""Runs in the torch environment: small diffusion models, LoRAs in each naming, and what diffusers' fuse_lora gives.

Each model is written as MODEL/folder, a pipeline, and as MODEL/single.safetensors under its original names. Each of its
LoRAs is MODEL/CASE/lora.safetensors, beside the fused weights under both namings. Which original name stands for which
of diffusers' is read off diffusers' own converters.
"""

import copy
import inspect
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import diffusers
import torch
import transformers
from diffusers.loaders import lora_conversion_utils, lora_pipeline, single_file_utils
from safetensors.torch import save_file

from tests.peers.plain_peft import peft

WIDTH = 32
DENOISER = "model.diffusion_model."
Naming = dict[str, list[tuple[str, bool]]]  # for an original name its pieces, and whether their halves are swapped


class Tagged(dict):
    """A checkpoint that has whatever is asked of it. Each value tells its tensor and its row."""

    ROWS = 7 * 3072

    def __init__(self, names):
        self.names = []
        super().__init__({name: self.__missing__(name) for name in names})

    def __missing__(self, name):
        self.names.append(name)
        return torch.arange(self.ROWS, dtype=torch.float64) + self.ROWS * (len(self.names) - 1)

    def pop(self, name, *_):
        return super().pop(name) if name in self else self.__missing__(name)


def naming_of(convert, known: list[str], wanted) -> Naming:
    tagged = Tagged(known)
    naming = defaultdict(list)
    for name, tags in sorted(convert(tagged).items(), key=lambda entry: entry[1].min()):
        if name in wanted:
            naming[tagged.names[int(tags[0]) // Tagged.ROWS].removeprefix(DENOISER)].append((name, tags[0] > tags[-1]))
    return naming


def under_original_names(naming: Naming, weights: dict) -> dict:
    def piece(name: str, is_swapped: bool) -> torch.Tensor:
        return torch.cat(weights[name].chunk(2)[::-1]) if is_swapped else weights[name]

    return {name: torch.cat([piece(*each) for each in pieces]) for name, pieces in naming.items()}


def unet_naming(unet) -> Naming:
    residual = ("in_layers.0", "in_layers.2", "emb_layers.1", "out_layers.0", "out_layers.3", "skip_connection")
    attention = [name for name, _ in unet.mid_block.attentions[0].named_modules() if name]
    blocks = [f"input_blocks.{number}" for number in (1, 2, 4, 5)] + [f"output_blocks.{number}" for number in range(6)]
    modules = [f"{block}.0.{name}" for block in blocks for name in residual]
    modules += [f"middle_block.{place}.{name}" for place in (0, 2) for name in residual]
    modules += [f"{block}.1.{name}" for block in (*blocks[2:7], "middle_block") for name in attention]
    modules += ["input_blocks.0.0", "input_blocks.3.0.op", "output_blocks.2.2.conv", "out.0", "out.2"]
    modules += ["time_embed.0", "time_embed.2", "label_emb.0.0", "label_emb.0.2"]
    known = [f"{DENOISER}{module}.{leaf}" for module in modules for leaf in ("weight", "bias")]
    return naming_of(
        lambda tags: single_file_utils.convert_ldm_unet_checkpoint(tags, unet.config), known, unet.state_dict()
    )


def open_clip_naming(weights: dict) -> Naming:
    modules = ("attn.in_proj_weight", "attn.out_proj.weight", "mlp.c_fc.weight", "mlp.c_proj.weight")
    prefix = "conditioner.embedders.1.model."
    known = [f"{prefix}transformer.resblocks.{layer}.{name}" for layer in range(2) for name in modules]

    class Sized:
        config = transformers.CLIPTextConfig(hidden_size=Tagged.ROWS // 3)

    def convert(tags: Tagged) -> dict:
        matrices = {name: values[:, None] for name, values in tags.items()}
        return {
            name: tags.flatten()
            for name, tags in single_file_utils.convert_open_clip_checkpoint(Sized, matrices, prefix).items()
        }

    return naming_of(convert, known, weights)


def factors(shape: torch.Size, rank: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(rank, *shape[1:]) / 8, torch.randn(shape[0], rank, *[1] * (len(shape) - 2)) / 8


def lora_for(weights: dict, prefix: str, is_kohyas: bool, fits=lambda _name: True) -> dict:
    """kohya's files have an alpha for each module. The others have none."""
    lora = {}
    for number, (name, values) in enumerate(weights.items()):
        if values.ndim < 2 or not name.endswith(".weight") or not fits(name):
            continue
        module = prefix + name.removesuffix(".weight")
        down, up = factors(values.shape, 4 if values.ndim == 2 else 2)
        if is_kohyas:
            module = module.replace(".", "_")
            lora |= {f"{module}.lora_down.weight": down, f"{module}.lora_up.weight": up}
            # diffusers gives a UNet's attention the commonest alpha, whatever its own is.
            lora[f"{module}.alpha"] = torch.tensor(3.0 if ".attn" in name and ".to_" in name else 1.0 + number % 3)
        else:
            lora |= {f"{module}.lora_A.weight": down, f"{module}.lora_B.weight": up}
    return lora


def in_comfy_names(kohyas: dict, modules) -> dict:
    dotted = {f"lora_unet_{name.rpartition('.')[0].replace('.', '_')}": name.rpartition(".")[0] for name in modules}
    return {
        f"diffusion_model.{dotted[name.partition('.')[0]]}.{name.partition('.')[2]}": each
        for name, each in kohyas.items()
    }


class Subject:
    def __init__(self, folder: Path, pipeline, to_single):
        self.folder, self.pipeline, self.to_single = folder, pipeline, to_single
        pipeline.save_pretrained(folder / "folder")
        save_file(to_single(pipeline), folder / "single.safetensors")

    def add(self, case: str, lora: dict | None = None, same_as: dict | None = None) -> None:
        """`same_as` is the LoRA in names that diffusers reads. Without a `lora`, its file is there already."""
        folder = self.folder / case
        if lora:
            folder.mkdir()
            save_file(lora, folder / "lora.safetensors")
        fused = copy.deepcopy(self.pipeline)
        fused.load_lora_weights(dict(same_as) if same_as else folder, weight_name="lora.safetensors")
        # With DoRA, diffusers scales only the delta, and a strength of ours the whole change.
        fused.fuse_lora(lora_scale=1.0 if case == "dora" else 0.75)
        fused.unload_lora_weights()
        fused.save_pretrained(folder / "folder")
        save_file(self.to_single(fused), folder / "single.safetensors")


def single_denoiser(naming: Naming, network) -> dict:
    return {DENOISER + name: values for name, values in under_original_names(naming, network.state_dict()).items()}


def stable_diffusion_xl(folder: Path) -> None:
    unet = diffusers.UNet2DConditionModel(
        block_out_channels=(WIDTH, 2 * WIDTH),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=2 * WIDTH,
        addition_embed_type="text_time",
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=80,
    )
    sizes = {"hidden_size": WIDTH, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
    clip = transformers.CLIPTextConfig(vocab_size=64, bos_token_id=0, eos_token_id=1, **sizes)
    first, second = transformers.CLIPTextModel(clip), transformers.CLIPTextModelWithProjection(clip)
    pipeline = diffusers.StableDiffusionXLPipeline(
        None, first, second, None, None, unet, diffusers.EulerDiscreteScheduler()
    )
    naming, open_clip = unet_naming(unet), open_clip_naming(second.state_dict())
    assert len(naming) == len(unet.state_dict())

    def wrapped(encoder) -> dict:
        return {"text_model." + name.removeprefix("text_model."): each for name, each in encoder.state_dict().items()}

    def to_single(each) -> dict:
        encoder = {
            f"conditioner.embedders.0.transformer.{name}": one for name, one in wrapped(each.text_encoder).items()
        }
        return (
            single_denoiser(naming, each.unet)
            | encoder
            | under_original_names(open_clip, each.text_encoder_2.state_dict())
        )

    subject = Subject(folder, pipeline, to_single)
    encoders = {}
    for prefix, encoder in (("lora_te1_", first), ("lora_te2_", second)):
        encoders |= lora_for(wrapped(encoder), prefix, True, lambda name: ".layers." in name)

    def is_in_block(name: str) -> bool:
        return "block" in name and not name.startswith("input_blocks.0.")

    subject.add("kohya", lora_for(unet.state_dict(), "lora_unet_", True, is_in_block) | encoders)
    original = lora_for(under_original_names(naming, unet.state_dict()), "lora_unet_", True, is_in_block)
    subject.add("kohya-original", original | encoders)
    subject.add("comfy", in_comfy_names(original, naming), original)
    subject.add("diffusers-bare", lora_for(unet.state_dict(), "unet.", False, lambda name: ".attn" in name))

    for case, settings in (
        ("diffusers", {"use_rslora": True, "alpha_pattern": {"to_k": 1}}),
        ("dora", {"use_dora": True}),
    ):
        config = peft.LoraConfig(r=4, lora_alpha=6, target_modules=["to_q", "to_k", "conv1", "conv_in"], **settings)
        tuned = copy.deepcopy(unet)
        tuned.add_adapter(config)
        layers = {
            name: each + torch.randn_like(each) / 8 for name, each in peft.get_peft_model_state_dict(tuned).items()
        }
        pipeline.save_lora_weights(
            folder / case, layers, weight_name="lora.safetensors", unet_lora_adapter_metadata=config.to_dict()
        )
        subject.add(case)


def flux(folder: Path) -> None:
    network = diffusers.FluxTransformer2DModel(
        in_channels=4,
        num_layers=2,
        num_single_layers=2,
        attention_head_dim=16,
        num_attention_heads=2,
        joint_attention_dim=24,
        pooled_projection_dim=24,
        guidance_embeds=True,
        axes_dims_rope=(4, 4, 8),
    )
    known = ["double_blocks.1.img_mod.lin.weight", "single_blocks.1.linear2.weight", "guidance_in.in_layer.weight"]
    naming = naming_of(single_file_utils.convert_flux_transformer_checkpoint_to_diffusers, known, network.state_dict())
    # diffusers has the width of the published model written into its reader of kohya's files.
    source = inspect.getsource(lora_conversion_utils._convert_kohya_flux_lora_to_diffusers)
    narrowed = dict(vars(lora_conversion_utils))
    exec(source.replace("3072", str(WIDTH)).replace("12288", str(4 * WIDTH)), narrowed)
    lora_pipeline._convert_kohya_flux_lora_to_diffusers = narrowed["_convert_kohya_flux_lora_to_diffusers"]

    pipeline = diffusers.FluxPipeline(
        diffusers.FlowMatchEulerDiscreteScheduler(), None, None, None, None, None, network
    )
    subject = Subject(folder, pipeline, lambda each: single_denoiser(naming, each.transformer))
    subject.add("diffusers", lora_for(network.state_dict(), "transformer.", False))
    original = lora_for(
        under_original_names(naming, network.state_dict()), "lora_unet_", True, lambda name: "blocks" in name
    )
    subject.add("kohya", original)
    subject.add("comfy", in_comfy_names(original, naming), original)


def stable_diffusion_3(folder: Path) -> None:
    sizes = {
        "attention_head_dim": 16,
        "num_attention_heads": 2,
        "caption_projection_dim": WIDTH,
        "joint_attention_dim": 24,
    }
    network = diffusers.SD3Transformer2DModel(
        sample_size=8, num_layers=2, pos_embed_max_size=8, dual_attention_layers=(0,), **sizes
    )
    known = ["joint_blocks.1.x_block.attn.proj.weight", "joint_blocks.0.x_block.attn2.qkv.weight"]
    naming = naming_of(single_file_utils.convert_sd3_transformer_checkpoint_to_diffusers, known, network.state_dict())
    pipeline = diffusers.StableDiffusion3Pipeline(network, diffusers.FlowMatchEulerDiscreteScheduler(), *[None] * 7)
    subject = Subject(folder, pipeline, lambda each: single_denoiser(naming, each.transformer))
    subject.add(
        "diffusers",
        lora_for(network.state_dict(), "transformer.", False, lambda name: "blocks" in name and "norm1_c" not in name),
    )


def wan(folder: Path) -> None:
    network = diffusers.WanTransformer3DModel(
        num_attention_heads=2, attention_head_dim=16, text_dim=24, ffn_dim=48, num_layers=2
    )
    modules = [f"{kind}_attn.{role}" for kind in ("self", "cross") for role in "qkvo"] + ["ffn.0", "ffn.2"]
    known = [f"blocks.{layer}.{module}.weight" for layer in range(2) for module in modules]
    naming = naming_of(single_file_utils.convert_wan_transformer_to_diffusers, known, network.state_dict())
    pipeline = diffusers.WanPipeline(None, None, None, diffusers.FlowMatchEulerDiscreteScheduler(), network)
    subject = Subject(folder, pipeline, lambda each: single_denoiser(naming, each.transformer))
    subject.add("comfy", lora_for(under_original_names(naming, network.state_dict()), "diffusion_model.", False))
    subject.add("diffusers", lora_for(network.state_dict(), "transformer.", False, lambda name: "blocks" in name))


warnings.simplefilter("ignore")
transformers.logging.disable_progress_bar()
torch.manual_seed(0)
with torch.no_grad():
    for write in (stable_diffusion_xl, flux, stable_diffusion_3, wan):
        write(Path(sys.argv[1]) / write.__name__)
