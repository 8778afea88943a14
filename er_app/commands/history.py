"""List the nightly runs, compare one with its baseline, or accept a regression."""

import argparse
import sys
from typing import TYPE_CHECKING

from er_app.terminal import printable

if TYPE_CHECKING:
    from er_core.evaluation.page import Table
    from er_core.history.run import Run
    from er_core.history.store import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list, number=None)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    actions.add_parser("list", help="list the runs (the default)")
    compare = actions.add_parser("compare", help="compare a run with its baseline; exit 1 on a regression")
    accept = actions.add_parser("accept", help="make a run's regressed scores the baseline")
    for action, function in ((compare, _compare), (accept, _accept)):
        action.add_argument("number", type=int, nargs="?", metavar="RUN", help="(default: the latest)")
        action.set_defaults(action=function)
    compare.add_argument("--against", type=int, metavar="RUN", help="compare with this run instead")
    accept.add_argument("--only", default="", metavar="TEXT", help="only the checks whose names hold this")
    accept.add_argument("--all", action="store_true", help="the scores that did not regress too")


def run(arguments: argparse.Namespace) -> int:
    from er_core.history.store import up_to, workspace_history

    history = workspace_history()
    runs = history.runs()
    if not runs:
        print(printable(f"{history.root} holds no nightly run yet."), file=sys.stderr)
        return 0 if arguments.action is _list else 2
    return arguments.action(history, up_to(runs, arguments.number), arguments)


def _list(history: "History", runs: "list[Run]", _: argparse.Namespace) -> int:
    from er_core.history.wording import runs_table

    _print_table(runs_table(runs, history.acceptances(), len(runs)))
    print(printable(f"\nLatest report: {runs[-1].report}"))
    return 0


def _compare(history: "History", runs: "list[Run]", arguments: argparse.Namespace) -> int:
    from er_core.history.comparison import compare
    from er_core.history.store import up_to
    from er_core.history.wording import comparison_table, regression_lines, tally

    judged = runs[-1]
    if arguments.against is None:
        verdicts = compare(runs, history.acceptances())
    else:
        verdicts = compare([up_to(history.runs(), arguments.against)[-1], judged])
    _print_table(comparison_table(judged, verdicts))
    regressions = regression_lines(judged, verdicts)
    print(printable("\n".join(["", tally(judged, verdicts), *regressions, *judged.failures])))
    return 1 if regressions else 0


def _accept(history: "History", runs: "list[Run]", arguments: argparse.Namespace) -> int:
    from er_core.history.comparison import acceptance_of, compare

    acceptance = acceptance_of(runs[-1], compare(runs, history.acceptances()), arguments.only, arguments.all)
    history.accept(acceptance)
    for check in acceptance.baselines:
        print(printable(f"{check}: run {acceptance.run} is now the baseline."))
    for check in acceptance.retired:
        print(printable(f"{check}: no longer expected."))
    return 0


def _print_table(table: "Table") -> None:
    """What changed comes last, as it can be long."""
    columns = sorted(table.columns, key=lambda name: name == "Changed")
    lines = [columns, *([printable(row[name]) for name in columns] for row in table.rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
