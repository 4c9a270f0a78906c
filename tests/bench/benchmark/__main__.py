"""Times each workload on rddsh and its peers, side by side, and checks that all give the same answer."""

import json
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from . import inputs, options, report
from .folders import PROJECT, WORK
from .measure import Failure, Setup, measure
from .peers import PEERS
from .workloads import Workload


def main() -> int:
    args = options.parse()
    if args.report:
        saved = {name: seconds for file in args.report for name, seconds in json.loads(file.read_text()).items()}
        print(report.markdown(saved))
        return 0

    WORK.mkdir(parents=True, exist_ok=True)
    rddsh = args.rddsh or (build() if "rddsh" in args.engines else None)
    data = args.data or WORK / f"data-{args.scale:g}-{args.seed}"
    inputs.write_missing(data, {name for each in args.workloads for name in each.inputs}, args.scale, args.seed)
    setup = Setup(data, args.runs, rddsh, args.master)

    results: report.Results = {}
    failed = []
    for workload in args.workloads:
        results[workload.name], sound = compare(workload, engines_for(workload, args), setup)
        if not sound:
            failed.append(workload.name)
        print(report.line(workload.name, results[workload.name]), file=sys.stderr if args.markdown else sys.stdout)
        sys.stdout.flush()
        if args.json:
            args.json.write_text(json.dumps(results, indent=1))

    print(report.markdown(results) if args.markdown else report.summary(results))
    if failed:
        print("failed:", *failed, file=sys.stderr)
    return 1 if failed else 0


def build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir", "target"], cwd=PROJECT, check=True)
    return PROJECT / "target/release/rddsh"


def engines_for(workload: Workload, args: Namespace) -> list[str]:
    able = ["rddsh", *(["spark"] if workload.runs_on_spark else []), *PEERS.get(workload.name, {})]
    return [engine for engine in able if engine in args.engines]


def compare(workload: Workload, engines: list[str], setup: Setup) -> tuple[report.Seconds, bool]:
    """Returns the times, and whether every engine ran and agreed. Times of answers that differ are dropped."""
    seconds, answers = {}, {}
    for engine in engines:
        try:
            seconds[engine], answers[engine] = measure(engine, workload, setup)
        except Failure as failure:
            print(f"{engine} failed on {workload.name}: {failure}", file=sys.stderr)
    if len(set(answers.values())) > 1:
        print(f"answers differ on {workload.name}: {json.dumps(answers, indent=1)}", file=sys.stderr)
        return {}, False
    return seconds, len(seconds) == len(engines)


if __name__ == "__main__":
    sys.exit(main())
