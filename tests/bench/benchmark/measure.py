"""Times one workload on one engine, in a process of its own that prints `RUN nanoseconds answer` for each run."""

import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .folders import WORK
from .workloads import Workload

WARM_UPS = 1
TIMING_LOOP = """
for (run <- 1 to {runs}) {{
  val started = System.nanoTime()
  val answer = query()
  println("RUN " + (System.nanoTime() - started) + " " + answer)
}}
"""
SPARK_SETTINGS = [
    "ui.enabled=false",
    "ui.showConsoleProgress=false",
    "driver.maxResultSize=0",
    "serializer=org.apache.spark.serializer.KryoSerializer",
]


class Failure(Exception):
    """An engine gave no answer, or not the same one each time."""


@dataclass(frozen=True)
class Setup:
    data: Path
    runs: int
    rddsh: Path | None
    master: str | None


def measure(engine: str, workload: Workload, setup: Setup) -> tuple[float, str]:
    """Returns the median seconds after the warm-up, and the answer."""
    count = WARM_UPS + setup.runs
    # A pipe can be read only once, so each such run needs a new process.
    processes = [1] * count if workload.standard_input else [count]
    runs = [run for each in processes for run in run_process(engine, workload, setup, each)]
    answers = {answer for _, answer in runs}
    if len(answers) > 1:
        raise Failure(f"its answer changed between runs: {sorted(answers)}")
    return statistics.median(seconds for seconds, _ in runs[WARM_UPS:]), answers.pop()


def run_process(engine: str, workload: Workload, setup: Setup, count: int) -> list[tuple[float, str]]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK)))
        pipe = None
        if workload.standard_input:
            cat = subprocess.Popen(["cat", setup.data / workload.standard_input], stdout=subprocess.PIPE)
            pipe = stack.enter_context(cat).stdout
        done = subprocess.run(
            command(engine, workload, setup, count, scratch),
            cwd=scratch,
            env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"},
            stdin=pipe or subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        runs = [line.split(" ", 2)[1:] for line in done.stdout.splitlines() if line.startswith("RUN ")]
        if done.returncode != 0 or len(runs) != count:
            raise Failure(f"status {done.returncode}\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
        return [(int(nanos) / 1e9, digest(scratch / answer) if workload.saves else answer) for nanos, answer in runs]


def command(engine: str, workload: Workload, setup: Setup, count: int, scratch: Path) -> list[str]:
    if engine not in ("rddsh", "spark"):
        return [sys.executable, "-m", "benchmark.peers", workload.name, engine, str(setup.data), str(count)]
    script = scratch / f"{workload.name}.rdd"
    source = f'val data = "{setup.data}"\n{workload.script}{TIMING_LOOP.format(runs=count)}'
    script.write_text(source, encoding="utf-8")
    if engine == "spark":
        shell = Path(sysconfig.get_path("purelib")) / "pyspark/bin/spark-shell"
        settings = [word for setting in SPARK_SETTINGS for word in ("--conf", f"spark.{setting}")]
        return [str(shell), "--master", "local[*]", "--driver-memory", "12g", *settings, "-i", str(script)]
    master = setup.master or workload.master
    return [str(setup.rddsh), *(["--master", master] if master else []), str(script)]


def digest(saved: Path) -> str:
    """Sums up the lines of a saved file or folder of parts, whatever their order."""
    count = checksum = 0
    for part in saved.glob("part-*") if saved.is_dir() else [saved]:
        with part.open("rb") as lines:
            for line in lines:
                count += 1
                checksum += zlib.crc32(line)
    return f"{count} lines with checksum {checksum}"
