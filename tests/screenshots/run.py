"""Regenerates the pictures of the manual from trained models, or saves every scene for a review."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from huggingface_hub import constants

from tests.peers import hub
from tests.peers.programs import weightsmith

ROOT = Path(__file__).parents[2]

# The name of each model, where its weights come from, and its presets.
MODELS = [
    ("gpt2", hub.GPT2, ("F16", "Q4_K_M")),
    ("SmolLM2-135M", hub.BASE, ("Q8_0",)),
    ("SmolLM2-135M-Instruct", hub.INSTRUCT, ("Q8_0",)),
]


def make_models(folder: Path) -> None:
    weightsmith("samples", folder)
    weightsmith(
        "edit",
        folder / "synthetic-vision",
        "--remove-tensor",
        "*vision_tower*",
        "-o",
        folder / "synthetic-vision-no-tower",
        "--yes",
    )
    for name, repository, presets in MODELS:
        for preset in presets:
            weightsmith("convert", hub.snapshot(repository), preset, "-o", folder / f"{name}-{preset}.gguf")
    shutil.copytree(hub.snapshot(hub.VISION), folder / "SmolVLM-256M-Instruct")
    shutil.copytree(hub.snapshot(hub.INSTRUCT), folder / "SmolLM2-135M-Instruct")


def take_pictures(home: Path, folder: Path, width: int, height: int, theme: str, scale: int) -> None:
    screen = {"name": "screen", "x": 0, "y": 0, "width": width * scale, "height": height * scale}
    (home / "screen.json").write_text(json.dumps({"screens": [screen | {"logicalDpi": 96, "logicalBaseDpi": 96}]}))
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")} | {
        "HOME": str(home),
        "HF_HUB_CACHE": constants.HF_HUB_CACHE,
        "XDG_RUNTIME_DIR": str(home),
        "PATH": os.environ["PATH"] + os.pathsep + os.environ["WEIGHTSMITH_LLAMA"] + "/bin",
        "QT_QPA_PLATFORM": f"offscreen:configfile={home / 'screen.json'}",
        "QT_SCALE_FACTOR": str(scale),
    }
    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "screenshots"
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([program, folder, str(width), str(height), theme], env=env, check=True)


def pictures_in_manual() -> set[str]:
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    return {name for page in pages for name in re.findall(r"images/([\w-]+\.png)", page.read_text())}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev screenshots", description=__doc__)
    parser.add_argument("--output", type=Path, help="save every scene here, and leave the manual alone")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 820), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    parser.add_argument("--scale", type=int, default=1, help="2 for 200%%")
    parser.add_argument("--home", type=Path, help="a new folder to work in, whose path some pictures show")
    options = parser.parse_args()
    if options.home and options.home.exists():
        parser.error(f"{options.home} exists already")

    with tempfile.TemporaryDirectory() as scratch:
        home = (options.home or Path(scratch)).absolute()
        os.environ["XDG_DATA_HOME"] = str(home / "preparation")
        make_models(home / "models")
        take_pictures(home, options.output or home / "pictures", *options.size, options.theme, options.scale)
        for name in () if options.output else pictures_in_manual():
            shutil.copyfile(home / "pictures" / name, ROOT / "docs/images" / name)


if __name__ == "__main__":
    main()
