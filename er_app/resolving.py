"""What `erflow link` and `erflow dedupe` share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from er_app.read_options import add_read_options, read_options
from er_app.terminal import printable

if TYPE_CHECKING:
    from er_core.engine.relation import Relation

PER_INPUT = "Give an option once for all inputs, or once for each, in order; '' leaves an input its default."


def add_resolve_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the result")
    parser.add_argument(
        "--labels",
        action="append",
        default=[],
        metavar="FILE",
        help="pairs known to match or not, besides those of a filled-in review.csv in --out; may be repeated",
    )
    parser.add_argument(
        "--previous",
        metavar="DIR",
        help="carry on the entity ids and answers of this result (default: --out)",
    )
    parser.add_argument("--fresh", action="store_true", help="set aside the ids and answers already in --out")
    parser.add_argument("--model", metavar="DIR", help="apply a saved model, with no learning")
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        metavar="P",
        help="raise it for fewer false matches (default: %(default)s)",
    )
    parser.add_argument(
        "--sources", type=_names, default=[], metavar="A,B", help="a name for each input (default: 1,2,...)"
    )
    group = parser.add_argument_group("columns", r"Each may be repeated. Write a comma in a name as \,")
    for flag, meaning in (
        ("--columns", "compare only these"),
        ("--ignore", "compare all but these"),
        ("--must-agree", "records with different values here never share an entity"),
    ):
        group.add_argument(flag, type=_names, action="extend", default=[], metavar="A,B", help=meaning)
    group.add_argument(
        "--align",
        type=_column_pair,
        action="append",
        default=[],
        metavar="LEFT=RIGHT",
        help="a column of the first table, and the column of the others that holds the same thing",
    )
    group.add_argument(
        "--merge",
        type=_column_pair,
        action="append",
        default=[],
        metavar="COLUMN=RULE",
        help="the value that merged.csv takes: common (the default), longest, newest:DATE_COLUMN or "
        "source:NAME; the column * stands for all others",
    )
    add_read_options(parser, PER_INPUT)


def _names(text: str) -> list[str]:
    names = (name.replace("\0", ",").strip() for name in text.replace(r"\,", "\0").split(","))
    return [name for name in names if name]


def _column_pair(text: str) -> tuple[str, str]:
    left, _, right = (part.strip() for part in text.partition("="))
    if not left or not right:
        raise argparse.ArgumentTypeError(f"expected two names with = between them, not {text!r}")
    return left, right


def run_resolve(
    arguments: argparse.Namespace, inputs: list[str], link: bool, relation: "Relation" = "auto"
) -> int:
    from er_app.progress import showing_progress
    from er_core.resolve import api, folder
    from er_core.resolve.request import Request

    same = ("sources", "labels", "model", "threshold", "must_agree", "columns", "ignore", "previous", "fresh")
    out = arguments.out.expanduser()
    request = Request(
        inputs,
        link,
        read_options(arguments, len(inputs)),
        relation=relation,
        align=dict(arguments.align),
        merge=dict(arguments.merge),
        out=out,
        **{name: getattr(arguments, name) for name in same},
    )
    folder.check_destination(out, folder.local_paths(inputs))
    with showing_progress("Starting", steps=api.STEPS + 1):
        result = api.resolve(request)
        api.progress.debug("Writing the result")
        kept = result.save(out, request.fresh)
    lines = [str(result.summary), *(f"{'Kept':<11} your {name} as {path}" for name, path in kept.items())]
    print(printable("\n".join([*lines, f"{'Report':<11} {out / folder.REPORT}"])))
    return 0
