"""The peers of the base set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from .engines import clickhouse, duckdb, polars, ripgrep, scan, sql, whole
from .registry import Query, answer, peer
from .tables import X

REQUEST = r'^(\S+) \S+ \S+ \[([^\]]+)\] "(\S+) (\S+) [^"]*" (\d+) (\d+) .*$'

ripgrep("grep_file", "app.log", "^ERROR.*MySQL")
duckdb("grep_file", "select count(*) from lines where starts_with(line, 'ERROR') and contains(line, 'MySQL')")
clickhouse("grep_file", "select count() from lines where startsWith(line, 'ERROR') and line like '%MySQL%'")
polars(
    "grep_file",
    "lines",
    lambda f: (
        f.filter(pl.col.line.str.starts_with("ERROR"))
        .filter(pl.col.line.str.contains("MySQL", literal=True))
        .select(pl.len())
    ),
)

duckdb("grep_cached", "select count(*) from t where contains(line, 'timeout')", "create table t as from lines")
clickhouse("grep_cached", "select count() from t where line like '%timeout%'", "select * from lines")
polars("grep_cached", "lines", lambda f: f.select(pl.col.line.str.contains("timeout", literal=True).sum()), whole)

sql("fields_file", "select service, sum(latency) from app group by service order by service")
polars("fields_file", "app", lambda f: f.group_by("service").agg(pl.col.latency.sum()).sort("service"))

duckdb(
    "fields_cached",
    "select count(*) n, left(split_part(line, '\t', 4), 16) k from t "
    "where split_part(line, '\t', 5)::int > 1000 group by k order by n desc, k desc limit 5",
    "create table t as from lines",
)
clickhouse(
    "fields_cached",
    "with splitByChar('\t', line) as f select count() n, left(f[4], 16) k from t "
    "where toInt32(f[5]) > 1000 group by k order by n desc, k desc limit 5",
    "select * from lines",
)
polars(
    "fields_cached",
    "lines",
    lambda f: (
        f.select(f=pl.col.line.str.split("\t"))
        .filter(pl.col.f.list.get(4).cast(int) > 1000)
        .group_by(k=pl.col.f.list.get(3).str.head(16))
        .len()
        .select("len", "k")
        .sort("len", "k", descending=True)
        .head(5)
    ),
    whole,
)

duckdb(
    "regex_file",
    "select g.e, sum(g.f::bigint) "
    f"from (select regexp_extract(line, '{REQUEST}', ['a', 'b', 'c', 'd', 'e', 'f']) g from access) "
    "group by 1 order by 1",
)
clickhouse(
    "regex_file",
    f"with extractGroups(line, $re${REQUEST}$re$) as g select g[5] k, sum(toInt64(g[6])) from access "
    "group by k order by k",
)
polars(
    "regex_file",
    "access",
    lambda f: (
        f.select(pl.col.line.str.extract_groups(REQUEST))
        .unnest("line")
        .group_by("5")
        .agg(pl.col("6").cast(int).sum())
        .sort("5")
    ),
)

duckdb(
    "json_file",
    "select service, sum(millis) "
    "from read_ndjson('$data/events.jsonl', columns={level: varchar, service: varchar, millis: bigint}) "
    "where level = 'error' group by 1 order by 1",
)
clickhouse(
    "json_file",
    "select service, sum(millis) "
    "from file('$data/events.jsonl', JSONEachRow, 'level String, service String, millis Int64') "
    "where level = 'error' group by service order by service",
)
polars(
    "json_file",
    lambda data: pl.scan_ndjson(data / "events.jsonl"),
    lambda f: f.filter(pl.col.level == "error").group_by("service").agg(pl.col.millis.sum()).sort("service"),
)

WIKI = (
    "select (select sum(views) from t), (select sum(views) from t where title = (select title "
    "from u)), (select sum(views) from t where title like '%kane%')"
)
duckdb("wiki_cached", WIKI, "create table t as from pages; create table u as select title from t limit 1")
clickhouse("wiki_cached", WIKI, "select * from pages; select title from pages limit 1 settings max_threads = 1")


@peer("wiki_cached", "polars")
def wiki_polars(data: Path) -> Iterator[Query]:
    pages = scan(data, "pages").collect()
    conditions = [pl.lit(True), pl.col.title == pages["title"][0], pl.col.title.str.contains("kane", literal=True)]
    yield lambda: answer([[pages.lazy().filter(c).select(pl.col.views.sum()).collect().item() for c in conditions]])


duckdb(
    "wordcount_file",
    "select count(*) n, w from (select unnest(string_split(line, ' ')) w from text) group by w "
    "order by n desc, w desc limit 5",
)
clickhouse(
    "wordcount_file",
    "select count() n, arrayJoin(splitByChar(' ', line)) w from text group by w order by n desc, w desc limit 5",
)
polars(
    "wordcount_file",
    "text",
    lambda f: (
        f.select(w=pl.col.line.str.split(" "))
        .explode("w")
        .group_by("w")
        .len()
        .select("len", "w")
        .sort("len", "w", descending=True)
        .head(5)
    ),
)

GROUP = "select sum(views) n, title from t group by title order by n desc, title desc limit 5"
duckdb("group_cached", GROUP, "create table t as select title, views from pages")
clickhouse("group_cached", GROUP, "select title, views from pages")
polars(
    "group_cached",
    "pages",
    lambda f: (
        f.group_by("title")
        .agg(pl.col.views.sum())
        .select("views", "title")
        .sort("views", "title", descending=True)
        .head(5)
    ),
    whole,
)

SORT = "select title from (select title, row_number() over (order by title) i from t) where i % 1000000 = 1 order by i"
duckdb("sort_cached", SORT, "create table t as select title from pages where project = 'en'")
clickhouse("sort_cached", SORT, "select title from pages where project = 'en'")
polars(
    "sort_cached",
    "pages",
    lambda f: f.sort("title").gather_every(1_000_000),
    lambda f: f.filter(pl.col.project == "en").select("title"),
)

JOIN = "select sum(t.src % 7 * u.degree) from t join u on t.dst = u.src"
duckdb(
    "join_cached",
    JOIN,
    "create table t as from edges; create table u as select src, count(*) degree from t group by src",
)
clickhouse("join_cached", JOIN, "select * from edges; select src, count() degree from t group by src")


@peer("join_cached", "polars")
def join_polars(data: Path) -> Iterator[Query]:
    edges = scan(data, "edges").collect().lazy()
    degrees = edges.group_by("src").len("degree").collect().lazy()
    joined = edges.join(degrees, left_on="dst", right_on="src")
    yield lambda: answer(joined.select((pl.col.src % 7 * pl.col.degree).sum()).collect().rows())


ROUND = (
    "create or replace table r as select dst id, 0.15 + 0.85 * sum(rank / degree) rank "
    "from t join r on src = id group by dst;"
)
duckdb(
    "pagerank",
    "create or replace table r as select id, 1.0::double rank "
    f"from u; {ROUND * 10} select printf('%.2f', max(rank)) from r",
    "create table t as select *, count(*) over (partition by src) degree "
    "from edges; create table u as select distinct src id from t",
)


@peer("pagerank", "polars")
def pagerank_polars(data: Path) -> Iterator[Query]:
    links = scan(data, "edges").with_columns(degree=pl.len().over("src")).sort("src").collect().lazy()
    start = links.select("src").unique().with_columns(rank=1.0).collect()

    def query() -> str:
        ranks = start
        for _ in range(10):
            shares = links.join(ranks.lazy(), on="src").group_by(src="dst")
            ranks = shares.agg(rank=0.15 + 0.85 * (pl.col.rank / pl.col.degree).sum()).collect()
        return f"{ranks['rank'].max():.2f}"

    yield query


@peer("logistic", "numpy")
def logistic_numpy(data: Path) -> Iterator[Query]:
    points = scan(data, "points").collect()
    x, y = points.select(X).to_numpy(), points["y"].to_numpy()

    def query() -> str:
        w = np.zeros(10)
        for _ in range(10):
            w -= ((1 / (1 + np.exp(-y * (x @ w))) - 1) * y) @ x / len(y)
        return f"{w.sum():.4f}"

    yield query


@peer("kmeans", "sklearn")
def kmeans_sklearn(data: Path) -> Iterator[Query]:
    from sklearn.cluster import KMeans

    x = scan(data, "points").select(X).collect().to_numpy(order="c")
    model = KMeans(10, init=x[:10], n_init=1, max_iter=5, tol=0, copy_x=False)
    yield lambda: f"{model.fit(x).cluster_centers_.sum():.4f}"
