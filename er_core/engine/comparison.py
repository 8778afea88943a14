"""A pair's features as the mixture model reads them: a level for each column, and its conflict."""

from typing import NamedTuple, Self

import numpy as np

from er_core.compiled import inline, lean_kernel
from er_core.engine.column_roles import ColumnRoles
from er_core.engine.impression import ColumnLayers, form_impression, impression_scratch
from er_core.instructions import LANES
from er_core.matching.features import F, Scratch, empty_features, fill_features, scratch_for
from er_core.matching.profile import Profile
from er_core.matching.records import Records

DIFFERENT, FAINT, PARTLY, MOSTLY, ONE_WITHIN_OTHER, RESPELLED, TYPO, EQUAL = range(8)
WITH_SHARED_WORD = 8
"""Added to a level below EQUAL if the two cells have a word in common."""
MISSING = 15
OTHER_NAME, OTHER_DATE = 1, 2
_PAIRS_IN_CACHE = 16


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
    impression: np.ndarray
    """What the second opinion's first layers make of the pair. Empty if it is not asked."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def compare(
    records: Records,
    roles: ColumnRoles,
    left: np.ndarray,
    right: np.ndarray,
    features: np.ndarray | None = None,
    layers: ColumnLayers | None = None,
) -> Comparison:
    """`features` is filled with those of the pairs. Without it they never leave the processor's cache."""
    profile, shape = records.profile, (len(left), len(roles.share))
    left, right = np.ascontiguousarray(left, np.int64), np.ascontiguousarray(right, np.int64)
    pairs = Comparison(
        level=np.empty(shape, np.uint8),
        surprise=records.value_surprise[left],
        conflict=np.empty(len(left), np.float32),
        rival_codes=np.zeros(len(left), np.float32),
        shared_code=np.zeros(len(left), np.float32),
        outright=np.empty(len(left), np.uint8),
        impression=np.empty((len(left) if layers else 0, LANES), np.float32),
    )
    features = empty_features(profile, _PAIRS_IN_CACHE) if features is None else features
    nats = float(np.log(records.whole.rows + 1))
    room = scratch_for(profile, left, right), impression_scratch()
    _compare_in_batches(
        profile, left, right, room, features, nats, roles, layers or ColumnLayers.none(), pairs
    )
    return pairs


@lean_kernel
def _compare_in_batches(
    profile: Profile,
    left: np.ndarray,
    right: np.ndarray,
    room: tuple[Scratch, np.ndarray],
    features: np.ndarray,
    nats: float,
    roles: ColumnRoles,
    layers: ColumnLayers,
    pairs: Comparison,
) -> None:
    for first in range(0, len(left), max(len(features), 1)):
        batch = features[: len(left) - first]
        fill_features(profile, left, right, first, room[0], batch)
        for at in range(len(batch)):
            _compare(batch[at], nats, roles, profile.is_date, pairs, first + at)
            if len(pairs.impression):
                form_impression(
                    layers, batch[at], pairs.level[first + at], room[1], pairs.impression[first + at]
                )


@inline
def _compare(
    features: np.ndarray, nats: float, roles: ColumnRoles, is_date: np.ndarray, pairs: Comparison, pair: int
) -> None:
    """The surprise is already that of equal values."""
    levels, surprise, conflict, rival_codes, shared_code, outright, _ = pairs
    columns = len(is_date)
    against, other_name, other_date = 0.0, False, False
    for column in range(columns):
        cell = features[column]
        level = _level(cell, is_date[column])
        shares_word = (level < EQUAL) & (cell[F.SHARED_MASS.value] > 0)
        surprise[pair, column] = (level == EQUAL) * surprise[pair, column] + shares_word * nats * cell[
            F.SHARED_RAREST.value
        ]
        level += WITH_SHARED_WORD * shares_word
        levels[pair, column] = level
        words = min(cell[F.ONLY_LEFT.value], cell[F.ONLY_RIGHT.value]) * roles.word_conflict[column]
        codes = min(cell[F.OWN_CODE_LEFT.value], cell[F.OWN_CODE_RIGHT.value]) * roles.code_conflict[column]
        is_respelling = FAINT < level < WITH_SHARED_WORD
        other_name |= words > 0 and not is_respelling and roles.is_label[column] > 0
        other_date |= level <= FAINT and roles.is_fixed_date[column] > 0
        against += roles.share[column] * max(words, codes)
        rival_codes[pair] = max(rival_codes[pair], codes)
        shared_code[pair] = max(
            shared_code[pair], cell[F.SHARED_CODE.value] * (roles.code_conflict[column] > 0)
        )
    agreed = features[columns, F.SHARED_MASS.value] + features[columns, F.TYPO_MASS.value]
    conflict[pair] = against / (against + agreed + 1e-6)
    outright[pair] = OTHER_NAME * other_name + OTHER_DATE * other_date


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
