"""The lines of each kind of input. A function makes `n` of them, from line number `start` on."""

import numpy as np
import polars as pl

from .source import Source

SERVICES = ["api", "auth", "billing", "cart", "checkout", "gateway", "index", "mail", "search", "storage"]
MESSAGES = [
    "request completed for user ",
    "cache miss, loading profile from the primary for user ",
    "MySQL query returned rows for account ",
    "HDFS block replicated to a new datanode, block ",
    "connection timeout while calling upstream for session ",
    "scheduled job finished, next run queued as ",
    "token refreshed and session extended for user ",
    "retrying payment authorisation (Zürich region) for order ",
]
AGENTS = [
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0 Safari/537.36",
    "curl/8.5.0",
]


def app_log(s: Source, start: int, n: int) -> pl.Expr:
    return pl.format(
        "{}\t{}\thost-{}\t{}\t{}\t{}{} ({})",
        s.pick(["INFO", "DEBUG", "WARN", "ERROR"], n, [0.7, 0.17, 0.08, 0.05]),
        s.pick(SERVICES, n),
        s.ints(400, n),
        s.times(start, n, "%Y-%m-%dT%H:%M:%S%.3fZ"),
        s.skewed(30_000, n),
        s.pick(MESSAGES, n, [0.4, 0.15, 0.1, 0.1, 0.02, 0.05, 0.15, 0.03]),
        s.ints(10**9, n),
        s.words(50_000, n),
    )


def access_log(s: Source, start: int, n: int) -> pl.Expr:
    return pl.format(
        '198.18.{}.{} - - [{}] "{} /{}/{} HTTP/1.1" {} {} "-" "{}"',
        s.skewed(256, n),
        s.ints(256, n),
        s.times(start, n, "%d/%b/%Y:%H:%M:%S +0000"),
        s.pick(["GET", "POST", "PUT"], n, [0.8, 0.15, 0.05]),
        s.pick(SERVICES, n),
        s.words(5_000, n),
        s.pick(["200", "304", "404", "500"], n, [0.85, 0.08, 0.05, 0.02]),
        s.skewed(2_000_000, n),
        s.pick(AGENTS, n),
    )


def events_json(s: Source, start: int, n: int) -> pl.Expr:
    fields = {
        "time": s.times(start, n, "%Y-%m-%dT%H:%M:%S%.3fZ"),
        "level": s.pick(["info", "warn", "error"], n, [0.85, 0.1, 0.05]),
        "service": s.pick(SERVICES, n),
        "user": s.words(200_000, n),
        "millis": s.skewed(30_000, n),
        "message": s.pick(MESSAGES, n),
    }
    return pl.struct([column.alias(name) for name, column in fields.items()]).struct.json_encode()


def pagecounts(s: Source, start: int, n: int) -> pl.Expr:
    project = s.pick(["en", "de", "fr", "ja", "es", "ru"], n, [0.5, 0.15, 0.1, 0.1, 0.1, 0.05])
    views, size = s.skewed(5_000, n) + 1, s.ints(10**6, n)
    return pl.format("{} {}_{} {} {}", project, s.words(500_000, n), s.words(2_000, n), views, size)


def text(s: Source, start: int, n: int) -> pl.Expr:
    return pl.concat_str([s.words(500_000, n) for _ in range(12)], separator=" ")


def points(s: Source, start: int, n: int) -> pl.Expr:
    x = s.centres[s.rng.integers(0, 10, n)] + s.rng.normal(0, 1, (n, 10))
    label = np.where(x.sum(axis=1) + s.rng.normal(0, 2, n) > 0, 1, -1)
    return pl.concat_str([pl.Series(label), *(pl.Series(c.round(4)) for c in x.T)], separator=" ")


def edges(s: Source, start: int, n: int) -> pl.Expr:
    pages = max(int(1_000_000 * s.scale), 100)
    return pl.format("{} {}", s.ints(pages, n), pl.Series(s.rng.random(n) ** 3 * pages).cast(pl.Int64))


def events_csv(s: Source, start: int, n: int) -> pl.Expr:
    """Messages are quoted if they hold a comma, as a quarter do. One in a thousand has quotes and a second line."""
    cause = s.pick(["", '\ncaused by ""timeout""'], n, [0.999, 0.001])
    message = pl.format("{}{}{}", s.pick(MESSAGES, n), s.ints(10**9, n), cause)
    return pl.format(
        "{},{},{},{},{},{}",
        s.times(start, n, "%Y-%m-%dT%H:%M:%S%.3fZ"),
        s.pick(["info", "warn", "error"], n, [0.85, 0.1, 0.05]),
        s.pick(SERVICES, n),
        s.words(200_000, n),
        s.skewed(30_000, n),
        pl.when(message.str.contains('[,"]')).then(pl.format('"{}"', message)).otherwise(message),
    )


def sales(s: Source, start: int, n: int) -> pl.Expr:
    """A customer and an amount. Customer 0 has half of the lines."""
    return pl.format("{} {}", s.skewed(1_000_000, n) * s.ints(2, n), s.ints(100_000, n))
