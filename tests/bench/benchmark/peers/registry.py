"""What a peer is: a generator of the data folder, which loads what the workload caches and then yields its query."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

Query = Callable[[], str]
Peer = Callable[[Path], Iterator[Query]]

PEERS: dict[str, dict[str, Peer]] = {}
"""By workload, then by engine."""


def peer(workload: str, engine: str) -> Callable[[Peer], Peer]:
    def register(function: Peer) -> Peer:
        PEERS.setdefault(workload, {})[engine] = function
        return function

    return register


def same_job(workload: str, original: str) -> None:
    """Gives a workload the peers of another, which differs only in how rddsh is asked."""
    PEERS[workload] = PEERS.setdefault(original, {})


def answer(rows: Iterable[Iterable[object]]) -> str:
    return ";".join(",".join(map(str, row)) for row in rows)
