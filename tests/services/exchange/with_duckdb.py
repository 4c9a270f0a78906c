"""Checks what rddsh saved in `ours`, and writes `duckdb` for it to read."""

from pathlib import Path

import duckdb
from events import CODECS, EVENTS

HOST = "STRUCT(name VARCHAR, port BIGINT)"
COLUMNS = {
    "id": "BIGINT",
    "name": "VARCHAR",
    "score": "DOUBLE",
    "ok": "BOOLEAN",
    "at": "TIMESTAMP WITH TIME ZONE",
    "note": "VARCHAR",
    "host": HOST,
    "backup": HOST,
    "tags": "VARCHAR[]",
    "grid": "BIGINT[][]",
    "hops": f"{HOST}[]",
    "counts": "MAP(VARCHAR, BIGINT)",
}
TYPES = """
    SELECT (-128)::TINYINT AS tiny, 65535::USMALLINT AS small, 4294967295::UINTEGER AS medium,
        18446744073709551615::UBIGINT AS huge, 9007199254740993::BIGINT AS odd, 0.1::FLOAT AS single,
        -12.34::DECIMAL(4, 2) AS price, 0.001::DECIMAL(18, 3) AS grams, 42::DECIMAL(38, 0) AS whole,
        -1234567890123456789.0123::DECIMAL(38, 4) AS vast, DATE '1969-07-20' AS day,
        TIMESTAMP_S '2024-05-01 12:30:15' AS seconds, TIMESTAMP_MS '2024-05-01 12:30:15.123' AS millis,
        TIMESTAMP_NS '2024-05-01 12:30:15.123456789' AS nanos, TIME '01:02:03.5' AS clock,
        INTERVAL '1 day 250 milliseconds' AS span, INTERVAL 1 MONTH AS monthly,
        UUID '123e4567-e89b-12d3-a456-426614174000' AS uuid, 'b'::ENUM('a', 'b') AS letter,
        '{"a": [1]}'::JSON AS doc, '\\xFF\\x00'::BLOB AS blob, NULL AS nothing
"""

db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
db.execute("SET TimeZone = 'UTC'")
db.execute(f"""CREATE TABLE events ({", ".join(f'"{name}" {kind}' for name, kind in COLUMNS.items())})""")
for event in EVENTS:
    row = event | {"at": event["at"].isoformat()}
    counts = row.pop("counts")
    db.execute(
        f"INSERT INTO events VALUES ({'?, ' * len(row)} MAP(?, ?))", [*row.values(), [*counts], [*counts.values()]]
    )

for codec in CODECS:
    ours = db.sql(f"FROM 'ours/{codec}/*.parquet'")
    assert ours.types == db.table("events").types and ours.columns == [*COLUMNS], ours.types
    assert ours.to_arrow_table().to_pylist(maps_as_pydicts="strict") == EVENTS, ours
many = "FROM 'ours/many/*.parquet'"
assert db.sql(f"SELECT count(*), sum(n), count(DISTINCT word), sum(len(items)) {many}").fetchall() == [
    (100_000, 4_999_950_000, 100_000, 150_000)
]
# This goes by the statistics of each row group.
assert db.sql(f"SELECT word {many} WHERE n = 99999").fetchall() == [("the word for 99999",)]
assert db.sql("FROM 'ours/waits/*.parquet'").fetchall() == [(1500,), (-129_600_000_000,)]
assert db.sql("FROM 'ours/tuple/*.parquet'").fetchall() == [("é", "[1]", [2], {3: [0.5]})]
assert db.sql("FROM 'ours/empty/*.parquet'").columns == [*COLUMNS]

Path("duckdb").mkdir()
db.execute("COPY events TO 'duckdb/events.parquet'")
db.execute("COPY events TO 'duckdb/events-v2.parquet' (PARQUET_VERSION v2, COMPRESSION zstd)")
db.execute(f"COPY ({TYPES}) TO 'duckdb/types.parquet'")
db.execute("""
    COPY (FROM (VALUES (1, DATE '2024-05-01', 'a/b c'), (2, DATE '2024-05-02', NULL)) AS visits(n, day, site))
    TO 'duckdb/visits' (FORMAT parquet, PARTITION_BY (day, site))
""")
