"""Rebuilds published tokenizers from their vocabularies, and saves the ids that the tokenizers library gives.

python -m tests.peers.real_tokenizers FOLDER tuned|published CASE...

FOLDER has each vocabulary as JSON, and a subfolder for each case, which gains its tokenizer and ids.json.
"""

import json
import sys
from pathlib import Path

from sentencepiece import sentencepiece_model_pb2 as proto
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from tests.peers import small_tokenizers
from tests.peers.splittings import CASES, TEXT, Case

NORMAL, CONTROL, USER_DEFINED, UNUSED = 1, 3, 4, 5


def _of_type(vocabulary: dict, kind: int) -> list[str]:
    return [token for token, own in zip(vocabulary["tokens"], vocabulary["types"], strict=True) if own == kind]


def _pairs(vocabulary: dict) -> list[tuple[str, str]]:
    return [(merge[: merge.index(" ", 1)], merge[merge.index(" ", 1) + 1 :]) for merge in vocabulary["merges"]]


def _byte_level(vocabulary: dict, case: Case) -> Tokenizer:
    ids = {token: index for index, token in enumerate(vocabulary["tokens"]) if vocabulary["types"][index] != UNUSED}
    tokenizer = Tokenizer(models.BPE(ids, _pairs(vocabulary), ignore_merges=case.ignores_merges))
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in case.patterns]
    spelling = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not case.patterns)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*steps, spelling])
    if case.vocabulary.startswith("qwen"):
        tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_special_tokens(_of_type(vocabulary, CONTROL))
    if case.bos:
        tokenizer.post_processor = processors.TemplateProcessing(
            f"{case.bos} $A", special_tokens=[(case.bos, ids[case.bos])]
        )
    return tokenizer


def _byte_fallback(vocabulary: dict, case: Case) -> Tokenizer:
    pieces, has_merges = vocabulary["tokens"], bool(vocabulary["merges"])
    ordinary = [
        (piece, score)
        for piece, score, kind in zip(pieces, vocabulary["scores"], vocabulary["types"], strict=True)
        if kind == NORMAL
    ]
    merges = _pairs(vocabulary) if has_merges else small_tokenizers.merges_of(*map(list, zip(*ordinary, strict=True)))
    special = _of_type(vocabulary, CONTROL)
    if case.strips:
        special = [AddedToken(token, rstrip=token not in ("<s>", "<unk>", "<|endoftext|>")) for token in special]
    return small_tokenizers.with_byte_fallback(pieces, merges, special, case.bos, adds_space=not has_merges)


def _save_pieces(vocabulary: dict, path: Path) -> None:
    model = proto.ModelProto()
    model.trainer_spec.model_type = proto.TrainerSpec.BPE
    model.trainer_spec.byte_fallback = True
    model.normalizer_spec.remove_extra_whitespaces = False
    for piece, score, kind in zip(vocabulary["tokens"], vocabulary["scores"], vocabulary["types"], strict=True):
        model.pieces.add(piece=piece, score=score, type=kind)
    path.write_bytes(model.SerializeToString())


def save(folder: Path, vocabulary: dict, case: Case, is_tuned: bool) -> None:
    if "tokenizer.model" in case.files:
        _save_pieces(vocabulary, folder / "tokenizer.model")
    if case.files == ("tokenizer.model",):
        ids = small_tokenizers.encode(folder, TEXT)
    else:
        tokenizer = _byte_fallback(vocabulary, case) if vocabulary["scores"] else _byte_level(vocabulary, case)
        if is_tuned:
            tokenizer.add_special_tokens([AddedToken("<|tuned|>", rstrip=case.strips)])
            # A token in the middle of words changes the ids by which llama.cpp's converter knows a splitting.
            tokenizer.add_tokens(
                [AddedToken(text, normalized=False, rstrip=case.strips) for text in ("<think>", "333")]
            )
        if "vocab.json" in case.files:
            tokenizer.model.save(str(folder))
            added = {index: token.__getstate__() for index, token in tokenizer.get_added_tokens_decoder().items()}
            config = {"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": added}
            (folder / "tokenizer_config.json").write_text(json.dumps(config))
        else:
            tokenizer.save(str(folder / "tokenizer.json"))
        ids = tokenizer.encode(TEXT).ids
    (folder / "ids.json").write_text(json.dumps(ids))


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for name in sys.argv[3:]:
        found = json.loads((root / f"{CASES[name].vocabulary}.json").read_text())
        save(root / name, found, CASES[name], sys.argv[2] == "tuned")
