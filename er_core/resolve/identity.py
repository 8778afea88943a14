"""Finding the records of an earlier run among today's.

An id alone will not do: another table, or another export of the same one, also counts 1, 2, 3. So a record is
remembered with its text, and keeps its answers and its entity id only while it is recognisable.
"""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from er_core.data.arrow_text import ROWS_AT_ONCE, as_arrow, places_in
from er_core.resolve.records import UNKNOWN, Records

_SHARED_IF_IDS_HOLD = 0.3
_SHARED_OTHERWISE = 0.8
"""The share of its words that an edited record must keep, by whether most ids of its source still hold."""
_SAMPLE = 5_000


def recognise(earlier: pd.DataFrame, records: Records) -> np.ndarray:
    """The position now, or UNKNOWN, of records given as `Records.remember` gives them."""
    by_id = records.find(earlier["id"], earlier["source"])
    named = np.flatnonzero(by_id >= 0)
    found = np.full(len(earlier), UNKNOWN)
    for start in range(0, len(earlier), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        same = records.texts_at(by_id[rows].clip(min=0)).array == earlier["text"].array[rows]
        found[rows] = np.where(same & (by_id[rows] >= 0), by_id[rows], UNKNOWN)
    if len(rest := np.flatnonzero(found < 0)):
        found[rest] = _by_text(earlier["text"].take(rest), records.texts)
    if len(edited := named[found[named] < 0]):
        parts = np.array_split(edited, len(edited) // ROWS_AT_ONCE + 1)
        shares = [_shared_words(earlier["text"].take(rows), by_id[rows], records) for rows in parts]
        of_shorter, of_longer = np.hstack(shares)
        alike = found == by_id
        alike[edited] = of_shorter >= _SHARED_IF_IDS_HOLD
        sources = pd.factorize(earlier["source"])[0]
        ids_hold = 2 * np.bincount(sources[named], alike[named]) > np.bincount(sources[named])
        kept = edited[np.where(ids_hold[sources[edited]], alike[edited], of_longer >= _SHARED_OTHERWISE)]
        found[kept] = by_id[kept]
    return found


def recognise_once(earlier: pd.DataFrame, records: Records) -> np.ndarray:
    """The same for all records of one run, where no two may be found in one place."""
    found = recognise(earlier, records)
    known = np.flatnonzero(found >= 0)
    rivals = known[np.bincount(found[known], minlength=len(records))[found[known]] > 1]
    claims, now = earlier.take(rivals), records.remember(found[rivals])
    agrees = {name: claims[name].array == now[name].array for name in now}
    # The same text counts for more than the same id, and a tie goes to the first id.
    ranked = claims.assign(row=rivals, place=found[rivals], other_text=~agrees["text"])
    ranked = ranked.assign(other_id=~(agrees["id"] & agrees["source"]))
    ranked = ranked.sort_values(["other_text", "other_id", "source", "id"])
    found[ranked["row"][ranked.duplicated("place")].to_numpy()] = UNKNOWN
    return found


def _by_text(wanted: pd.Series, texts: pd.Series) -> np.ndarray:
    """The one record that has each text, whatever its id has become."""
    holders = texts[pc.is_in(as_arrow(texts), as_arrow(wanted)).to_numpy(zero_copy_only=False)]
    holders = holders.drop_duplicates(keep=False)
    return np.append(holders.index, UNKNOWN)[places_in(holders, wanted)]


def _shared_words(before: pd.Series, positions: np.ndarray, records: Records) -> np.ndarray:
    """How much of the shorter and of the longer text is in the other. A word counts by its rarity."""
    from scipy.sparse import csr_array

    from er_core.text.words import split_words

    sample = records.in_id_order[:: len(records) // _SAMPLE + 1]
    texts = pd.concat([before, records.texts_at(np.append(positions, sample))], ignore_index=True)
    words, count = split_words(texts.to_frame(), join_punctuation=False), len(before)
    holds = csr_array(
        (np.ones(len(words.word), bool), (words.token_cells(), words.word)),
        (len(texts), len(words.word_hash)),
    )
    rarity = np.log((len(sample) + 1) / holds[2 * count :].sum(axis=0).clip(min=1))
    old, new = holds[:count], holds[count : 2 * count]
    return (old.multiply(new) @ rarity) / np.sort([old @ rarity, new @ rarity], axis=0).clip(min=1e-9)
