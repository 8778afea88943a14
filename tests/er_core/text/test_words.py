import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from er_core.text.terms import record_terms, trigram_terms, word_terms
from er_core.text.words import split_words

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
SPACED = "abXYéÉñßİıЖжΣς0019 \t\n-/'_.,:;()&ﬁ½２\u00ad\u0301😀"
cell_lists = st.lists(st.text(SPACED, max_size=25), min_size=1, max_size=8)


def words_of(cells, **options):
    words = split_words(pd.DataFrame({"text": cells}, dtype="str"), **options)
    return [[words.spell(word) for word in words.between(row, row + 1).word] for row in range(len(cells))]


def folded(text):
    return re.sub("[\u0300-\u036f\u00ad]", "", unicodedata.normalize("NFKD", text).upper().casefold())


def joined(word):
    parts = re.split(r"(?<=\d)([.,:])(?=\d)", word)
    groups, marks = [re.sub(r"[\W_]", "", part) for part in parts[::2]], parts[1::2]
    thousands = [re.match(r"\d{3}(?!\d)", group) for group in groups]
    if marks and not thousands[-1] and (len(marks) == 1 or (thousands[-2] and marks[-1] != marks[-2])):
        fraction = groups.pop()
        groups.append(f".{fraction.rstrip('0') if fraction.isdigit() else fraction}".rstrip("."))
    return "".join(groups)


@seeded
@given(cell_lists)
def test_plain_words_are_runs_of_letters_and_digits(cells):
    assert words_of(cells, join_punctuation=False) == [re.findall(r"[^\W_]+", folded(cell)) for cell in cells]


@seeded
@given(st.lists(st.text("aÉ0015-/'_.,: \u0301\u00ad", max_size=14), min_size=1, max_size=20) | cell_lists)
def test_joined_words_follow_the_regular_expression(cells):
    word = r"[^\W_]+(?:(?:[-/'_.]|(?<=\d)[,:](?=\d))[^\W_]+)*"
    amount = r"[- ]*\d{1,3}( \d{3})+([.,]\d+)? *"
    texts = [folded(cell.replace(" ", "") if re.fullmatch(amount, cell) else cell) for cell in cells]
    assert words_of(cells) == [[joined(found) for found in re.findall(word, text)] for text in texts]


@seeded
@given(st.lists(st.text(max_size=20), min_size=1, max_size=6))
def test_any_text_gives_the_same_words_alone_decomposed_and_in_capitals(cells):
    together = words_of(cells)
    assert together == [words_of([cell])[0] for cell in cells]
    assert together == words_of([unicodedata.normalize("NFD", cell) for cell in cells])
    assert together == words_of([cell.upper() for cell in cells])


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["PS-LX350H", "pslx350h", "PS/LX.350H"], ["pslx350h"]),
        (["12,50", "12.5", "１２.５", "١٢.٥", "१२.५"], ["12.5"]),
        (["1999", "1999.0", "1999,00", "1,999", "1.999"], ["1999"]),
        (["1,234.50", "1.234,50", "1234.5", "1234,5", "1 234,50", "1\u202f234,50\xa0€"], ["1234.5"]),
        (["1,234,567.00", "1.234.567", "1234567"], ["1234567"]),
        (["Flat 1 234 Elm", "flat 1, 234 elm"], ["flat", "1", "234", "elm"]),
        (["José Müller", "JOSE MULLER", "Jose\u0301 Mu\u00adller"], ["jose", "muller"]),
        (["Straße", "STRASSE"], ["strasse"]),
        (["O'Brien", "O’Brien", "obrien"], ["obrien"]),
        (["red,green", "red, green.", "(red) - green"], ["red", "green"]),
        (["東京都"], ["東", "東京", "京", "京都", "都"]),
        (["sony東京 2台"], ["sony", "東", "東京", "京", "2", "台"]),
        (["ไทย"], ["ไ", "ไท", "ท", "ทย", "ย"]),
        (["हिन्दी भाषा"], ["हिन्दी", "भाषा"]),
        (["", "  ", "-.-", "\u0301"], []),
    ],
)
def test_spellings_that_give_the_same_words(spellings, expected):
    assert words_of(spellings) == [expected] * len(spellings)


def test_voiced_kana_pair_with_their_neighbours():
    full_width, half_width, unvoiced = words_of(["ガス", "ｶﾞｽ", "カス"])
    assert full_width == half_width != unvoiced
    assert "ガス" in [unicodedata.normalize("NFC", word) for word in full_width]


def test_cells_keep_their_row_and_column():
    words = split_words(pd.DataFrame({"a": ["x y", "", "é"], "b": ["z", "x", ""]})).take(np.array([2, 0]))
    cells = [[words.spell(word) for word in words.word[words.token_cells() == cell]] for cell in range(4)]
    assert cells == [["e"], [], ["x", "y"], ["z"]]


def test_a_table_without_rows_has_no_words():
    words = split_words(pd.DataFrame({"a": [], "b": []}, dtype="str"))
    assert words.rows == len(words.word) == len(trigram_terms(words).term) == 0


@pytest.mark.parametrize(("add_up", "expected"), [(True, {"x": 4.5, "y": 2}), (False, {"x": 2, "y": 2})])
def test_a_term_takes_the_sum_or_the_highest_of_its_columns_weights(add_up, expected):
    words = split_words(pd.DataFrame({"a": ["x y x"], "b": ["x"], "c": ["z"]}))
    vector = record_terms(words, word_terms(words), np.array([2, 0.5, 0]), add_up)
    assert dict(zip(map(words.spell, vector.index), vector.value, strict=True)) == expected
