"""The three studies, and turning a request for one into a checked plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from er_core.data.clusters import MAX_CLUSTER_SIZE, TRAINING_CLUSTERS, TRAINING_SIZES
from er_core.data.registry import WDC, check_dataset_name
from er_core.errors import UserError
from er_core.sweep.config import SweepConfig
from er_core.sweep.plan import PAPER_BLOCKERS, Plan, Profile, plan_sweep

StudyName = Literal["out-of-distribution", "in-distribution", "stability"]


class StudyConfig(SweepConfig):
    """A sweep's settings, and what the studies add."""

    train_on: str = Field(default="abt_buy", description="Out of distribution: the training set.")
    training_clusters: int = Field(
        default=TRAINING_CLUSTERS, ge=1, description="In distribution: how many of a category's to train on."
    )
    mixed: list[str] | None = Field(
        default=None,
        description="In distribution: further sets to measure on. By default wdc_mixed, for a WDC category.",
    )


@dataclass(frozen=True)
class Defaults:
    kind: Literal["blockers", "matchers"]
    methods: Sequence[str]
    datasets: Sequence[str]
    seeds: int


_BLOCKERS = ["ngram", *PAPER_BLOCKERS]
STUDIES: dict[str, Defaults] = {
    "out-of-distribution": Defaults(
        "blockers", _BLOCKERS, ["abt_buy", "amazon_google", "dblp_acm", "dblp_scholar", "walmart_amazon"], 1
    ),
    "in-distribution": Defaults("blockers", _BLOCKERS, ["wdc_computers_large", "wdc_sports_large"], 1),
    "stability": Defaults(
        "matchers", ["contrast", "cordel", "deepmatcher-sif", "deepmatcher-hybrid"], ["amazon_google"], 10
    ),
}


@dataclass(frozen=True)
class StudyPlan:
    sweep: Plan
    train_on: str
    training_clusters: int
    mixed: list[str]


def plan_study(
    study: str,
    datasets: Sequence[str] | None = None,
    blockers: Sequence[str] | None = None,
    matchers: Sequence[str] | None = None,
    seeds: int | None = None,
    profile: Profile = "cpu",
    config: StudyConfig | None = None,
) -> StudyPlan:
    """What is not given is as in the paper."""
    if study not in STUDIES:
        raise UserError(f"There is no study {study!r}. Choose from: {', '.join(STUDIES)}.")
    defaults, config = STUDIES[study], config or StudyConfig()
    methods: dict[str, Sequence[str]] = {}
    for kind, asked in {"blockers": blockers, "matchers": matchers}.items():
        if kind != defaults.kind and list(asked or []) not in ([], ["none"]):
            raise UserError(f"The {study} study measures {defaults.kind} only. A sweep measures {kind} too.")
        methods[kind] = [] if kind != defaults.kind else defaults.methods if asked is None else asked
    plan = plan_sweep(
        defaults.datasets if datasets is None else datasets,
        methods["blockers"],
        methods["matchers"],
        defaults.seeds if seeds is None else seeds,
        profile,
        config,
        supervised=study == "in-distribution",
    )
    mixed = config.mixed
    if mixed is None:
        mixed = ["wdc_mixed"] if set(plan.datasets) & set(WDC) and "wdc_mixed" not in plan.datasets else []
    for name in (config.train_on, *mixed):
        check_dataset_name(name)
    if study == "in-distribution" and (both := sorted(set(mixed) & set(plan.datasets))):
        raise UserError(f"{both[0]} cannot be both a category and a mixed set.")
    plan = replace(plan, label_free=False, study=study, protocol=_protocol(study, plan, config, mixed))
    return StudyPlan(plan, config.train_on, config.training_clusters, list(dict.fromkeys(mixed)))


def _protocol(study: str, plan: Plan, config: StudyConfig, mixed: list[str]) -> str:
    if study == "stability":
        return "Each matcher is trained once for each seed on the same pairs, and measured on the test split."
    trained, fitted = (
        ", ".join(method.label for method in plan.blockers if method.transfers == wanted)
        for wanted in (True, False)
    )
    if study == "out-of-distribution":
        sentences = [f"Trained once on {config.train_on}, then used unchanged on every data set: {trained}."]
    else:
        low, high = TRAINING_SIZES
        further = f" and on {', '.join(mixed)}" if mixed else ""
        sentences = [
            f"Trained once on each category's training set, then used unchanged: {trained}.",
            f"A training set is up to {config.training_clusters:,} clusters of {low} to {high} records.",
            f"Recall is measured on that set, on the whole category{further}, with clusters capped at "
            f"{MAX_CLUSTER_SIZE} records.",
            "The whole category holds its training clusters, as in the paper, so its recall is given both "
            "with their pairs and without.",
        ]
    if fitted:
        sentences.append(f"Fitted to each measured set itself, learning nothing from another: {fitted}.")
    return " ".join(sentences if trained else sentences[1:])
