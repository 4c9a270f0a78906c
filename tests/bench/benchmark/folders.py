"""Where the benchmark reads and writes."""

from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
PROJECT = BENCH.parents[1]
WORK = PROJECT / "target/bench"
