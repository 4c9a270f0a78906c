"""The command line."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from .peers import PEERS
from .workloads import SETS, WORKLOADS

ENGINES = ["rddsh", "spark", *sorted({engine for peers in PEERS.values() for engine in peers})]


def parse() -> Namespace:
    """Returns the options, with `workloads` and `engines` narrowed to those that should run."""
    parser = ArgumentParser(prog="tests/bench/run", description="Times rddsh and other engines on the same jobs.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"workloads, or the sets {' and '.join(SETS)} (default: both sets)")
    add("--large", action="store_true", help="include the workloads that read 10 GB")
    add("--engines", type=engines, default=ENGINES, help=f"the engines to run, out of {','.join(ENGINES)}")
    add("--skip", type=engines, default=[], metavar="ENGINES", help="engines to leave out, such as spark,duckdb")
    add("--runs", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    add("--scale", type=float, default=1.0, help="the size of the data (default: 1)")
    add("--seed", type=int, default=1, help="the seed of the data (default: 1)")
    add("--data", type=absolute, metavar="FOLDER", help="use the inputs here, and add any that are missing")
    add("--rddsh", type=absolute, metavar="FILE", help="time this binary instead of building one")
    add("--master", help="passed on to rddsh, for every workload")
    add("--markdown", action="store_true", help="print the results as the tables of docs/performance.md")
    add("--json", type=Path, metavar="FILE", help="also write the seconds to this file")
    add("--report", type=Path, nargs="+", metavar="FILE", help="run nothing: print files of --json as Markdown")
    args = parser.parse_intermixed_args()

    if unknown := [name for name in args.names if name not in WORKLOADS and name not in SETS]:
        parser.error(f"no workload or set is named {unknown[0]}; there are {', '.join([*SETS, *WORKLOADS])}")
    if args.runs < 1 or args.scale <= 0:
        parser.error("--runs and --scale must be more than 0")
    if args.rddsh and not args.rddsh.is_file():
        parser.error(f"{args.rddsh} is not a file")
    names = args.names or SETS
    args.workloads = [
        each
        for each in WORKLOADS.values()
        if each.name in names or (each.set in names and (args.large or not each.large))
    ]
    args.engines = [engine for engine in args.engines if engine not in args.skip]
    return args


def engines(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in ENGINES]:
        raise ArgumentTypeError(f"no engine is named {unknown[0]}; there are {', '.join(ENGINES)}")
    return names


def absolute(path: str) -> Path:
    return Path(path).resolve()
