"""transformers judges --speak, on a small model of each of its architectures that puts out tokens."""

import json

import pytest

from tests.peers.programs import torch_python

SHARES = 2
POPULAR = "llama qwen2 qwen3 qwen3_5 gemma2 gemma3 gemma3_text gpt2 gpt_neox biogpt whisper llava smolvlm phi3"
BROKEN_BY_UNTYING = "bart marian m2m_100 t5 bert"


@pytest.mark.parametrize("share", range(SHARES))
def test_whatever_speak_writes_unasked_loads_as_meant(share):
    outcomes = json.loads(torch_python("tests.peers.speak_everywhere", share, SHARES).splitlines()[-1])
    print({outcome: list(outcomes.values()).count(outcome) for outcome in set(outcomes.values())})
    fine = ("loads", "refused", "asked", "never tied", "not built")
    assert {kind: outcome for kind, outcome in outcomes.items() if outcome not in fine} == {}
    expected = dict.fromkeys(POPULAR.split(), "loads") | dict.fromkeys(BROKEN_BY_UNTYING.split(), "refused")
    known = expected.keys() & outcomes.keys()
    assert {kind: outcomes[kind] for kind in known} == {kind: expected[kind] for kind in known}
    assert list(outcomes.values()).count("loads") > len(outcomes) / 2
