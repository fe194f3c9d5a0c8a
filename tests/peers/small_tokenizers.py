"""Tokenizers of a few hundred tokens, one of each kind, trained on a fixed text. This needs the torch environment."""

import io
import json
from pathlib import Path

import sentencepiece
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from tests.peers.splittings import PATTERNS, TEXTS

SIZE = 500
TEMPLATE = "{% for m in messages %}{{ m['role'] }}: {{ m['content'] }}\n{% endfor %}assistant:"
# What llama.cpp's converter and its image code look for by name.
MARKERS = [
    "<|endoftext|>",
    "[gMASK]",
    "<|user|>",
    "<|observation|>",
    "[IMG_BREAK]",
    "[IMG_END]",
    "<|vision_start|>",
    "<|vision_end|>",
    "<fake_token_around_image>",
    "<global-img>",
    "<start_of_image>",
    "<end_of_image>",
    "<|image>",
    "<image|>",
]


def _save_config(folder: Path, tokenizer_class: str, **settings) -> None:
    config = {"tokenizer_class": tokenizer_class, "chat_template": TEMPLATE, **settings}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def byte_level(folder: Path) -> None:
    tokenizer = Tokenizer(models.BPE())
    split = pre_tokenizers.Split(Regex(PATTERNS["qwen2"]), "isolated")
    spelling = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, spelling])
    tokenizer.post_processor = processors.ByteLevel()
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(
        TEXTS, trainers.BpeTrainer(vocab_size=470, initial_alphabet=alphabet, show_progress=False)
    )
    tokenizer.add_special_tokens(MARKERS)
    tokenizer.add_tokens(["<think>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    _save_config(folder, "GPT2Tokenizer", bos_token="[gMASK]", eos_token="<|endoftext|>", unk_token="<|endoftext|>")


def _trained_pieces(adds_space: bool) -> bytes:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        model_type="bpe",
        vocab_size=SIZE - 8,
        byte_fallback=True,
        character_coverage=0.98,
        control_symbols=MARKERS,
        add_dummy_prefix=adds_space,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    return model.getvalue()


def sentence_piece(folder: Path, adds_space: bool = True) -> None:
    (folder / "tokenizer.model").write_bytes(_trained_pieces(adds_space))
    _save_config(folder, "LlamaTokenizer", bos_token="<s>", eos_token="</s>", unk_token="<unk>", add_bos_token=True)


def merges_of(pieces: list[str], scores: list[float]) -> list[tuple[str, str]]:
    """Every way to join two pieces into a third, the best third first, as transformers converts SentencePiece."""
    ids = {piece: index for index, piece in enumerate(pieces)}
    merges = []
    for piece in sorted(pieces, key=lambda each: -scores[ids[each]]):
        pairs = [(piece[:cut], piece[cut:]) for cut in range(1, len(piece))]
        merges += sorted((pair for pair in pairs if pair[0] in ids and pair[1] in ids), key=lambda pair: ids[pair[0]])
    return merges


def with_byte_fallback(pieces: list[str], merges: list, special: list[str], bos: str, adds_space: bool) -> Tokenizer:
    ids = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    prefix = [normalizers.Prepend("▁")] if adds_space else []
    tokenizer.normalizer = normalizers.Sequence([*prefix, normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    tokenizer.add_special_tokens(special)
    tokenizer.post_processor = processors.TemplateProcessing(f"{bos} $A", special_tokens=[(bos, ids[bos])])
    return tokenizer


def byte_fallback(folder: Path) -> None:
    model = sentencepiece.SentencePieceProcessor(model_proto=_trained_pieces(adds_space=False))
    pieces = [model.id_to_piece(index) for index in range(model.vocab_size())]
    merges = merges_of(pieces, [model.get_score(index) for index in range(len(pieces))])
    tokenizer = with_byte_fallback(pieces, merges, ["<unk>", "<s>", "</s>", *MARKERS], "<s>", adds_space=False)
    tokenizer.add_tokens([f"<added{index}>" for index in range(SIZE - len(pieces))])
    tokenizer.save(str(folder / "tokenizer.json"))
    roles = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "extra_special_tokens": MARKERS}
    _save_config(folder, "PreTrainedTokenizerFast", **roles)


def encode(folder: Path, text: str) -> list[int]:
    if (folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    return sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model")).encode(text, add_bos=True)
