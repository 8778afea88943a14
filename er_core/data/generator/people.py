"""People: households share a surname and an address, and some strangers share a whole name."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from er_core.data.generator import words
from er_core.data.generator.noise import join_words, mistype, move, omit, respell, swap
from er_core.data.generator.sampling import (
    chance,
    digits,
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

_HOUSEHOLD_SIZES = (0.7, 0.2, 0.07, 0.03)
_ADDRESS = ("number", "street", "street_kind", "city", "postcode")


def entities(rng: Generator, count: int) -> pd.DataFrame:
    household, member = families(rng, count, _HOUSEHOLD_SIZES)
    homes = _homes(rng, count)
    people = homes.take(household).reset_index(drop=True)
    # Where the person lived before, which an old record still shows.
    former = homes.take(rng.integers(count, size=count)).reset_index(drop=True)
    people = people.assign(**{f"former_{name}": former[name] for name in _ADDRESS})

    surnames = with_long_tail(rng, words.SURNAMES, 200 + count // 5)
    given_names = with_long_tail(rng, words.GIVEN_NAMES, 30 + count // 100, words.GIVEN_NAME_ENDS)
    other_surname = skewed(rng, surnames, count, head=15)
    surname = take(skewed(rng, surnames, count, head=15), household).mask(
        chance(rng, count, 0.15), other_surname
    )
    given_name = skewed(rng, given_names, count, head=15)
    born = rng.integers(-30 * 365, 36 * 365, size=count)  # days from 1970

    previous = np.maximum(np.arange(count) - 1, 0)
    is_twin = (member == 1) & chance(rng, count, 0.04) & (given_name != take(given_name, previous)).to_numpy()
    is_namesake = (member == 0) & chance(rng, count, 0.03)
    given_name = given_name.mask(is_namesake, take(given_name, previous))
    surname = surname.mask(is_namesake, take(surname, previous))
    return people.assign(
        family=np.where(is_namesake, household[previous], household),
        given_name=given_name,
        surname=surname,
        former_surname=skewed(rng, surnames, count, head=15),
        born=np.where(is_twin, born[previous], born),
        phone=people["phone"].where(chance(rng, count, 0.3), _phones(rng, count)),
        email=_emails(rng, given_name, surname),
    )


def records(rng: Generator, facts: pd.DataFrame, second_source: np.ndarray) -> pd.DataFrame:
    count = len(facts)
    given_name = respell(rng, facts["given_name"], words.NICKNAMES, 0.15)
    given_name = given_name.mask(chance(rng, count, 0.04), given_name.str.slice(0, 1) + ".")
    surname = facts["surname"].mask(chance(rng, count, 0.015), facts["former_surname"])
    given_name, surname = swap(rng, mistype(rng, given_name, 0.08), mistype(rng, surname, 0.1), 0.02)

    has_moved = chance(rng, count, 0.05)
    home = {name: facts[name].mask(has_moved, facts[f"former_{name}"]) for name in _ADDRESS}
    street_kind = respell(rng, home["street_kind"], words.STREET_KINDS, np.where(second_source, 0.7, 0.2))
    address = join_words(mistype(rng, home["number"], 0.03), mistype(rng, home["street"], 0.1), street_kind)
    city, address = move(rng, mistype(rng, home["city"], 0.06), address, 0.03)

    phone = mistype(rng, facts["phone"], 0.04)
    area, exchange, line = phone.str.slice(0, 3), phone.str.slice(3, 6), phone.str.slice(6)
    phones = [area + "-" + exchange + "-" + line, "(" + area + ") " + exchange + "-" + line, phone]
    shouts = chance(rng, count, 0.05)
    return pd.DataFrame(
        {
            "first_name": omit(rng, given_name.mask(shouts, given_name.str.upper()), 0.02),
            "last_name": omit(rng, surname.mask(shouts, surname.str.upper()), 0.01),
            "date_of_birth": omit(rng, _birth_dates(rng, facts["born"].to_numpy()), 0.1),
            "address": omit(rng, address, 0.05),
            "city": omit(rng, city, 0.04),
            "postcode": omit(rng, mistype(rng, home["postcode"], 0.04), 0.1),
            "phone": omit(rng, one_of(rng, phones, (0.6, 0.25, 0.15)), np.where(second_source, 0.4, 0.25)),
            "email": omit(rng, mistype(rng, facts["email"], 0.05), np.where(second_source, 0.25, 0.4)),
        }
    )


def _homes(rng: Generator, count: int) -> pd.DataFrame:
    towns = with_long_tail(rng, words.TOWNS, 10 + count // 200, words.TOWN_ENDS)
    town = skewed_positions(rng, len(towns), count, head=3)
    first_postcode = rng.integers(1_000, 99_000, size=len(towns))
    return pd.DataFrame(
        {
            "number": text(np.exp(rng.uniform(0, 8, size=count)).astype(np.int64)),
            "street": skewed(rng, with_long_tail(rng, words.STREETS, 100 + count // 20), count, head=10),
            "street_kind": skewed(rng, list(words.STREET_KINDS), count, head=2),
            "city": take(towns, town),
            # The larger a town, the more postcodes it has.
            "postcode": padded(first_postcode[town] + rng.integers(2 + 60 // (town + 2)), 5),
            "phone": _phones(rng, count),
        }
    )


def _phones(rng: Generator, count: int) -> pd.Series:
    # No North American exchange starts with 1, so these numbers ring nowhere.
    return text(rng.integers(201, 990, size=count)) + "1" + digits(rng, 6, count)


def _emails(rng: Generator, given_name: pd.Series, surname: pd.Series) -> pd.Series:
    count = len(surname)
    first, last = (name.str.lower().str.replace("[^a-z]", "", regex=True) for name in (given_name, surname))
    forms = [first + "." + last, first.str.slice(0, 1) + last, last + "_" + first]
    number = text(rng.integers(1, 1_000, size=count))
    name = one_of(rng, forms, (0.5, 0.3, 0.2))
    name = name.mask(name.duplicated().to_numpy() | chance(rng, count, 0.4), name + number)
    return name + "@" + uniform(rng, words.MAIL_DOMAINS, count)


def _birth_dates(rng: Generator, days: np.ndarray) -> pd.Series:
    count = len(days)
    dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
    year = dates.year.to_numpy() + chance(rng, count, 0.02) * rng.choice([-10, -1, 1, 10], size=count)
    month, day = dates.month.to_numpy(), dates.day.to_numpy()
    swapped = chance(rng, count, 0.05) & (day <= 12)
    month, day = np.where(swapped, day, month), np.where(swapped, month, day)
    unknown = chance(rng, count, 0.02)  # clerks type 1 January when they know only the year
    month, day = np.where(unknown, 1, month), np.where(unknown, 1, day)
    yyyy, mm, dd = text(year), padded(month, 2), padded(day, 2)
    in_words = join_words(text(day), take(words.MONTHS, month - 1), yyyy)
    return one_of(rng, [yyyy + "-" + mm + "-" + dd, mm + "/" + dd + "/" + yyyy, in_words], (0.8, 0.14, 0.06))
