"""Random values for the synthetic inputs."""

import numpy as np
import polars as pl

SYLLABLES = [c + v for c in "bcdfghjklmnprstvwz" for v in ("a", "e", "i", "o", "u", "an", "er")]


class Source:
    """Seeded columns of random values."""

    def __init__(self, seed: int, scale: float) -> None:
        self.rng = np.random.default_rng(seed)
        self.seed = seed
        self.scale = scale
        parts = [self.pick(SYLLABLES, 2_000_000) for _ in range(4)]
        lengths = pl.Series(self.rng.integers(3, 12, 2_000_000))
        joined = pl.select(pl.concat_str(parts).str.slice(0, lengths)).to_series()
        self.vocabulary = joined.unique(maintain_order=True)
        self.centres = self.rng.normal(0, 2, (10, 10))

    def start_stream(self, name: str) -> None:
        self.rng = np.random.default_rng([self.seed, *name.encode()])

    def pick(self, values: list[str], n: int, p: list[float] | None = None) -> pl.Series:
        return pl.Series(values).gather(self.rng.choice(len(values), n, p=p))

    def ints(self, high: int, n: int) -> pl.Series:
        return pl.Series(self.rng.integers(0, high, n))

    def skewed(self, high: int, n: int) -> pl.Series:
        """Integers in [0, high), with Zipf-like frequencies."""
        return pl.Series(np.exp(self.rng.random(n) * np.log(high)).astype(np.int64) - 1)

    def words(self, distinct: int, n: int) -> pl.Series:
        return self.vocabulary.gather(self.skewed(min(distinct, len(self.vocabulary)), n))

    def times(self, start: int, n: int, form: str) -> pl.Series:
        millis = 1_700_000_000_000 + (start + np.arange(n)) * 11
        return pl.Series(millis).cast(pl.Datetime("ms")).dt.strftime(form)
