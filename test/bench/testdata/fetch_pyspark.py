"""Answers the benchmark's requests (see programs.go) through Spark Connect. It only counts rows."""

import sys

from pyspark.sql import SparkSession

sessions: dict[str, SparkSession] = {}
for line in sys.stdin:
    address, fresh, _, sql = line.rstrip("\n").split("\t")
    spark = None if fresh == "true" else sessions.get(address)
    spark = spark or SparkSession.builder.remote(f"sc://{address}/;user_id={sys.argv[1]}").create()
    rows = spark.sql(sql).toArrow().num_rows
    if fresh == "true":
        spark.stop()
    else:
        sessions[address] = spark
    print(rows, 0, flush=True)
