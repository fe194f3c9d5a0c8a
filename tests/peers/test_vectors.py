"""The committed vectors are what the peers say."""

from tests.peers import dtypes, ggml, inputs, make_vectors
from tests.peers.checks import assert_same_floats


def test_the_committed_vectors_are_current():
    committed = {path.name: path.read_text().splitlines() for path in make_vectors.FOLDER.glob("*.txt")}
    assert committed == {name: text.splitlines() for name, text in make_vectors.files().items()}


def test_both_judges_agree_on_the_half_floats():
    for name in ("F16", "BF16"):
        stored = inputs.codes(name, 0)
        assert_same_floats(dtypes.decode(name, stored), ggml.decode(name, stored))
