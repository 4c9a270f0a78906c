"""Turns times into ratios, lines of text and Markdown tables. Each set of workloads has its own means."""

import statistics

from .workloads import SETS, WORKLOADS

Seconds = dict[str, float]
"""By engine."""
Results = dict[str, Seconds]
"""By workload."""

SPARK, FASTEST = "Spark", "the fastest peer"
TITLES = {
    "clickhouse": "ClickHouse",
    "duckdb": "DuckDB",
    "numpy": "NumPy",
    "polars": "Polars",
    "sklearn": "scikit-learn",
}
HEADER = ["| Workload | Job | rddsh | Spark | Ratio | Fastest peer | Ratio |", "|---|---|--:|--:|--:|---|--:|"]


def markdown(results: Results) -> str:
    sections = []
    for name, members in by_set(results).items():
        table = "\n".join([*HEADER, *(row(workload, seconds) for workload, seconds in members.items())])
        sections.append("\n\n".join([f"## The {name} set", table, "\n".join(means(members))]).strip())
    return "\n\n".join(sections)


def summary(results: Results) -> str:
    return "\n".join(f"{name}: {mean}" for name, members in by_set(results).items() for mean in means(members))


def line(workload: str, seconds: Seconds) -> str:
    cells = [f"{engine} {figure(each)}s" for engine, each in seconds.items()]
    cells += [f"[{ratio:.2f}x {rival}]" for rival, ratio in ratios(seconds).items()]
    return f"{workload:18} {'  '.join(cells)}"


def row(workload: str, seconds: Seconds) -> str:
    job, ratio, peer = WORKLOADS[workload].job, ratios(seconds), fastest_peer(seconds)
    cells = [
        f"`{workload}`",
        job[0].lower() + job[1:],
        *(figure(seconds[engine]) if engine in seconds else "" for engine in ("rddsh", "spark")),
        f"{ratio[SPARK]:.1f}x" if SPARK in ratio else "",
        f"{figure(seconds[peer])} {TITLES.get(peer, peer)}" if peer else "",
        f"{ratio[FASTEST]:.2f}x" if FASTEST in ratio else "",
    ]
    return f"| {' | '.join(cells)} |"


def means(results: Results) -> list[str]:
    sentences = []
    for rival in SPARK, FASTEST:
        if found := [ratio[rival] for ratio in map(ratios, results.values()) if rival in ratio]:
            mean, over = statistics.geometric_mean(found), f"{len(found)} of {len(results)} workloads"
            sentences.append(f"Against {rival}: geometric mean {mean:.2f}x, worst {min(found):.2f}x, over {over}.")
    return sentences


def ratios(seconds: Seconds) -> dict[str, float]:
    """How many times as fast rddsh is as Spark, and as the fastest other engine."""
    if "rddsh" not in seconds:
        return {}
    rivals = {SPARK: "spark", FASTEST: fastest_peer(seconds)}
    return {rival: seconds[engine] / seconds["rddsh"] for rival, engine in rivals.items() if engine in seconds}


def fastest_peer(seconds: Seconds) -> str | None:
    peers = [engine for engine in seconds if engine not in ("rddsh", "spark")]
    return min(peers, key=seconds.__getitem__, default=None)


def by_set(results: Results) -> dict[str, Results]:
    sets = {name: {each: seconds for each, seconds in results.items() if WORKLOADS[each].set == name} for name in SETS}
    return {name: members for name, members in sets.items() if members}


def figure(seconds: float) -> str:
    return f"{seconds:.4f}" if seconds < 0.01 else f"{seconds:.3f}"
