"""The patterns by which published tokenizers split a text, texts that tell them apart, and the cases to try."""

from dataclasses import dataclass

_ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"

PATTERNS = {
    "llama-bpe": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SIGNS}[\r\n]*|{_SPACES}",
    "qwen2": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}|{_SIGNS}[\r\n]*|{_SPACES}",
    "qwen35": rf"{_ENDINGS}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}",
    "gpt-4o": rf"{_LEAD}{_UPPER}*{_LOWER}+{_ENDINGS}?|{_LEAD}{_UPPER}+{_LOWER}*{_ENDINGS}?|\p{{N}}{{1,3}}|"
    rf"{_SIGNS}[\r\n/]*|{_SPACES}",
    "tekken": rf"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*|\p{{N}}|{_SIGNS}[\r\n/]*|{_SPACES}",
}
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+|"
    " ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
]
# The published pattern spells out all the letters that have a case.
DEEPSEEK_V2 = (
    "[\r\n]",
    r"\s?[A-Za-zµÀ-ÖØ-öø-ƺ\p{Lu}\p{Ll}\p{Lt}]+",
    "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+",
    r"\s+$",
    "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+",
    r"\p{N}",
)

TEXTS = [
    "The quick brown fox jumps over the lazy dog, and then it's gone. WE'LL see; they've said I'm right.",
    "def mean(values):\n    total = 0\n\tfor v in values:  # sum\n        total += v\n    return total / len(values)\n",
    'if (parseHTTPHeader(x) != NULL) { printf("%d\\n", a[i++]); } // see /usr/lib/\n/next\r\n\r\nend',
    "7 42 365 2026 31415 1000000 12345678901 3.14159 1,000,000 2026-12-31 x2y10  9 ½ ٣٤٥",
    "Tea 🍵, a rocket🚀🚀, a family 👨‍👩‍👧 and a flag 🇯🇵!",
    "Грузовик едет. Ελληνικά γράμματα. 今天天气很好\uff0c我们去公园。東京タワーへ行きます。한국어 문장. مرحبا بالعالم",
    "naïve café Straße İstanbul tiếng Việt",
    "नमस्ते दुनिया ภาษาไทยง่าย",
    " one  two   three    four" + " " * 17 + "five \n \n\n  \n\n\n\t\t six  ",
]
TEXT = "\n".join(
    [*TEXTS, "On an iPhone, JavaScript calls x.toString()", "A <|tuned|> \nword<think>so</think> 1333 3333"]
)


@dataclass(frozen=True)
class Case:
    vocabulary: str  # in llama.cpp's models/
    pre: str | None
    patterns: tuple[str, ...] = ()
    ignores_merges: bool = False
    bos: str = ""
    files: tuple[str, ...] = ("tokenizer.json",)
    model_type: str = "llama"
    strips: bool = False


def _llama3_with(pre: str, *patterns: str, ignores_merges: bool) -> Case:
    return Case("llama-bpe", pre, patterns, ignores_merges, "<|begin_of_text|>")


CASES = {
    "qwen2": Case("qwen2", "qwen2", (PATTERNS["qwen2"],)),
    "qwen35": Case("qwen35", "qwen35", (PATTERNS["qwen35"],)),
    "llama3": _llama3_with("llama-bpe", PATTERNS["llama-bpe"], ignores_merges=True),
    "dbrx": _llama3_with("dbrx", PATTERNS["llama-bpe"], ignores_merges=False),
    "gpt-4o": _llama3_with("gpt-4o", PATTERNS["gpt-4o"], ignores_merges=False),
    "tekken": _llama3_with("tekken", PATTERNS["tekken"], ignores_merges=True),
    "deepseek-v3": _llama3_with("deepseek-v3", *DEEPSEEK, ignores_merges=False),
    "deepseek-llm": Case("deepseek-llm", "deepseek-llm", DEEPSEEK_V2),
    "gpt-2": Case("gpt-2", "gpt-2"),
    "gpt-2-two-files": Case("gpt-2", "gpt-2", files=("vocab.json", "merges.txt")),
    "gemma4": Case("gemma-4", None, bos="<bos>", model_type="gemma4_text"),
    "gemma3": Case("gemma-4", "default", bos="<bos>", model_type="gemma3_text"),
    "llama2-merges": Case("llama-spm", "default", bos="<s>"),
    "llama2-pieces": Case("llama-spm", "default", bos="<s>", files=("tokenizer.model",)),
    "llama2-both": Case("llama-spm", "default", bos="<s>", files=("tokenizer.json", "tokenizer.model")),
    "stripping": Case("phi-3", "default", bos="<s>", strips=True),
}
