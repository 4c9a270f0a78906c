"""The peers of the extra workloads that parse and summarize logs."""

import polars as pl

from .engines import clickhouse, duckdb, polars
from .registry import same_job

same_job("pattern_access", "regex_file")

# To these engines the log is a table, so only its message needs a pattern.
USER = r" for user (\d+)"
duckdb(
    "pattern_file",
    "select service, sum(latency) from app "
    f"where try_cast(regexp_extract(message, '{USER}', 1) as bigint) % 2 = 0 group by 1 order by 1",
)
clickhouse(
    "pattern_file",
    f"select service, sum(latency) from app where toInt64OrNull(extract(message, $re${USER}$re$)) % 2 = 0 "
    "group by 1 order by 1",
)
polars(
    "pattern_file",
    "app",
    lambda f: (
        f.filter(pl.col.message.str.extract(USER).cast(int) % 2 == 0)
        .group_by("service")
        .agg(pl.col.latency.sum())
        .sort("service")
    ),
)

ERRORS = "select service, sum(millis) from {} where level = 'error' group by 1 order by 1"
COLUMNS = "{time: varchar, level: varchar, service: varchar, user: varchar, millis: bigint, message: varchar}"
duckdb("csv_file", ERRORS.format(f"read_csv('$data/events.csv', header=true, auto_detect=false, columns={COLUMNS})"))
clickhouse(
    "csv_file", ERRORS.format("file('$data/events.csv', CSVWithNames, 'level String, service String, millis Int64')")
)
polars(
    "csv_file",
    lambda data: pl.scan_csv(data / "events.csv"),
    lambda f: f.filter(pl.col.level == "error").group_by("service").agg(pl.col.millis.sum()).sort("service"),
)


def per_hour(frame: pl.LazyFrame, time: pl.Expr) -> pl.LazyFrame:
    return frame.group_by(hour=time.dt.truncate("1h").dt.epoch("s")).len().sort("hour")


DUCKDB_HOURS = "select epoch(date_trunc('hour', {}))::bigint, count(*) from {} group by 1 order by 1"
CLICKHOUSE_HOURS = "select toUnixTimestamp(toStartOfHour({})) h, count() from {} group by h order by h"
duckdb("time_buckets", DUCKDB_HOURS.format("time::timestamp", "app"))
clickhouse("time_buckets", CLICKHOUSE_HOURS.format("toDateTime(left(time, 19), 'UTC')", "app"))
polars("time_buckets", "app", lambda f: per_hour(f, pl.col.time.str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ")))

STAMP = "%d/%b/%Y:%H:%M:%S %z"
duckdb(
    "time_format",
    DUCKDB_HOURS.format(f"strptime(split_part(split_part(line, '[', 2), ']', 1), '{STAMP}')::timestamp", "access"),
    "set TimeZone = 'UTC'",
)
clickhouse(
    "time_format",
    CLICKHOUSE_HOURS.format(
        "parseDateTime(splitByChar(']', splitByChar('[', line)[2])[1], '%d/%b/%Y:%T %z', 'UTC')", "access"
    ),
)
polars("time_format", "access", lambda f: per_hour(f, pl.col.line.str.extract(r"\[([^\]]+)\]").str.to_datetime(STAMP)))

DUCKDB_RANKS = "quantile_disc(latency, [0.5, 0.95, 0.99])"
# ClickHouse takes the value after a rank that is a whole number, and the others take the value at it.
CLICKHOUSE_RANKS = "quantilesExact(0.499999999999, 0.949999999999, 0.989999999999)(latency)"
POLARS_RANKS = [pl.col.latency.quantile(p / 100, "equiprobable").cast(int).alias(f"p{p}") for p in (50, 95, 99)]
for engine, ranks in (duckdb, DUCKDB_RANKS), (clickhouse, CLICKHOUSE_RANKS):
    engine("percentiles_file", f"select q[1], q[2], q[3] from (select {ranks} q from app)")
    engine(
        "summary_file",
        "select service, n, lo, q[1], q[2], q[3], hi "
        f"from (select service, count(*) n, min(latency) lo, {ranks} q, max(latency) hi from app "
        "group by 1) order by 1",
    )
polars("percentiles_file", "app", lambda f: f.select(POLARS_RANKS))
polars(
    "summary_file",
    "app",
    lambda f: (
        f.group_by("service")
        .agg(pl.len(), pl.col.latency.min().alias("lo"), *POLARS_RANKS, pl.col.latency.max())
        .sort("service")
    ),
)
