"""The peers of the extra workloads that vary the way a job is written, and its keys."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from .engines import clickhouse, duckdb, polars, ripgrep, scan, sql, top_five, whole
from .registry import Query, answer, peer, same_job
from .tables import X

same_job("zip_logistic", "logistic")
same_job("zip_kmeans", "kmeans")
same_job("vector_logistic", "logistic")

DISTANCE = " + ".join(f"({x} - {i / 2}) * ({x} - {i / 2})" for i, x in enumerate(X))
sql(
    "vector_nearest",
    f"select cast(floor(({DISTANCE}) * 1000) as bigint) d from t order by d limit 5",
    "select * from points",
)
polars(
    "vector_nearest",
    "points",
    lambda f: (
        f.select(d=pl.sum_horizontal((pl.col(x) - i / 2) ** 2 for i, x in enumerate(X)))
        .sort("d")
        .head(5)
        .select((pl.col.d * 1000).cast(int))
    ),
    whole,
)


@peer("vector_nearest", "numpy")
def nearest_numpy(data: Path) -> Iterator[Query]:
    points, probe = scan(data, "points").select(X).collect().to_numpy(order="c"), np.arange(10) / 2

    def query() -> str:
        offsets = points - probe
        nearest = np.partition(np.einsum("ij,ij->i", offsets, offsets), 5)[:5]
        return answer([int(distance * 1000)] for distance in sorted(nearest))

    yield query


sql(
    "case_class_key",
    "select sum(latency) n, level, service, host from app group by level, service, host "
    "order by n desc, level desc, service desc, host desc limit 5",
)
polars(
    "case_class_key",
    "app",
    lambda f: (
        f.group_by("level", "service", "host")
        .agg(pl.col.latency.sum())
        .pipe(top_five, "latency", "level", "service", "host")
    ),
)

sql(
    "tuple_key",
    "select count(*) n, src % 1000 a, dst % 1000 b from t group by a, b order by n desc, a desc, b desc limit 5",
    "select * from edges",
)
polars(
    "tuple_key",
    "edges",
    lambda f: f.group_by(a=pl.col.src % 1000, b=pl.col.dst % 1000).len().pipe(top_five, "len", "a", "b"),
    whole,
)

PATHS = (
    "select sum(cast(f[10] as bigint)) n, f[7] k from (select {} f from access) group by k "
    "order by n desc, k desc limit 5"
)
duckdb("split_whitespace", PATHS.format(r"regexp_split_to_array(line, '\s+')"))
clickhouse("split_whitespace", PATHS.format("splitByWhitespace(line)"))
polars(
    "split_whitespace",
    "access",
    lambda f: (
        f.select(f=pl.col.line.str.extract_all(r"\S+"))
        .group_by(k=pl.col.f.list.get(6))
        .agg(n=pl.col.f.list.get(9).cast(int).sum())
        .pipe(top_five, "n", "k")
    ),
)

ripgrep("lower_case_grep", "app.log", "--ignore-case", "mysql")
sql("lower_case_grep", "select count(*) from lines where line ilike '%mysql%'")
polars("lower_case_grep", "lines", lambda f: f.select(pl.col.line.str.contains("(?i)mysql").sum()))

WORDS = (
    "select count(*) n, w from (select {} w from app where level != 'INFO') group by w order by n desc, w desc limit 5"
)
duckdb("lower_case_words", WORDS.format("unnest(string_split(lower(message), ' '))"))
clickhouse("lower_case_words", WORDS.format("arrayJoin(splitByChar(' ', lowerUTF8(message)))"))
polars(
    "lower_case_words",
    "app",
    lambda f: (
        f.filter(pl.col.level != "INFO")
        .select(w=pl.col.message.str.to_lowercase().str.split(" "))
        .explode("w")
        .group_by("w")
        .len()
        .pipe(top_five, "len", "w")
    ),
)

TROUBLE = r"(timeout|retrying) .* \d+7 \("
ripgrep("regex_search", "app.log", TROUBLE)
duckdb("regex_search", f"select count(*) from lines where regexp_matches(line, '{TROUBLE}')")
clickhouse("regex_search", f"select count() from lines where match(line, $re${TROUBLE}$re$)")
polars("regex_search", "lines", lambda f: f.select(pl.col.line.str.contains(TROUBLE).sum()))

BROWSER = r"(?:Firefox|Chrome|curl)/([\d.]+)"
duckdb(
    "regex_extract",
    f"select regexp_extract(line, '{BROWSER}', 1) v, count(*) from access group by v having v != '' order by v",
)
clickhouse(
    "regex_extract",
    f"select extract(line, $re${BROWSER}$re$) v, count() from access group by v having v != '' order by v",
)
polars("regex_extract", "access", lambda f: f.group_by(v=pl.col.line.str.extract(BROWSER)).len().drop_nulls().sort("v"))

MEDIANS = "select {} m, host from t group by host order by m desc, host desc limit 5"
duckdb("group_median", MEDIANS.format("quantile_disc(latency, 0.5)"), "create table t as select host, latency from app")
clickhouse("group_median", MEDIANS.format("quantileExactLow(0.5)(latency)"), "select host, latency from app")
polars(
    "group_median",
    "app",
    lambda f: f.group_by("host").agg(pl.col.latency.quantile(0.5, "lower").cast(int)).pipe(top_five, "latency", "host"),
    lambda f: f.select("host", "latency"),
)

duckdb(
    "group_gaps",
    "select sum(g) from (select max(gap) g from (select src, dst - lag(dst) over (partition by src "
    "order by dst) gap from t) group by src)",
    "create table t as from edges",
)
clickhouse(
    "group_gaps",
    "select sum(g) from (select arrayMax(arrayDifference(arraySort(groupArray(dst)))) g from t group by src)",
    "select * from edges",
)
polars(
    "group_gaps",
    "edges",
    lambda f: f.group_by("src").agg(pl.col.dst.sort().diff().max()).select(pl.col.dst.sum()),
    whole,
)

sql("distinct_count", "select count(distinct title) from t", "select title from pages")
polars("distinct_count", "pages", lambda f: f.select(pl.col.title.n_unique()), lambda f: f.select("title"))

sql("distinct_group", "select count(distinct src) n, dst from edges group by dst order by n desc, dst desc limit 5")
polars("distinct_group", "edges", lambda f: f.unique().group_by("dst").len().pipe(top_five, "len", "dst"))

sql(
    "skewed_group",
    "select count(distinct amount) n, customer from t group by customer order by n desc, customer desc limit 5",
    "select * from sales",
)
polars(
    "skewed_group",
    "sales",
    lambda f: f.group_by("customer").agg(pl.col.amount.n_unique()).pipe(top_five, "amount", "customer"),
    whole,
)

REGIONS = "select region, sum(amount) from t join u on t.customer = u.customer group by region order by region"
CUSTOMERS = "select distinct customer, customer % 13 region from t"
duckdb("skewed_join", REGIONS, f"create table t as from sales; create table u as {CUSTOMERS}")
clickhouse("skewed_join", REGIONS, f"select * from sales; {CUSTOMERS}")


@peer("skewed_join", "polars")
def skewed_join_polars(data: Path) -> Iterator[Query]:
    sales = scan(data, "sales").collect().lazy()
    customers = sales.select("customer").unique().with_columns(region=pl.col.customer % 13).collect().lazy()
    totals = sales.join(customers, on="customer").group_by("region").agg(pl.col.amount.sum()).sort("region")
    yield lambda: answer(totals.collect().rows())
