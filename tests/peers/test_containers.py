"""The reference libraries read what we write, and we read what they write."""

import itertools
import json
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from gguf.scripts import gguf_convert_endian
from huggingface_hub import split_state_dict_into_shards_factory
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from tests.peers import ggml, ggml_reader, inputs
from tests.peers.checks import assert_same_floats
from tests.peers.programs import weightsmith
from tests.peers.writers import add_blocks, finish

ARRAYS = {
    "bytes": np.arange(-3, 4, dtype=np.int8),
    "half": inputs.gaussian("half", 3, 5).astype(np.float16),
    "single": inputs.gaussian("single", 2, 3, 4, 5),
    "double": inputs.gaussian("double", 3).astype(np.float64),
    "shorts": np.arange(-300, 300, 50, dtype=np.int16),
    "longs": np.array([-(2**62), 2**53 + 1], np.int64),
}
BLOCK_TYPES = ["BF16", "Q4_0", "Q8_0", "Q4_K", "Q6_K", "MXFP4", "NVFP4"]  # those that gguf-py can make big-endian


def write_gguf(path: Path, block_types=(), alignment=None, order=gguf.GGUFEndian.LITTLE, arrays=ARRAYS) -> Path:
    """A file with a key of every type."""
    writer = gguf.GGUFWriter(path, "llama", endianess=order)
    numbers = {"UINT8": 200, "INT8": -100, "UINT16": 60000, "INT16": -30000, "UINT32": 4_000_000_000, "INT32": -70000}
    numbers |= {"UINT64": 2**63 + 1, "INT64": -(2**53) - 1, "FLOAT32": 0.15625, "FLOAT64": 0.1, "BOOL": True}
    for name, value in (numbers | {"STRING": "café ☕"}).items():
        writer.add_key_value(f"one.{name}", value, gguf.GGUFValueType[name])
        writer.add_key_value(f"many.{name}", [value] * 3, gguf.GGUFValueType.ARRAY, gguf.GGUFValueType[name])
    if alignment:
        writer.add_custom_alignment(alignment)
    for name, array in arrays.items():
        writer.add_tensor(name, array.copy())
    for name in block_types:
        add_blocks(writer, name, name, ggml.encode(name, inputs.gaussian(name, 3, 256)))
    finish(writer)
    return path


def assert_same_arrays(ours: dict, theirs: dict) -> None:
    assert ours.keys() == theirs.keys()
    for name, array in theirs.items():
        np.testing.assert_array_equal(ours[name], array, err_msg=name, strict=True)


@pytest.mark.parametrize("alignment", [None, 16, 64, 4096])
def test_a_gguf_is_copied_byte_for_byte(tmp_path, alignment):
    source = write_gguf(tmp_path / "in.gguf", BLOCK_TYPES, alignment)
    weightsmith("export", source, "-o", tmp_path / "out.gguf")
    assert (tmp_path / "out.gguf").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("order", gguf.GGUFEndian, ids=lambda order: order.name)
def test_info_agrees_with_gguf_py(tmp_path, order):
    source = write_gguf(tmp_path / "in.gguf", order=order)
    info, reader = weightsmith("info", source), gguf.GGUFReader(source)
    assert info["metadata"] == {key: field.contents() for key, field in reader.fields.items() if key[:5] != "GGUF."}
    assert [(tensor["name"], tensor["type"], tensor["shape"], tensor["bytes"]) for tensor in info["tensors"]] == [
        (tensor.name, tensor.tensor_type.name, tensor.shape.tolist()[::-1], tensor.n_bytes) for tensor in reader.tensors
    ]


@pytest.mark.parametrize("alignment", [None, 16, 4096])
def test_a_converted_gguf_loads_in_ggml_and_gguf_py(tmp_path, alignment):
    source, output = write_gguf(tmp_path / "in.gguf", BLOCK_TYPES, alignment), tmp_path / "out.gguf"
    weightsmith("export", source, "-o", output, "--tensor", "Q4_K,Q6_K", "--type", "Q8_0")
    before, after = ggml_reader.read(source), ggml_reader.read(output)
    assert after.alignment == (alignment or 32)
    assert {key: after.keys[key] for key in before.keys} == before.keys
    expected = {name: ggml.encode("Q8_0", before.tensors[name].values()) for name in ("Q4_K", "Q6_K")}
    assert_same_arrays({name: tensor.stored.reshape(3, -1) for name, tensor in after.tensors.items()}, expected)
    assert_same_arrays({tensor.name: tensor.data for tensor in gguf.GGUFReader(output).tensors}, expected)


def test_a_big_endian_gguf_becomes_its_little_endian_twin(tmp_path):
    weightsmith("export", write_gguf(tmp_path / "big.gguf", order=gguf.GGUFEndian.BIG), "-o", tmp_path / "out.gguf")
    assert (tmp_path / "out.gguf").read_bytes() == write_gguf(tmp_path / "little.gguf").read_bytes()


def test_big_endian_blocks(tmp_path, monkeypatch):
    little = write_gguf(tmp_path / "little.gguf", BLOCK_TYPES, arrays={})
    big = write_gguf(tmp_path / "big.gguf", BLOCK_TYPES, arrays={})
    monkeypatch.setattr("sys.argv", ["gguf-convert-endian", str(big), "big"])
    monkeypatch.setattr("builtins.input", lambda prompt: "YES")
    gguf_convert_endian.main()
    assert big.read_bytes()[4:8] == b"\0\0\0\3"

    weightsmith("export", big, "-o", tmp_path / "out.gguf")
    assert (tmp_path / "out.gguf").read_bytes() == little.read_bytes()
    weightsmith("export", big, "-o", tmp_path / "out.safetensors", "--type", "F32")
    decoded = {name: tensor.values() for name, tensor in ggml_reader.read(little).tensors.items()}
    assert_same_arrays(load_file(tmp_path / "out.safetensors"), decoded)


def test_gguf_to_safetensors(tmp_path):
    source = write_gguf(tmp_path / "in.gguf", ["Q5_K"])
    weightsmith("export", source, "-o", tmp_path / "out.safetensors")
    decoded = ggml_reader.read(source).tensors["Q5_K"].values()
    assert_same_arrays(load_file(tmp_path / "out.safetensors"), ARRAYS | {"Q5_K": decoded})


def test_safetensors_to_gguf(tmp_path):
    save_file(ARRAYS, tmp_path / "in.safetensors")
    weightsmith("export", tmp_path / "in.safetensors", "-o", tmp_path / "out.gguf")
    assert_same_arrays({tensor.name: tensor.data for tensor in gguf.GGUFReader(tmp_path / "out.gguf").tensors}, ARRAYS)
    stored = {name: tensor.stored.tobytes() for name, tensor in ggml_reader.read(tmp_path / "out.gguf").tensors.items()}
    assert stored == {name: array.tobytes() for name, array in ARRAYS.items()}


def test_safetensors_keeps_odd_tensors_and_metadata(tmp_path):
    odd = {"scalar": np.array(2.5, np.float32), "empty": np.zeros((0, 4), np.float32), 'é "\\\n': np.ones(3, bool)}
    metadata = {"format": "pt", "note": 'a "quote", a \\ and ☕\n'}
    save_file(ARRAYS | odd, tmp_path / "in.safetensors", metadata)
    weightsmith("export", tmp_path / "in.safetensors", "-o", tmp_path / "out.safetensors")
    assert_same_arrays(load_file(tmp_path / "out.safetensors"), ARRAYS | odd)
    with safe_open(tmp_path / "out.safetensors", "numpy") as output:
        assert output.metadata() == metadata


def test_safetensors_shards_stay_shards(tmp_path):
    weights = {f"layer{index}.weight": inputs.gaussian(str(index), 8, 32) for index in range(5)}
    split = split_state_dict_into_shards_factory(
        weights,
        get_storage_size=lambda array: array.nbytes,
        filename_pattern="model{suffix}.safetensors",
        max_shard_size=2048,
    )
    source, output = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    for file, names in split.filename_to_tensors.items():
        save_file({name: weights[name] for name in names}, source / file)
    index = {"metadata": split.metadata, "weight_map": split.tensor_to_filename}
    (source / "model.safetensors.index.json").write_text(json.dumps(index))

    weightsmith("export", source, "-o", output, "--type", "BF16")
    index["metadata"]["total_size"] //= 2
    assert json.loads((output / "model.safetensors.index.json").read_text()) == index
    assert len(split.filename_to_tensors) == 3
    for file, names in split.filename_to_tensors.items():
        assert_same_arrays(load_file(output / file), {name: weights[name].astype(ml_dtypes.bfloat16) for name in names})


def assert_reads_npy(folder: Path, array: np.ndarray, version=None) -> None:
    with open(folder / "in.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    expected = array.astype(array.dtype.newbyteorder("<"))
    weightsmith("export", folder / "in.npy", "-o", folder / "out.npy")
    np.testing.assert_array_equal(np.load(folder / "out.npy"), expected, strict=True)
    weightsmith("export", folder / "in.npy", "-o", folder / "out.safetensors")
    (ours,) = load_file(folder / "out.safetensors").values()
    np.testing.assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("shape", [(), (1,), (7,), (0, 3), (3, 5)], ids=str)
def test_npy_versions_and_shapes(tmp_path, shape, version):
    assert_reads_npy(tmp_path, np.asarray(inputs.gaussian("npy", *shape)), (version, 0))


@pytest.mark.parametrize("code", ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("order", "<>")
def test_npy_types_in_both_byte_orders(tmp_path, order, code):
    assert_reads_npy(tmp_path, (np.arange(12).reshape(3, 4) * 9).astype(order + code))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [*itertools.product([(3, 5), (2, 3, 4), (2, 3, 4, 5), (3, 1, 2)], ["<f4", ">f2", ">i8"]), ((1201, 1103), ">f4")],
    ids=str,
)
def test_npy_in_fortran_order(tmp_path, shape, dtype):
    array = np.asfortranarray(np.arange(np.prod(shape)).reshape(shape).astype(dtype))
    assert_reads_npy(tmp_path, array)
    assert b"'fortran_order': True" in (tmp_path / "in.npy").read_bytes()[:128]
    if array.dtype.kind == "f":
        weightsmith("export", tmp_path / "in.npy", "-o", tmp_path / "brain.safetensors", "--type", "BF16")
        (ours,) = load_file(tmp_path / "brain.safetensors").values()
        assert_same_floats(ours.astype(np.float32), array.astype(ml_dtypes.bfloat16).astype(np.float32))
