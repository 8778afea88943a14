"""Tables with known duplicates, of many sizes and shapes, on which the second opinion is trained.

They come from the generator, and from the matches in the training and validation splits of the two-table
sets. No test split is read, and no data set of one table.
"""

import re
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from common import dataset
from numpy.random import Generator

from er_core.clustering.linkage import connected
from er_core.data.generator import people, products
from er_core.data.generator.catalogue import FEATURES
from er_core.data.generator.noise import join_words, mistype, move, omit, respell
from er_core.data.generator.sampling import Kind, chance, digits, one_of, take, text, uniform
from er_core.data.generator.words import spellings, words

Practice = tuple[pd.DataFrame, np.ndarray]
"""Records, and each one's entity."""
_FEWEST_ENTITIES = 8
_TRADES = words("Logistics Bakery Dental Motors Consulting Foods Academy Plumbing Systems Day_Care Holdings")
_LEGAL_FORMS = spellings("Inc=Incorporated Ltd=Limited Corp=Corporation Co=Company LLC=L.L.C. Grp=Group")


@cache
def _labelled(name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The records with a known partner, their entities, and whether each is from the second table."""
    data = dataset(name)
    matches = pd.concat([data.splits["train"], data.splits["valid"]]).query("label == 1")
    (left, left_ids), (right, right_ids) = (pd.factorize(matches[side]) for side in ("left_id", "right_id"))
    table = pd.concat([data.left.loc[left_ids], data.right.loc[right_ids]], ignore_index=True)
    entity = connected(len(table), left, right + len(left_ids))
    return table, entity, np.arange(len(table)) >= len(left_ids)


def _stacked(names: list[str], rng: Generator) -> Practice:
    """Two sources in one table. An entity is in both, or in one of them."""
    table, entity, is_second = _labelled(names[rng.integers(len(names))])
    entities = pd.unique(entity[table.iloc[:, 0].argsort()])
    count = int(min(_log_uniform(rng, _FEWEST_ENTITIES, 4 * len(entities)), len(entities)))
    run = rng.choice([1, 3, 10])  # neighbours in the alphabet are often of one family
    order = np.argsort(rng.random(len(entities))[np.arange(len(entities)) // run], kind="stable")
    in_both = chance(rng, len(table), rng.choice([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.95]))
    in_second = chance(rng, len(table), rng.choice([0.05, 0.5, 0.5, 0.95]))
    kept = np.isin(entity, entities[order[:count]]) & (in_both[entity] | (in_second[entity] == is_second))
    return table[kept].reset_index(drop=True), entity[kept]


def _generated(kind: Kind, rng: Generator) -> Practice:
    further = rng.choice([0, 0.05, 0.15, 0.4, 0.8, 1.5, 4])
    count = int(_log_uniform(rng, _FEWEST_ENTITIES, 20_000 / (1 + further)))
    facts = kind.entities(rng, count * rng.choice([1, 1, 4]))  # a sample holds fewer relatives
    if kind is people:  # some children are named after a parent
        is_junior = facts["family"].duplicated() & chance(rng, len(facts), rng.random() / 5)
        facts["given_name"] = facts["given_name"].mask(is_junior, facts["given_name"].shift())
    entity = np.repeat(rng.permutation(len(facts))[:count], rng.geometric(1 / (1 + further), count))
    table = kind.records(rng, facts.take(entity).reset_index(drop=True), chance(rng, len(entity), 0.5))
    if kind is people and rng.random() < 0.4:
        table.insert(0, "name", join_words(table.pop("first_name"), table.pop("last_name")))
    return table, entity


def _register(rng: Generator) -> Practice:
    """People in short cells, as a form would take them down. No one cell identifies anybody."""
    count = int(_log_uniform(rng, _FEWEST_ENTITIES, 20_000))
    facts = people.entities(rng, 3 * count).take(rng.permutation(3 * count)[:count]).reset_index(drop=True)
    born = text(facts["born"].to_numpy().astype("datetime64[D]"))
    dates = born.str.split("-", expand=True) if rng.random() < 0.5 else born.to_frame("born")
    others = facts[["number", "street", "city", "postcode"]].assign(
        middle_name=omit(rng, facts["given_name"].sample(frac=1, random_state=rng, ignore_index=True), 0.7),
        sex=uniform(rng, ["f", "m"], count),
    )
    table = pd.concat([facts[["given_name", "surname"]], dates, others.loc[:, chance(rng, 6, 0.4)]], axis=1)
    table, entity = _with_copies(rng, table.rename(columns=str), np.arange(count))
    if rng.random() < 0.2:
        table["full_name"] = join_words(table["given_name"], table["surname"])
    return table, entity


def _firms(rng: Generator, count: int) -> pd.DataFrame:
    """Each takes its name, address and phone from an invented person."""
    facts = people.entities(rng, count)
    trade = omit(rng, uniform(rng, _TRADES, count), 0.3)
    founder = one_of(rng, [facts["former_surname"], facts["city"], facts["street"]], (0.7, 0.1, 0.2))
    return facts.assign(firm=join_words(founder, trade), form=uniform(rng, list(_LEGAL_FORMS), count))


def _firm_names(rng: Generator, facts: pd.DataFrame) -> pd.Series:
    form = omit(rng, respell(rng, facts["form"], _LEGAL_FORMS, 0.4), 0.3)
    return join_words(mistype(rng, facts["firm"], 0.08), form)


def _business(rng: Generator) -> Practice:
    """Firms, some in one building; or their staff, who share a firm, a mail domain and often a phone."""
    further = rng.choice([0, 0.05, 0.15, 0.4, 0.8, 1.5])
    count = int(_log_uniform(rng, _FEWEST_ENTITIES, 6000))
    entity = np.repeat(np.arange(count), rng.geometric(1 / (1 + further), count))
    facts = _firms(rng, count)
    if is_staff := rng.random() < 0.6:
        employer = _firms(rng, count).take(rng.integers(count // rng.choice([1, 2, 5]), size=count))
        employer = employer.reset_index(drop=True)
        domain = employer["firm"].str.lower().str.replace(" ", "") + ".example"
        facts = employer.assign(
            **facts[["given_name", "surname", "former_surname"]],
            email=facts["email"].str.replace("@.*", "@", regex=True) + domain,
            phone=facts["phone"].mask(chance(rng, count, rng.random()), employer["phone"]),
        )
    facts = facts.take(entity).reset_index(drop=True)
    table = people.records(rng, facts, chance(rng, len(entity), 0.5)).drop(columns="date_of_birth")
    table.insert(2, "firm", _firm_names(rng, facts))
    return table if is_staff else table.drop(columns=["first_name", "last_name", "email"]), entity


def _catalogue(rng: Generator) -> Practice:
    """A dealer's listings. A line's parts share their text, each is listed many times, and codes tell."""
    count = int(_log_uniform(rng, _FEWEST_ENTITIES, 4000))
    lines = products.entities(rng, max(count // rng.choice([2, 5, 15]), 4))
    line, further = rng.integers(len(lines), size=count), rng.choice([0, 0.1, 0.5, 2])
    entity = np.repeat(np.arange(count), rng.geometric(1 / (1 + further), count))
    facts = lines.take(line[entity]).reset_index(drop=True)
    starts = [uniform(rng, list("ABCDEFGH"), count) + digits(rng, 3, count), digits(rng, 5, count)]
    facts["code_start"] = take(one_of(rng, starts, (0.5, 0.5)), entity)
    table = products.records(rng, facts, chance(rng, len(entity), rng.random() / 2))
    code = facts["code_start"] + "-" + facts["code_end"]
    table["title"] = join_words(omit(rng, code, rng.random() / 10), table["title"])
    wording = [table["description"]]
    for shared_by in rng.choice([1, 3, 10], rng.integers(12)):
        wording.append(take(uniform(rng, FEATURES, len(lines)), line[entity] // shared_by))
    table["description"] = omit(rng, join_words(*wording, omit(rng, code, rng.random())), rng.random() / 3)
    return table.drop(columns="model"), entity


FAMILIES: dict[str, Callable[[Generator], Practice]] = {
    "people": partial(_generated, people),
    "register": _register,
    "business": _business,
    "products": partial(_generated, products),
    "catalogue": _catalogue,
    "electronics": partial(_stacked, ["abt_buy"]),
    "software": partial(_stacked, ["amazon_google"]),
    "retail": partial(_stacked, ["walmart_amazon", "walmart_amazon", "dirty_walmart_amazon"]),
    "papers": partial(_stacked, ["dblp_acm", "dblp_scholar_labelled", "dirty_dblp_acm"]),
    "small": partial(_stacked, ["beer", "itunes_amazon", "fodors_zagats"]),
}


def practice_table(family: str, seed: int) -> Practice:
    rng = np.random.default_rng([seed, *family.encode()])
    table, entity = FAMILIES[family](rng)
    if family != "register":
        has_people = family in ("people", "business")
        table = _reshaped(rng, table, fewest_columns=4 if has_people else 1)
        if not has_people and rng.random() < 0.4:
            table, entity = _with_variants(rng, table, entity)
        if rng.random() < 0.45:
            table, entity = _with_copies(rng, table, entity)
    if rng.random() < 0.2:
        table["entered"] = text(rng.integers(14_000, 20_000, len(table)).astype("datetime64[D]"))
    if rng.random() < 0.15:
        table["source"] = uniform(
            rng, ["web", "shop", "phone order", "import"][: rng.integers(2, 5)], len(table)
        )
    if rng.random() < 0.15:
        table["key"] = str(rng.choice(["", "K", "ref-"])) + digits(rng, rng.integers(5, 10), len(table))
    return table, entity


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _reshaped(rng: Generator, table: pd.DataFrame, fewest_columns: int) -> pd.DataFrame:
    """Sometimes with fewer columns, or as one text. The first column names the thing, and stays."""
    shape = rng.random()
    if shape < 0.08:
        return join_words(*(table[name] for name in table)).to_frame("text")
    if shape < 0.5:
        count = rng.integers(fewest_columns, table.shape[1] + 1)
        return table.iloc[:, [0, *(1 + rng.permutation(table.shape[1] - 1)[: count - 1])]].copy()
    return table


def _with_variants(rng: Generator, table: pd.DataFrame, entity: np.ndarray) -> Practice:
    """Other models and sizes: the same text, with other digits wherever a number or code recurs."""
    count = min(round(rng.choice([0.1, 0.5, 1.5]) * len(table)), 5000)
    parents = rng.integers(len(table), size=1 + count // rng.choice([1, 3, 10]))
    variants, changed = {}, str(rng.choice([r"\d{1,2}(?=\D*$)", r"\d"]))
    for cells in table.take(rng.choice(parents, count)).to_numpy().tolist():
        codes = sorted({word for word in cells[0].split() if re.search(r"\d", word)})
        if longest := max(codes, key=len, default=None):
            for code in sorted({longest, *(code for code in codes if rng.random() < 0.25)}):
                other = re.sub(changed, lambda found: _other_digits(rng, found[0]), code)
                cells = [" ".join(other if word == code else word for word in cell.split()) for cell in cells]
            variants[cells[0]] = cells
    new = pd.DataFrame(list(variants.values()), columns=table.columns, dtype="str")
    new = new[~new.iloc[:, 0].isin(table.iloc[:, 0])]
    return pd.concat([table, new], ignore_index=True), np.append(
        entity, entity.max() + 1 + np.arange(len(new))
    )


def _other_digits(rng: Generator, old: str) -> str:
    return f"{(int(old) + rng.integers(1, 10 ** len(old))) % 10 ** len(old):0{len(old)}}"


def _with_copies(rng: Generator, table: pd.DataFrame, entity: np.ndarray) -> Practice:
    """Duplicates as one source makes them: the same record typed again, with slips and gaps."""
    further = min(rng.choice([0.05, 0.2, 0.6, 2, 5]), 20_000 / len(table))
    rows = np.repeat(np.arange(len(table)), rng.geometric(1 / (1 + further), len(table)) - 1)
    copies, care = table.take(rows).reset_index(drop=True), rng.uniform(0.03, 0.3)
    if not len(copies):
        return table, entity
    for place, name in enumerate(table):
        cells = _reworded(rng, mistype(rng, copies[name], care), care)
        if place and table.shape[1] > 3:
            others = table[name].take(rng.integers(len(table), size=len(cells))).to_numpy()
            cells = cells.mask(chance(rng, len(cells), care * rng.random() / 2), others)
        if cells.str.fullmatch(r"\d+\.\d+").mean() > 0.3:
            cells = cells.mask(chance(rng, len(cells), rng.random()), _repriced(rng, cells))
        copies[name] = omit(rng, cells, 2 * care * rng.random() * bool(place))
    if table.shape[1] > 1:
        first, other = table.columns[[0, rng.integers(1, table.shape[1])]]
        copies[other], copies[first] = move(rng, copies[other], copies[first], rng.choice([0, care, 0.4]))
    return pd.concat([table, copies], ignore_index=True), np.append(entity, entity[rows])


def _repriced(rng: Generator, cells: pd.Series) -> pd.Series:
    prices = pd.to_numeric(cells, errors="coerce") * rng.lognormal(0, rng.random(), len(cells))
    return text(prices.round(2)).fillna("")


def _reworded(rng: Generator, cells: pd.Series, probability: float) -> pd.Series:
    """A word is left out or cut short, or the words start elsewhere."""

    def reword(cell: str) -> str:
        parts = cell.split()
        if len(parts) < 2 or rng.random() > probability:
            return cell
        at = rng.integers(len(parts))
        before, word, after = parts[:at], parts[at], parts[at + 1 :]
        shortened = word[: rng.integers(1, 5)] if word.isalpha() else word
        changes = [before + after, [*before, shortened, *after], [word, *after, *before]]
        return " ".join(changes[rng.integers(len(changes))])

    return text([reword(cell) for cell in cells])
