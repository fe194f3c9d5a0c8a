"""The audit's verdict on every decoder-only and multimodal architecture that transformers builds from its defaults.

The checkpoints are sparse files with the names, shapes and config that save_pretrained would write. Run with -rP to see
the figures that docs/audit.md gives.
"""

import json
import math
import os
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.peers.programs import torch_python

BYTES = {"BF16": 2, "F8_E4M3": 1, "F32": 4, "I64": 8}
FP8_WEIGHTS = {"num_bits": 8, "type": "float", "strategy": "tensor", "symmetric": True}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("census")
    torch_python("tests.peers.census_models", folder)
    return {path.stem: json.loads(path.read_text()) for path in sorted(folder.iterdir())}


def tensors_of(model):
    return {name: ("BF16" if is_float else "I64", shape) for name, (shape, is_float) in model["tensors"].items()}


def audit(config, tensors):
    header, size = {"__metadata__": {"format": "pt"}}, 0
    for name, (dtype, shape) in tensors.items():
        length = math.prod(shape) * BYTES[dtype]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [size, size + length]}
        size += length
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        with Path(folder, "model.safetensors").open("wb") as file:
            file.write(struct.pack("<Q", len(text)) + text)
            file.truncate(8 + len(text) + size)
        program = shutil.which("weightsmith-cli", path=os.environ["WEIGHTSMITH_BIN"])
        done = subprocess.run([program, "audit", folder, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["models"][0]["findings"]


def audit_all(cases):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(cases, pool.map(lambda make: audit(*make()), cases.values()), strict=True))


def errors_in(findings, rules=None):
    errors = [each for each in findings if each["severity"] == "error"]
    return [f"{each['rule']}: {each['message']}" for each in errors if rules is None or each["rule"] in rules]


def passing(results, rules, what):
    """The cases in which none of the rules gives an error."""
    missed = [case for case, findings in results.items() if not errors_in(findings, rules)]
    print(f"{len(results) - len(missed)} of {len(results)} {what} fail. These do not: {missed}")
    return missed


def each_part(models):
    return [
        (f"{name} {path}", model, set(names))
        for name, model in models.items()
        for path, names in model["parts"].items()
    ]


def unlisted(config):
    """The same model under a type and class that no table has."""
    return config | {"model_type": "unheard_of", "architectures": ["UnheardOfForConditionalGeneration"]}


def in_fp8(model, names, change=dict):
    tensors = tensors_of(model)
    weights = [name for name in sorted(names) if name.endswith(".weight") and len(tensors[name][1]) == 2]
    for name in weights:
        tensors |= {name: ("F8_E4M3", tensors[name][1]), f"{name}_scale": ("F32", [1])}
    group = {"targets": [name.removesuffix(".weight") for name in weights], "weights": FP8_WEIGHTS}
    recipe = {"quant_method": "compressed-tensors", "format": "float-quantized", "quantization_status": "compressed"}
    return change(model["config"]) | {"quantization_config": recipe | {"config_groups": {"group_0": group}}}, tensors


def parts_in_fp8(models, change):
    return {
        case: lambda model=model, names=names: in_fp8(model, names, change)
        for case, model, names in each_part(models)
        if any(name.endswith(".weight") and len(model["tensors"][name][0]) == 2 for name in names)
    }


def without(model, names):
    return model["config"], {name: each for name, each in tensors_of(model).items() if name not in names}


def test_healthy_models_pass(models):
    results = audit_all({name: lambda model=model: without(model, ()) for name, model in models.items()})
    failing = {name: errors_in(findings) for name, findings in results.items() if errors_in(findings)}
    print(f"{len(failing)} of {len(results)} healthy models fail.", *failing.items(), sep="\n")
    assert len(results) > 230
    assert len(failing) <= 0.01 * len(results)


def test_each_part_in_fp8_fails(models):
    results = audit_all(parts_in_fp8(models, dict))
    assert len(results) > 130
    assert not passing(results, {"quantized"}, "towers and projectors in FP8")


def test_each_part_in_fp8_fails_in_a_model_that_no_table_has(models):
    results = audit_all(parts_in_fp8(models, unlisted))
    missed = passing(results, {"quantized"}, "unlisted towers and projectors in FP8")
    assert len(missed) <= 0.05 * len(results)
    assert not [case for case in missed if all(each["severity"] == "info" for each in results[case])]


def test_removed_parts_fail(models):
    cases = {case: lambda model=model, names=names: without(model, names) for case, model, names in each_part(models)}
    assert len(cases) > 130
    assert len(passing(audit_all(cases), {"missing"}, "removed towers and projectors")) <= 0.02 * len(cases)


def test_a_tower_is_misplaced_where_transformers_would_not_load_it(models):
    def moved(model, prefix):
        names = set(model["moved"])
        tensors = {
            prefix + name.removeprefix("model.") if name in names else name: each
            for name, each in tensors_of(model).items()
        }
        return model["config"], tensors

    cases = {
        (name, prefix): lambda model=model, prefix=prefix: moved(model, prefix)
        for name, model in models.items()
        for prefix in model["loads_under"]
        if model["moved"] and len(model["tensors"]) < 5000
    }
    wrong = [
        (name, prefix, errors_in(findings)[:1])
        for (name, prefix), findings in audit_all(cases).items()
        if bool(errors_in(findings, {"misplaced"})) == models[name]["loads_under"][prefix]
    ]
    print(
        f"{len(cases) - len(wrong)} of {len(cases)} moved towers are judged as transformers loads them.",
        *wrong,
        sep="\n",
    )
    assert len(cases) > 400
    assert len(wrong) <= 0.02 * len(cases)
