"""Train the second opinion's network on practice tables, and write its weights into er_core.

python benchmarks/train_second_opinion.py

It prints pairwise F1 among the candidates of each family's tables, by a network that never saw that family.
"""

import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np
import pandas as pd
import torch
from common import print_row
from practice_tables import FAMILIES, practice_table
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from er_core import engine
from er_core.engine import second_opinion
from er_core.engine.comparison import MISSING
from er_core.engine.impression import soften
from er_core.engine.labels import Labels
from er_core.engine.learning import fit_mixture
from er_core.engine.mixture import sigmoid
from er_core.instructions import LANES
from er_core.matching.features import empty_features
from er_core.storage import FORMAT_VERSION

TABLES_A_FAMILY, PAIRS_A_TABLE = 110, 700
FOLDS = [
    ("electronics", "papers", "business"),
    ("software", "small", "products"),
    ("retail", "register"),
    ("people", "catalogue"),
]
EPOCHS, BATCH, RATE, DECAY = 12, 512, 0.01, 0.05

Weights = dict[str, torch.Tensor]


@dataclass
class Lesson:
    """A sample of one table's candidates."""

    inputs: list[np.ndarray]
    """The arguments of `network`, each with a row for every pair."""
    is_match: np.ndarray
    stands_for: np.ndarray
    verdict: second_opinion.Verdict
    ceiling: np.ndarray
    records: int

    @property
    def importance(self) -> np.ndarray:
        """A large table counts only a little more than a small one."""
        return self.stands_for / (self.stands_for @ self.is_match + self.records / 20 + 10) ** 0.85


def lesson_of(table: pd.DataFrame, entity: np.ndarray, size: int = PAIRS_A_TABLE) -> Lesson:
    job = engine.Job.prepare([table], [(name,) for name in table], link=False)
    records, candidates = job.records, engine.retrieve(job)
    mixture = fit_mixture(job, candidates, Labels.of(job, None))
    entity_of_row = np.empty(records.rows, int)
    entity_of_row[job.row_of] = entity
    left, right = candidates.left, candidates.right
    is_match = entity_of_row[left] == entity_of_row[right]
    appeal = 0.03 + is_match + candidates.cosine**2 + (mixture.pair_odds(job, left, right) > -4)
    chance = np.minimum(1, appeal * size / appeal.sum())
    drawn = np.random.default_rng(0).random(len(chance)) < chance

    features = empty_features(records.profile, drawn.sum())
    pairs = mixture.compare(job, left[drawn], right[drawn], features)
    soften(features.reshape(-1, LANES))
    verdict = mixture.verdict(job, pairs)
    described = (
        *second_opinion.describe_columns(records, mixture.roles),
        second_opinion.describe_table(records, float(mixture.matches_per_record), mixture.mix),
    )
    inputs = [features, pairs.level.astype(int), second_opinion.describe_verdict(pairs, verdict).T]
    inputs += [np.repeat(facts[None].astype(np.float32), len(features), axis=0) for facts in described]
    ceiling = second_opinion.ceiling(pairs, verdict, mixture.mix)
    return Lesson(inputs, is_match[drawn], 1 / chance[drawn], verdict, ceiling, records.rows)


def network(weights: Weights, *inputs: torch.Tensor) -> torch.Tensor:
    """What `form_impression` and `SecondOpinion` compute, in a form that has gradients."""
    features, levels, verdicts, columns, attention, table = inputs
    level_bias = torch.nn.functional.embedding(levels, weights["level"])
    cells = torch.relu(features[:, :-1] @ weights["cell"] + columns @ weights["column"] + level_bias)
    cells, attention = cells * (levels != MISSING)[..., None], attention * (levels != MISSING)
    mean = (cells * attention[..., None]).sum(1) / (attention.sum(1, keepdim=True) + 1e-6)
    pooled = torch.cat([mean, cells.amax(1), features[:, -1]], 1) @ weights["pooled"].flatten(0, 1)
    return torch.relu(pooled + verdicts @ weights["verdicts"] + table @ weights["table"]) @ weights["output"]


def first_weights(lesson: Lesson) -> Weights:
    _, _, verdicts, columns, _, table = (inputs.shape[-1] for inputs in lesson.inputs)
    rows = {"cell": [LANES], "level": [MISSING + 1], "column": [columns], "pooled": [3, LANES]}
    rows |= {"verdicts": [verdicts], "table": [table], "output": []}
    return {name: (0.07 * torch.randn(*shape, LANES)).requires_grad_() for name, shape in rows.items()}


def train(lessons: list[Lesson]) -> Weights:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    mean_importance = np.concatenate([lesson.importance for lesson in lessons]).mean()

    def width(lesson: Lesson) -> int:
        return lesson.inputs[1].shape[1]

    def arrays(lesson: Lesson) -> list[np.ndarray]:
        return [*lesson.inputs, *np.float32([lesson.is_match, lesson.importance / mean_importance])]

    stacks = [
        [torch.from_numpy(np.concatenate(parts)) for parts in zip(*map(arrays, alike), strict=True)]
        for _, alike in groupby(sorted(lessons, key=width), width)
    ]
    batches = []
    for _ in range(EPOCHS):
        epoch = [(stack, rows) for stack in stacks for rows in torch.randperm(len(stack[0])).split(BATCH)]
        batches += [epoch[at] for at in torch.randperm(len(epoch))]
    weights = first_weights(lessons[0])
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=len(batches))
    for stack, rows in batches:
        *inputs, is_match, importance = (part[rows] for part in stack)
        optimiser.zero_grad()
        (log_loss(network(weights, *inputs), is_match, importance, reduction="sum") / BATCH).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        optimiser.step()
        schedule.step()
    return {name: values.detach() for name, values in weights.items()}


def heard_together(lesson: Lesson, own: np.ndarray) -> np.ndarray:
    say = second_opinion.fair_say(lesson.verdict, sigmoid(own) * lesson.stands_for)
    return np.minimum(lesson.verdict.blended(own, say), lesson.ceiling)


def f1(lesson: Lesson, odds: np.ndarray) -> float:
    accepted = lesson.stands_for * (odds > 0)
    return 200 * (accepted @ lesson.is_match) / (accepted.sum() + lesson.stands_for @ lesson.is_match)


def practice(family_and_seed: tuple[str, int]) -> Lesson:
    return lesson_of(*practice_table(*family_and_seed))


def report(family: str, lessons: list[Lesson], weights: Weights) -> None:
    scores = []
    for lesson in lessons:
        own = network(weights, *map(torch.from_numpy, lesson.inputs)).numpy()
        if lesson.is_match.any():
            scores.append([f1(lesson, odds) for odds in (lesson.verdict.odds, heard_together(lesson, own))])
    print_row(family, len(scores), *np.mean(scores, axis=0))


def main() -> None:
    keys = list(product(FAMILIES, range(TABLES_A_FAMILY)))
    with ProcessPoolExecutor() as pool:
        lessons = dict(zip(keys, pool.map(practice, keys), strict=True))
        seen = [[lesson for key, lesson in lessons.items() if key[0] not in fold] for fold in [(), *FOLDS]]
        weights, *by_fold = pool.map(train, seen)
    print_row("family", "tables with duplicates", "mixture alone", "with the second opinion")
    for fold, unaware in zip(FOLDS, by_fold, strict=True):
        for family in fold:
            report(family, [lesson for key, lesson in lessons.items() if key[0] == family], unaware)
    rounded = {name: values.double().round(decimals=4).tolist() for name, values in weights.items()}
    second_opinion.WEIGHTS_FILE.write_text(json.dumps({"format_version": FORMAT_VERSION, **rounded}) + "\n")


if __name__ == "__main__":
    main()
