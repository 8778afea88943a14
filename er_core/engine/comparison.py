"""A pair's features as the mixture model reads them: a level for each column, and its conflict."""

from typing import NamedTuple, Self

import numpy as np

from er_core.compiled import inline, kernel
from er_core.engine.column_roles import ColumnRoles
from er_core.matching.features import F
from er_core.matching.records import Records

DIFFERENT, FAINT, PARTLY, MOSTLY, ONE_WITHIN_OTHER, RESPELLED, TYPO, EQUAL = range(8)
WITH_SHARED_WORD = 8
"""Added to a level below EQUAL if the two cells have a word in common."""
MISSING = 15
OTHER_NAME, OTHER_DATE = 1, 2


class Comparison(NamedTuple):
    level: np.ndarray
    surprise: np.ndarray
    """Per column: minus the log of how common the shared value, or the rarest shared word, is."""
    conflict: np.ndarray
    """Of the mass that both records speak to, the share on which they say different things."""
    rival_codes: np.ndarray
    """How rare the codes are where each record has its own in the same column."""
    shared_code: np.ndarray
    """How rare the rarest code is that both records hold."""
    outright: np.ndarray
    """OTHER_NAME if a name differs by more than its spelling, plus OTHER_DATE if a fixed date does."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def compare(records: Records, roles: ColumnRoles, left: np.ndarray, features: np.ndarray) -> Comparison:
    nats = float(np.log(records.whole.rows + 1))
    return Comparison(*_compare(features, records.value_surprise[left], nats, roles, records.profile.is_date))


@kernel
def _compare(
    features: np.ndarray, equal_surprise: np.ndarray, nats: float, roles: ColumnRoles, is_date: np.ndarray
) -> tuple[np.ndarray, ...]:
    pairs, columns = equal_surprise.shape
    levels, surprise = np.empty((pairs, columns), np.uint8), np.zeros((pairs, columns), np.float32)
    conflict, rival_codes = np.empty(pairs, np.float32), np.zeros(pairs, np.float32)
    shared_code, outright = np.zeros(pairs, np.float32), np.zeros(pairs, np.uint8)
    for pair in range(pairs):
        against, other_name, other_date = 0.0, False, False
        for column in range(columns):
            cell = features[pair, column]
            level = _level(cell, is_date[column])
            if level == EQUAL:
                surprise[pair, column] = equal_surprise[pair, column]
            elif level < EQUAL and cell[F.SHARED_MASS.value] > 0:
                level, surprise[pair, column] = level + WITH_SHARED_WORD, nats * cell[F.SHARED_RAREST.value]
            levels[pair, column] = level
            words = min(cell[F.ONLY_LEFT.value], cell[F.ONLY_RIGHT.value]) * roles.word_conflict[column]
            codes = (
                min(cell[F.OWN_CODE_LEFT.value], cell[F.OWN_CODE_RIGHT.value]) * roles.code_conflict[column]
            )
            is_respelling = FAINT < level < WITH_SHARED_WORD
            other_name |= words > 0 and not is_respelling and roles.is_label[column] > 0
            other_date |= level <= FAINT and roles.is_fixed_date[column] > 0
            against += roles.share[column] * max(words, codes)
            rival_codes[pair] = max(rival_codes[pair], codes)
            shared_code[pair] = max(
                shared_code[pair], cell[F.SHARED_CODE.value] * (roles.code_conflict[column] > 0)
            )
        agreed = features[pair, columns, F.SHARED_MASS.value] + features[pair, columns, F.TYPO_MASS.value]
        conflict[pair] = against / (against + agreed + 1e-6)
        outright[pair] = OTHER_NAME * other_name + OTHER_DATE * other_date
    return levels, surprise, conflict, rival_codes, shared_code, outright


@inline
def _level(cell: np.ndarray, is_date: bool) -> int:
    likeness, gap = cell[F.EDIT_LIKENESS.value], cell[F.GAP.value]
    least = min(cell[F.COVERED_LEFT.value], cell[F.COVERED_RIGHT.value])
    most = max(cell[F.COVERED_LEFT.value], cell[F.COVERED_RIGHT.value])
    if cell[F.SHARED_MASS.value] == 0 and cell[F.SHORTENED_MASS.value] == 0 and likeness < 0.4:
        most = least  # one first name that is another's surname would otherwise count in both columns
    if np.isnan(likeness):
        return MISSING
    if likeness == 1:
        return EQUAL
    if least > 0.99:
        return TYPO if likeness > 0.7 else RESPELLED
    if most > 0.99:
        return ONE_WITHIN_OTHER
    if least > 0.6 or likeness > 0.74:
        return MOSTLY
    if most > 0.6 or likeness > 0.55 or gap < (40 if is_date else 0.1):
        return PARTLY
    return FAINT if most > 0.25 or (gap < 0.35 and not is_date) else DIFFERENT
