"""The rows of tests/parquet/events.rdd, and the lines of text that are exchanged."""

from datetime import UTC, datetime, timedelta
from typing import Any

EVENTS: list[dict[str, Any]] = [
    {
        "id": 1,
        "name": "plain",
        "score": 1.5,
        "ok": True,
        "at": datetime(2024, 5, 1, 12, 30, 15, 123456, UTC),
        "note": "noted",
        "host": {"name": "db-1", "port": 5432},
        "backup": {"name": "db-2", "port": None},
        "tags": ["a", "b"],
        "grid": [[1, None], [], [3]],
        "hops": [{"name": "gw", "port": 1}, {"name": "lb", "port": None}],
        "counts": {"x": 1, "y": None},
    },
    {
        "id": -(2**63),
        "name": "",
        "score": float("-inf"),
        "ok": False,
        "at": datetime(1969, 12, 31, 23, 59, 59, 999999, UTC),
        "note": None,
        "host": {"name": "", "port": None},
        "backup": None,
        "tags": [],
        "grid": [],
        "hops": None,
        "counts": {},
    },
    {
        "id": 2**63 - 1,
        "name": 'né 🦀 "q"\nline',
        "score": 1e-300,
        "ok": True,
        "at": datetime(2999, 1, 1, tzinfo=UTC),
        "note": "",
        "host": {"name": "h", "port": 0},
        "backup": {"name": "b", "port": -1},
        "tags": [""],
        "grid": [[None]],
        "hops": [],
        "counts": {"": 0},
    },
]
WAITS = [timedelta(microseconds=1500), timedelta(hours=-36)]
CODECS = ["none", "snappy", "gzip", "zstd", "lz4"]
LINES = ["first", "", "tab\tand, comma", "né 🦀", " last "]
