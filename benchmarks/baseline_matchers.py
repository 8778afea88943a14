"""Validation F1 of Magellan and DeepMatcher beside their published test F1. No test split is read."""

import argparse
import time

from common import dataset, f1, print_row

from er_core.evaluation.published import MATCHING_F1, MATCHING_SOURCES
from er_core.matching.registry import MATCHERS

DATASETS = ["beer", "itunes_amazon", "fodors_zagats", "amazon_google", "walmart_amazon"]
COLUMN_OF = {source.lower().replace(" ", "-"): column for column, source in enumerate(MATCHING_SOURCES)}


def main() -> None:
    baselines = [name for name in MATCHERS.names() if name in COLUMN_OF]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=DATASETS, choices=MATCHING_F1)
    parser.add_argument("--matchers", nargs="+", default=baselines, choices=baselines)
    chosen = parser.parse_args()
    print_row("Data set", "Matcher", "Validation F1", "Published test F1", "Parameters", "CPU seconds to fit")
    for name in chosen.datasets:
        data = dataset(name)
        assert data.right is not None
        train, valid = data.splits["train"], data.splits["valid"]
        for method in chosen.matchers:
            start = time.process_time()
            matcher = MATCHERS.create(method).fit(data.left, data.right, train, valid)
            seconds = time.process_time() - start
            accepted = matcher.score(data.left, data.right, valid) >= matcher.threshold
            found, published = f1(valid["label"].to_numpy(), accepted), MATCHING_F1[name][COLUMN_OF[method]]
            print_row(name, method, found, published, matcher.parameter_count, seconds)


if __name__ == "__main__":
    main()
