"""Products: the variants of a line differ only in size or color, and in the end of their model code."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from er_core.data.generator import catalogue
from er_core.data.generator.noise import join_words, mistype, move, omit, respell
from er_core.data.generator.sampling import (
    chance,
    families,
    one_of,
    padded,
    skewed,
    skewed_positions,
    take,
    text,
    uniform,
    with_long_tail,
)

_LINE_SIZES = (0.5, 0.25, 0.15, 0.1)
_SIZES_PER_TYPE = 4
_LETTERS = list("ABCDEFGHJKLMNPRSTUVWXZ")
_NAMES, _OTHER_NAMES, _CATEGORIES, _UNITS, _PRICES, _SIZES = zip(*catalogue.PRODUCT_TYPES, strict=True)


def entities(rng: Generator, count: int) -> pd.DataFrame:
    line, variant = families(rng, count, _LINE_SIZES)
    kind = skewed_positions(rng, len(_NAMES), count, head=8)[line]
    by_size = chance(rng, count, 0.55)[line]
    size = (rng.integers(_SIZES_PER_TYPE, size=count)[line] + variant * by_size) % _SIZES_PER_TYPE
    colors = list(catalogue.COLORS)
    color = (skewed_positions(rng, len(colors), count, head=1)[line] + variant * ~by_size) % len(colors)

    brands = with_long_tail(rng, catalogue.BRANDS, 15 + count // 100, catalogue.BRAND_ENDS)
    series = with_long_tail(rng, catalogue.SERIES, 30 + count // 20, catalogue.BRAND_ENDS)
    # Drawn without replacement, so that no two products have the same code.
    numbers_per_prefix = max(1_000, count // 40)
    prefix, number = np.divmod(
        rng.choice(len(_LETTERS) ** 2 * numbers_per_prefix, size=count, replace=False), numbers_per_prefix
    )
    letters = take(_LETTERS, prefix // len(_LETTERS)) + take(_LETTERS, prefix % len(_LETTERS))
    price = np.array(_PRICES)[kind] * rng.lognormal(0, 0.35, size=count)[line] * 1.3**size
    features = {f"feature_{at}": take(skewed(rng, catalogue.FEATURES, count), line) for at in range(3)}
    return pd.DataFrame(
        {
            "family": line,
            "kind": kind,
            "brand": take(skewed(rng, brands, count, head=3), line),
            "series": take(skewed(rng, series, count, head=10), line),
            "size": take([size for sizes in _SIZES for size in sizes], kind * _SIZES_PER_TYPE + size),
            "color": take(colors, color),
            "code_start": take(letters, line),
            "code_end": text((number[line] + 10) * 10 + 2 * size) + take(_LETTERS, color),
            "price": price,
            **features,
        }
    )


def records(rng: Generator, facts: pd.DataFrame, second_source: np.ndarray) -> pd.DataFrame:
    count, kind = len(facts), facts["kind"].to_numpy()
    other_habit = np.where(second_source, 0.45, 0.1)
    name = take(_NAMES, kind).mask(chance(rng, count, other_habit), take(_OTHER_NAMES, kind))
    units = [take([catalogue.UNIT_SPELLINGS[unit][at] for unit in _UNITS], kind) for at in range(3)]
    size = omit(rng, facts["size"] + one_of(rng, units, (0.45, 0.4, 0.15)), 0.05)
    color = omit(rng, respell(rng, facts["color"], catalogue.COLORS, other_habit / 2), 0.08)
    code = mistype(
        rng, facts["code_start"] + skewed(rng, ["-", "", " "], count, head=1) + facts["code_end"], 0.03
    )

    brand, series = omit(rng, facts["brand"], 0.12), omit(rng, facts["series"], 0.08)
    orders = [
        join_words(brand, series, size, name, color),
        join_words(brand, name, series, color, size),
        join_words(size, color, series, name, brand),
    ]
    title = mistype(rng, one_of(rng, orders, (0.55, 0.3, 0.15)), 0.15)
    title = join_words(
        title, omit(rng, code, 0.75), omit(rng, uniform(rng, catalogue.SALES_TALK, count), 0.85)
    )
    brand, title = move(rng, facts["brand"], title, 0.03)
    features = [omit(rng, facts[f"feature_{at}"], 0.35) for at in range(3)]
    repeats = [features[1] == features[0], (features[2] == features[0]) | (features[2] == features[1])]
    description = join_words(features[0], features[1].mask(repeats[0], ""), features[2].mask(repeats[1], ""))
    return pd.DataFrame(
        {
            "title": title.mask(chance(rng, count, other_habit / 3), title.str.lower()),
            "brand": omit(rng, brand.mask(chance(rng, count, 0.1), brand.str.upper()), 0.12),
            "model": omit(rng, code, np.where(second_source, 0.45, 0.25)),
            "category": omit(rng, take(_CATEGORIES, kind), 0.15),
            "description": omit(rng, description, 0.2),
            "price": omit(rng, _prices(rng, facts["price"].to_numpy()), 0.12),
        }
    )


def _prices(rng: Generator, list_prices: np.ndarray) -> pd.Series:
    """Some shops charge the list price; the others stray from it by a few per cent."""
    count = len(list_prices)
    asked = list_prices * np.where(chance(rng, count, 0.35), 1, rng.lognormal(0, 0.08, size=count))
    cents = rng.choice([99, 95, 0, 49], size=count, p=(0.6, 0.15, 0.15, 0.1))
    return text(asked.astype(np.int64)) + "." + padded(cents, 2)
