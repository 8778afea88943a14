"""Turning what the user asked for into a checked plan, before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from er_core.blocking.registry import BLOCKERS
from er_core.data.registry import BUILT_IN_DATASETS, check_dataset_name
from er_core.errors import UserError
from er_core.matching.registry import MATCHERS
from er_core.method_registry import Registry
from er_core.stages.checkpoints import file_versions
from er_core.stages.store import Facts, StageStore
from er_core.sweep.cell import MethodSpec, transfers
from er_core.sweep.config import Search, SweepConfig, checked
from er_core.workers.store import workspace_store

Profile = Literal["cpu", "paper"]

DEFAULT_DATASETS = list(BUILT_IN_DATASETS)
DEFAULT_BLOCKERS = ["ngram", "bm25"]
DEFAULT_MATCHERS = ["contrast", "cordel"] if find_spec("torch") else ["contrast"]
DEFAULT_SEEDS = 3
PAPER_BLOCKERS = ["bm25", "sparkly", "deepblocker", "sudowoodo", "contriever", "splade", "colbert"]
PAPER_MATCHERS = [
    "cordel",
    "magellan",
    "deepmatcher-sif",
    "deepmatcher-rnn",
    "deepmatcher-attention",
    "deepmatcher-hybrid",
]


@dataclass(frozen=True)
class Plan:
    store: StageStore
    datasets: list[str]
    blockers: list[MethodSpec]
    matchers: list[MethodSpec]
    seeds: int
    profile: Profile
    label_free: bool
    study: str = ""
    protocol: str = ""
    """What a study trains on and measures, in words for its report."""


def plan_sweep(
    datasets: Sequence[str] = DEFAULT_DATASETS,
    blockers: Sequence[str] = DEFAULT_BLOCKERS,
    matchers: Sequence[str] = DEFAULT_MATCHERS,
    seeds: int = DEFAULT_SEEDS,
    profile: Profile = "cpu",
    config: SweepConfig | None = None,
    supervised: bool = False,
) -> Plan:
    """With `supervised`, the blockers that transfer learn from labels, unless `config` says otherwise."""
    config = config or SweepConfig()
    blockers, matchers = ([] if list(names) == ["none"] else names for names in (blockers, matchers))
    if not datasets:
        raise UserError("Name at least one data set.")
    if not blockers and not matchers:
        raise UserError("With no blocker and no matcher there is nothing to measure.")
    if seeds < 1:
        raise UserError("The number of seeds must be at least 1.")
    if profile not in get_args(Profile):
        raise UserError(f"There is no profile {profile!r}. Choose from: {', '.join(get_args(Profile))}.")
    for name in datasets:
        check_dataset_name(name)
    store = workspace_store()
    named = [*blockers, *matchers, *config.methods, *(variant.method for variant in config.variants.values())]
    for name in named:
        registry_of(name)  # registers the user's own
    for label in config.variants:
        if label in (*BLOCKERS.entries, *MATCHERS.entries, "none"):
            raise UserError(f"The variant {label!r} needs a name that no method has.")
    # A slip is refused even if this sweep would not meet it.
    for label in (*config.methods, *config.variants):
        name = _method_name(label, config)
        if not (registry := registry_of(name)):
            choices = ", ".join([*BLOCKERS.names(), *MATCHERS.names()])
            raise UserError(f"There is no method {name!r}. Choose from: {choices}.")
        _describe(store, registry, label, config, profile)
    return Plan(
        store,
        list(dict.fromkeys(datasets)),
        [
            _describe(store, BLOCKERS, label, config, profile, supervised)
            for label in _labels(BLOCKERS, blockers, config)
        ],
        [_describe(store, MATCHERS, label, config, profile) for label in _labels(MATCHERS, matchers, config)],
        seeds,
        profile,
        config.label_free and bool(matchers),
    )


def registry_of(name: str) -> Registry | None:
    """One that holds the name already is asked first, so a user's blocker hides no built-in matcher."""
    registries: list[Registry] = [MATCHERS, BLOCKERS] if name in MATCHERS.entries else [BLOCKERS, MATCHERS]
    return next((registry for registry in registries if registry.find(name)), None)


def _method_name(label: str, config: SweepConfig) -> str:
    return config.variants[label].method if label in config.variants else label


def _labels(registry: Registry, asked: Sequence[str], config: SweepConfig) -> list[str]:
    """The methods asked for and, unless there are none, every variant of their kind."""
    variants = [label for label, variant in config.variants.items() if variant.method in registry.entries]
    return list(dict.fromkeys([*asked, *variants])) if asked else []


def _describe(
    store: StageStore,
    registry: Registry,
    label: str,
    config: SweepConfig,
    profile: str,
    supervised: bool = False,
) -> MethodSpec:
    name = _method_name(label, config)
    if name not in registry.entries:
        raise registry.unknown(name)
    options = dict(config.methods.get(name, {}))
    if label in config.variants:
        options |= config.methods.get(label, {}) | config.variants[label].model_dump(exclude={"method"})
    search = config.model_dump(include=set(Search.model_fields))
    if registry is BLOCKERS:
        search |= {key: options.pop(key) for key in Search.model_fields if key in options}

    def check_settings(_: Path) -> Facts:
        method = registry.create(name, options, profile)
        if supervised and transfers(method.settings()) and "supervised" in method.settings():
            method = registry.create(name, {"supervised": True} | options, profile)
        uses_labels = registry is BLOCKERS and method.uses_labels
        return {"settings": method.settings(), "seeded": method.seeded, "uses_labels": uses_labels}

    # Stored like any stage, so that a rerun need not import the method's libraries.
    module = registry.entries[name].module
    facts = store.compute(
        "settings", check_settings, {"method": [name, repr(options), profile, supervised]}, [module]
    ).facts
    files = file_versions(module, facts["settings"])
    return MethodSpec(label, name, module, files=files, search=checked(Search, search, label), **facts)
