"""How much faster an unchanged sweep is than its first run, and how long `erflow --help` takes.

    python benchmarks/rerun.py [options of erflow sweep]

Times whole commands, in a new workspace with no server running. A sweep of another data set goes first, so
that the first run does not count setting up Prefect's database, compiling kernels or downloading a model.
"""

import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

from common import ERFLOW, run

from er_core.data.generator import generate

REPEATS = 3


def seconds_of(*arguments: str) -> tuple[float, str]:
    """A command's wall time, and how many stages it computed and reused."""
    done = run(ERFLOW, *arguments)
    return done.seconds, "".join(re.findall(r"Stages: .*", done.output)[-1:])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PREFECT_API_URL", None)
        os.environ["ERFLOW_HOME"] = scratch
        own_data = os.environ.get("ERFLOW_DATA", "")
        generate(Path(scratch, "data", "warm_up"), 400, tables=2)
        os.environ["ERFLOW_DATA"] = str(Path(scratch, "data"))
        seconds_of("sweep", "--datasets", "warm_up", "--seeds", "1")
        os.environ["ERFLOW_DATA"] = own_data

        runs = [seconds_of("sweep", *sys.argv[1:]) for _ in range(1 + REPEATS)]
    for name, (seconds, stages) in zip(["first run", *["rerun"] * REPEATS], runs, strict=True):
        print(f"{name:<14} {seconds:6.1f} s  {stages}")
    print(f"{'speed-up':<14} {runs[0][0] / statistics.median(seconds for seconds, _ in runs[1:]):6.1f} times")
    print(
        f"{'erflow --help':<14} {statistics.median(seconds_of('--help')[0] for _ in range(REPEATS)):6.2f} s"
    )


if __name__ == "__main__":
    main()
