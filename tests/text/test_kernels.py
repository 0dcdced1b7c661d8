"""The compiled table and sorts, beside their twins in plain Python."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from probclf._kernels import text as kernels
from probclf.text._terms.vocabulary import alphabetical, terms_of

# Stems of about 8 and 16 bytes put the differences where prefixes and slots end.
strings = st.builds(
    lambda size, tail: "a" * size + "".join(tail),
    st.sampled_from([0, 6, 7, 8, 14, 15, 16, 31, 32]),
    st.lists(st.sampled_from("\0ab\x7fÿ\ud800\uffff\U0010ffff"), max_size=4),
)


@given(st.lists(strings, max_size=150))
def test_terms_are_numbered_by_arrival_and_sorted_by_code_point(words):
    terms, twin = kernels.Terms(), {}
    numbers = terms.add_packed(kernels.pack(words))
    assert numbers.tolist() == [twin.setdefault(word, len(twin)) for word in words]
    assert terms.strings(alphabetical(terms)) == sorted(twin)
    assert terms.packed(numbers).tobytes() == kernels.pack(words)


@pytest.mark.parametrize("n_terms", [1, 2, 511, 512, 513, 2**18 + 1])
def test_rows_are_sorted_for_any_number_of_digits(n_terms):
    rng = np.random.default_rng(n_terms)
    terms = terms_of(map(str, range(n_terms)))
    columns = rng.permutation(n_terms).astype(np.int32)
    for length in (0, 1, 63, 64, 65, 3000):
        drawn = rng.integers(n_terms, size=length)
        document = kernels.pack(["unknown", *map(str, drawn)])
        known = [kernels.Columns(terms, columns)]
        [(_, *row)] = kernels.count_known(kernels.Tokenizer(), [document], known)
        assert list(zip(*row, strict=True)) == sorted(Counter(columns[drawn]).items())


@pytest.mark.parametrize("number", [-1, 1])
def test_a_number_out_of_range_is_an_error(number):
    with pytest.raises(IndexError):
        terms_of(["aa"]).strings(np.array([number], np.int32))


def test_rows_stay_right_after_the_numbering_of_entries_starts_anew():
    learner, words = kernels.Learner(False), [*map(str, range(1 << 16))]
    batch = [kernels.pack([*words, "7"])] * 10
    for _ in range(27):  # over 2**24 entries
        [(starts, numbers, counts)], _ = kernels.learn(
            kernels.Tokenizer(), batch, [learner]
        )
        assert (np.diff(starts) == len(words)).all()
        assert (counts == 1 + (numbers == 7)).all()
