"""Score a result of link or dedupe against the truth."""

import argparse
import json
from pathlib import Path

METRICS = ("precision", "recall", "f1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the result's folder")
    parser.add_argument(
        "--truth",
        required=True,
        metavar="FILE",
        help="matching pairs (left_id, right_id), or entities (id, entity, and source if need be)",
    )
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")


def run(arguments: argparse.Namespace) -> int:
    from er_core.resolve.truth import evaluate_folder

    metrics = evaluate_folder(arguments.folder.expanduser(), arguments.truth)
    if arguments.json:
        print(json.dumps(metrics, indent=1))
        return 0
    for name, prefix in (("Pairwise", ""), ("B-cubed", "bcubed_")):
        precision, recall, f1 = (metrics[prefix + metric] for metric in METRICS)
        print(f"{name:<9} precision {precision:.4f}  recall {recall:.4f}  F1 {f1:.4f}")
    print("Pairs     {found_pairs:,} found, {true_pairs:,} true, {correct_pairs:,} both".format_map(metrics))
    if metrics["records_without_truth"]:
        print(
            "Records   {records:,} scored; the truth leaves out {records_without_truth:,}".format_map(metrics)
        )
    return 0
