"""The data sets that erflow knows by name."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from er_core.errors import UserError
from er_core.workspace import data_folder


@dataclass(frozen=True)
class Counts:
    left: int
    right: int
    pairs: int
    matches: int


@dataclass(frozen=True)
class PublicDataset:
    address: str
    counts: Counts
    credit: str
    leaking_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class GeneratedDataset:
    kind: Literal["people", "products"]
    tables: Literal[1, 2]
    rows: int
    seed: int


@dataclass(frozen=True)
class WdcDataset:
    categories: tuple[str, ...]
    most_offers: int | None = None
    sample: str | None = None
    """The name of its training clusters, as a data set of their own."""


_DEEPMATCHER = "http://pages.cs.wisc.edu/~anhai/data1/deepmatcher_data/"
_MAGELLAN = "Labelled pairs and tables: Mudgal et al., SIGMOD 2018, and the Magellan group, UW-Madison."
_LEIPZIG = f"{_MAGELLAN} Original data: the database group of Leipzig University."

PUBLIC: dict[str, PublicDataset] = {
    "abt_buy": PublicDataset(
        _DEEPMATCHER + "Textual/Abt-Buy/abt_buy_exp_data.zip", Counts(1_081, 1_092, 9_575, 1_028), _LEIPZIG
    ),
    "amazon_google": PublicDataset(
        _DEEPMATCHER + "Structured/Amazon-Google/amazon_google_exp_data.zip",
        Counts(1_363, 3_226, 11_460, 1_167),
        _LEIPZIG,
    ),
    "walmart_amazon": PublicDataset(
        _DEEPMATCHER + "Structured/Walmart-Amazon/walmart_amazon_exp_data.zip",
        Counts(2_554, 22_074, 10_242, 962),
        _MAGELLAN,
    ),
    "dblp_acm": PublicDataset(
        _DEEPMATCHER + "Structured/DBLP-ACM/dblp_acm_exp_data.zip",
        Counts(2_616, 2_294, 12_363, 2_220),
        _LEIPZIG,
    ),
    "dblp_scholar": PublicDataset(
        _DEEPMATCHER + "Structured/DBLP-GoogleScholar/dblp_scholar_exp_data.zip",
        Counts(2_616, 64_263, 28_707, 5_347),
        _LEIPZIG,
    ),
    "beer": PublicDataset(
        _DEEPMATCHER + "Structured/Beer/beer_exp_data.zip", Counts(4_345, 3_000, 450, 68), _MAGELLAN
    ),
    "itunes_amazon": PublicDataset(
        _DEEPMATCHER + "Structured/iTunes-Amazon/itunes_amazon_exp_data.zip",
        Counts(6_907, 55_923, 539, 132),
        _MAGELLAN,
    ),
    "fodors_zagats": PublicDataset(
        _DEEPMATCHER + "Structured/Fodors-Zagats/fodors_zagat_exp_data.zip",
        Counts(533, 331, 946, 110),
        _MAGELLAN,
        leaking_columns=("class",),
    ),
}
# A dirty variant has the records and labels of its clean set, with values moved into the title.
PUBLIC |= {
    f"dirty_{name}": replace(PUBLIC[name], address=f"{_DEEPMATCHER}Dirty/{folder}/dirty_{name}_exp_data.zip")
    for name, folder in {
        "itunes_amazon": "iTunes-Amazon",
        "dblp_acm": "DBLP-ACM",
        "dblp_scholar": "DBLP-GoogleScholar",
        "walmart_amazon": "Walmart-Amazon",
    }.items()
}

GENERATED: dict[str, GeneratedDataset] = {
    "generated_people": GeneratedDataset("people", tables=2, rows=2_400, seed=1),
    "generated_products": GeneratedDataset("products", tables=2, rows=2_400, seed=2),
    "generated_customers": GeneratedDataset("people", tables=1, rows=2_000, seed=3),
}

WDC_CORPUS = "offers_corpus_english_v2.json.gz"
WDC_ADDRESS = f"https://data.dws.informatik.uni-mannheim.de/largescaleproductcorpus/data/v2/{WDC_CORPUS}"
WDC: dict[str, WdcDataset] = {
    "wdc_computers_large": WdcDataset(("Computers_and_Accessories",), sample="wdc_computers_small"),
    "wdc_sports_large": WdcDataset(("Sports_and_Outdoors",), sample="wdc_sports_small"),
    "wdc_mixed": WdcDataset(("Shoes", "Automotive", "Other_Electronics", "Jewelry"), most_offers=500_000),
}
WDC_DATASETS = [name for whole, declared in WDC.items() for name in (declared.sample, whole) if name]

PUBLIC_DATASETS = list(PUBLIC)
BUILT_IN_DATASETS = list(GENERATED)


def dataset_names() -> list[str]:
    """The built-in sets, the public ones, and the folders under `ERFLOW_DATA`."""
    return list(dict.fromkeys([*GENERATED, *PUBLIC, *WDC_DATASETS, *local_folders()]))


def check_dataset_name(name: str) -> None:
    names = dataset_names()
    if name not in names:
        close = "".join(f" Did you mean {guess}?" for guess in get_close_matches(name, names, n=1))
        raise UserError(
            f"There is no data set named {name!r}.{close} Choose from {', '.join(names)}, "
            "or set ERFLOW_DATA to the folder that holds yours."
        )


def leaking_columns(name: str) -> tuple[str, ...]:
    return PUBLIC[name].leaking_columns if name in PUBLIC else ()


def credit_for(name: str) -> str:
    """Whom to credit; "" for a folder that the registry does not know."""
    if name in GENERATED:
        return "Synthetic records from erflow's generator."
    if name in WDC_DATASETS:
        return "Offers and clusters: the WDC product corpus, Web Data Commons, University of Mannheim."
    return PUBLIC[name].credit if name in PUBLIC else ""


def local_folders() -> dict[str, Path]:
    root = data_folder()
    if root is None:
        return {}
    if not root.is_dir():
        raise UserError(f"ERFLOW_DATA is set to {root}, which is not a folder.")
    return {path.name: path for path in sorted(root.iterdir()) if path.is_dir() and path.name[0] != "."}
