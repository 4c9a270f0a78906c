"""Times one peer on one workload: `python -m benchmark.peers WORKLOAD ENGINE DATA RUNS`."""

import sys
import time
from pathlib import Path

from . import PEERS

workload, engine, data, runs = sys.argv[1:]
session = PEERS[workload][engine](Path(data))
query = next(session)
for _ in range(int(runs)):
    started = time.perf_counter_ns()
    answer = query()
    print("RUN", time.perf_counter_ns() - started, answer)
