"""Checks what rddsh saved in `ours`, and writes `spark` for it to read."""

from datetime import UTC

from events import CODECS, EVENTS, LINES, WAITS
from pyspark.sql import SparkSession

HOST = "struct<name: string, port: long>"
SCHEMA = f"""
    id long, name string, score double, ok boolean, at timestamp, note string, host {HOST}, backup {HOST},
    tags array<string>, grid array<array<long>>, hops array<{HOST}>, counts map<string, long>
"""
TYPES = """
    SELECT -128Y AS tiny, 7 AS medium, float(0.5) AS single, decimal(42) AS whole,
        cast(-12.34 AS decimal(38, 18)) AS price, DATE '1969-07-20' AS day,
        TIMESTAMP '1500-03-01 00:00:00.000001' AS int96, TIMESTAMP_NTZ '2024-05-01 12:30:15.123456' AS local,
        array(INTERVAL '1 00:00:00.25' DAY TO SECOND) AS spans, X'FF00' AS blob
"""
VISITS = "SELECT * FROM VALUES (1, DATE '2024-05-01', 'a/b c'), (2, DATE '2024-05-02', NULL) AS visits(n, day, site)"

settings = {
    "spark.master": "local[1]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.codegen.wholeStage": False,
    "spark.hadoop.parquet.page.verify-checksum.enabled": True,
}
spark = SparkSession.builder.config(map=settings).getOrCreate()
events = spark.createDataFrame(EVENTS, SCHEMA)

for codec in CODECS:
    ours = spark.read.parquet(f"ours/{codec}")
    assert ours.schema == events.schema, ours.schema
    rows = [row.asDict(recursive=True) | {"at": row.at.astimezone(UTC)} for row in ours.collect()]
    assert sorted(rows, key=lambda row: row["id"]) == sorted(EVENTS, key=lambda row: row["id"]), rows
many = spark.read.parquet("ours/many").selectExpr("sum(n)", "max(word)", "sum(size(items))")
assert tuple(many.head()) == (4_999_950_000, "the word for 99999", 150_000)
assert [row.value for row in spark.read.parquet("ours/waits").collect()] == WAITS
assert spark.read.parquet("ours/tuple").head().asDict() == {"_1": "é", "_2": "[1]", "_3": [2], "_4": {3: [0.5]}}
assert spark.read.parquet("ours/empty").schema == events.schema
for codec in ["none", "gzip", "bzip2"]:
    # Hadoop lists a local folder in no order.
    assert sorted(spark.sparkContext.textFile(f"ours/text-{codec}").collect()) == sorted(LINES), codec
assert sorted(row.value for row in spark.read.text("ours/text-zstd").collect()) == sorted(LINES)

events.write.parquet("spark/events")
spark.sql(TYPES).write.parquet("spark/types")
spark.sql(VISITS).write.partitionBy("day", "site").parquet("spark/visits")
lines = spark.sparkContext.parallelize(LINES, 2)
lines.saveAsTextFile("spark/text-none")
lines.saveAsTextFile("spark/text-gzip", "org.apache.hadoop.io.compress.GzipCodec")
lines.saveAsTextFile("spark/text-bzip2", "org.apache.hadoop.io.compress.BZip2Codec")

spark.conf.set("spark.sql.parquet.writeLegacyFormat", True)
spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", "LEGACY")
events.write.parquet("spark/events-legacy", compression="lz4")
spark.sql(TYPES).drop("spans").write.parquet("spark/types-legacy")
spark.stop()
