"""Checks what rddsh saved in `ours`, and writes `pandas` for it to read."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from events import CODECS, EVENTS

for codec in CODECS:
    ours = pq.read_table(f"ours/{codec}", page_checksum_verification=True)
    assert ours.to_pylist(maps_as_pydicts="strict") == EVENTS, ours
frame = pd.read_parquet("ours/snappy")
assert frame["at"].tolist() == [event["at"] for event in EVENTS]
assert frame["id"].tolist() == [event["id"] for event in EVENTS]

Path("pandas").mkdir()
events = pa.Table.from_pylist(EVENTS, ours.schema).replace_schema_metadata()
pq.write_table(events, "pandas/events.parquet", compression="brotli", data_page_version="2.0", row_group_size=2)
types = {
    "half": pd.Series([-1.5, 6e-8], dtype="float16"),
    "count": pd.Series([255, None], dtype="UInt8"),
    "kind": pd.Series(["b", "a"], dtype="category"),
    "at": pd.Series(["1969-12-31 23:59:59.999999999", None], dtype="datetime64[ns]"),
    "zoned": pd.Series(pd.to_datetime(["2024-07-01 12:00", "2024-01-01 12:00"]).tz_localize("Europe/Paris")),
    "nothing": [None, None],
}
waits = {f"wait_{unit}": pd.Series(["90s", "-1s"], dtype=f"timedelta64[{unit}]") for unit in ["s", "ms", "us", "ns"]}
pd.DataFrame(types | waits).to_parquet("pandas/types.parquet")
