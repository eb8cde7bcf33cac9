"""What a DataFrame user does, in a session that may run no code."""

import contextlib
import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
from pyspark.errors import AnalysisException, ArithmeticException, ParseException
from pyspark.sql import Observation, Row, Window
from pyspark.sql import SparkSession as ClassicSession
from pyspark.sql import functions as f
from sessions import raises, same, scalar, session, url


def first_session() -> None:
    """The way in that the manual shows."""
    spark = ClassicSession.builder.remote(url("alice")).appName("notebook").getOrCreate()
    try:
        same(spark.range(5).count(), 5)
        same(scalar(spark, "SELECT current_user()"), "alice")
        assert spark.version.startswith("4.")
    finally:
        spark.stop()


def dataframes(user: str = "alice") -> None:
    with session(user) as spark:
        sales = spark.createDataFrame([("a", 1), ("a", 3), ("b", 5), ("c", None)], "shop string, n int")
        shops = spark.createDataFrame([Row(shop="a", city="Oslo"), Row(shop="b", city="Lima")])
        totals = sales.na.fill(0).join(shops, "shop").groupBy("city").agg(f.sum("n").alias("n")).orderBy("city")
        same(totals.collect(), [Row(city="Lima", n=5), Row(city="Oslo", n=4)])
        same(totals.columns, ["city", "n"])
        ranked = sales.withColumn("r", f.rank().over(Window.partitionBy("shop").orderBy(f.desc("n"))))
        same(ranked.where("shop = 'a' AND r = 1").first().n, 3)
        same(sales.groupBy().pivot("shop").sum("n").first(), Row(a=4, b=5, c=None))
        same(spark.range(1).select(f.transform(f.array(f.lit(1)), lambda x: x + 1)).first()[0], [2])
        same([row.id for row in spark.range(0, 1000, 1, 7).limit(3).collect()], [0, 1, 2])
        same(spark.range(100).tail(1), [Row(id=99)])
        same(spark.range(3).select().collect(), [Row(), Row(), Row()])
        same(spark.range(1).select("id", "id").toPandas().shape, (1, 2))
        same(spark.range(9).where("id > 9").toPandas().columns.tolist(), ["id"])
        same(sum(part.count() for part in spark.range(50).randomSplit([1.0, 1.0], 7)), 50)
        same(spark.range(4).localCheckpoint().count(), 4)
        seen = Observation("seen")
        spark.range(0, 10, 1, 3).observe(seen, f.sum("id").alias("total")).collect()
        same(seen.get, {"total": 45})
        with contextlib.redirect_stdout(io.StringIO()) as shown:
            totals.show(1_000_000)
            totals.explain()
        assert "|Oslo|  4|" in shown.getvalue() and "Physical Plan" in shown.getvalue(), shown.getvalue()


def types(user: str = "alice") -> None:
    noon = dt.datetime(2024, 2, 29, 12, 0, 0, 123456)
    values = {
        "NULL": None,
        "1Y": 1,
        "CAST(1.5 AS FLOAT)": 1.5,
        "12345678901234567890.12": Decimal("12345678901234567890.12"),
        "'żółć🦊'": "żółć🦊",
        "X'00ff'": b"\x00\xff",
        "DATE'0001-01-01'": dt.date(1, 1, 1),
        "TIMESTAMP_NTZ'2024-02-29 12:00:00.123456'": noon,
        "INTERVAL '1 02' DAY TO HOUR": dt.timedelta(days=1, hours=2),
        "array(array(1, NULL), NULL)": [[1, None], None],
        "map('k', named_struct('x', array(1)))": {"k": Row(x=[1])},
    }
    with session(user, options={"spark.sql.session.timeZone": "Asia/Tokyo"}) as spark:
        for source in ("", "FROM range(0, 9, 1, 1) LIMIT 2"):  # from the driver, and cut from a task's batch
            rows = spark.sql(f"SELECT {', '.join(values)} {source}").collect()
            same([list(row) for row in rows], [list(values.values())] * (2 if source else 1))
        same(scalar(spark, """SELECT map('v', parse_json('{"a":[1]}')) FROM range(1)""")["v"].toPython(), {"a": [1]})
        stamps = spark.sql("SELECT TIMESTAMP'2024-02-29 03:00:00.123456Z' AS t FROM range(1)").toPandas()
        same(stamps.t[0], pd.Timestamp(noon))
        wide = spark.sql("SELECT repeat('x', 40000000 + CAST(id AS INT)) FROM range(1)").first()[0]
        same(len(wide), 40_000_000)


def sql_and_tables() -> None:
    with session("alice") as spark, session("bob") as other:
        spark.sql("CREATE TABLE orders (id BIGINT, note STRING) USING parquet")
        spark.sql("INSERT INTO orders VALUES (1, 'card 4111')")
        orders = other.table("orders").where("id > 0")
        same((orders.columns, orders.count()), (["id", "note"], 1))
        written = Observation("written")
        more = spark.range(2, 5).withColumn("note", f.lit("card 5500")).observe(written, f.count("*").alias("n"))
        more.write.insertInto("orders")
        same((orders.count(), written.get), (4, {"n": 3}))
        same(spark.sql("SELECT count(*) FROM orders WHERE id > :n", args={"n": 2}).first()[0], 2)
        same(spark.sql("SELECT max(id) FROM {given}", given=spark.range(7)).first()[0], 6)
        assert "orders" in [table.name for table in spark.catalog.listTables()]
        spark.range(3).createTempView("mine")
        same((spark.table("mine").count(), other.catalog.tableExists("mine")), (3, False))


def to_pandas() -> None:
    with session("alice") as spark:
        got = spark.range(0, 2_000_000, 1, 8).withColumn("text", f.col("id").cast("string")).toPandas()
        assert (got.id.to_numpy() == np.arange(2_000_000)).all() and got.text.iloc[-1] == "1999999"


def uploads(user: str = "alice") -> None:
    with session(user) as spark:
        frame = pd.DataFrame({"n": np.arange(200_000), "text": [f"{n:040}" for n in range(200_000)]})
        uploaded = spark.createDataFrame(frame)
        assert "chunked_cached_local_relation" in str(uploaded._plan.plan(spark.client))
        same(tuple(uploaded.agg(f.sum("n"), f.max("text")).first()), (frame.n.sum(), frame.text.max()))
        with raises("would take", "driver_memory"):
            spark.createDataFrame(pd.DataFrame({"n": np.zeros(20_000_000, dtype="int8")}))
        same(uploaded.count(), 200_000)


def errors(user: str = "alice") -> None:
    with session(user) as spark:
        try:
            spark.table("absent").collect()
            raise AssertionError("no error")
        except AnalysisException as error:
            same((error.getCondition(), error.getSqlState()), ("TABLE_OR_VIEW_NOT_FOUND", "42P01"))
        with raises("PARSE_SYNTAX_ERROR", kind=ParseException):
            spark.sql("SELEKT 1")
        with raises("DIVIDE_BY_ZERO", kind=ArithmeticException):  # after many rows have been sent
            spark.range(0, 500_000, 1, 1).selectExpr("1 / (499999 - id)").collect()
        with raises("é" * 9000):
            spark.range(1).select(f.raise_error("é" * 9000)).collect()


def cache_ends_with_session() -> None:
    with session("bob") as other:
        with session("alice") as spark:
            same(spark.range(77).cache().count(), 77)
            assert other.range(77).storageLevel.useMemory
        assert any(not other.range(77).storageLevel.useMemory for _ in range(500))


def larger_than_the_driver() -> None:
    """1.5 GB through a heap of 1 GiB."""
    with session("alice") as spark:
        large = spark.range(0, 150_000, 1, 6).selectExpr("id", "repeat(lpad(id, 10, '0'), 1000) AS text")
        batches = spark.client.to_table_as_iterator(large._plan.to_proto(spark.client), {})
        same(sum(getattr(batch, "num_rows", 0) for batch in batches), 150_000)
        with raises("show would gather more than 10000 rows"):
            large.show(10**8)
        with raises("tail would gather more than 10000 rows"):
            large.tail(10**8)
        with raises("past the 16 MiB"):
            spark.sql("BEGIN SELECT repeat('x', 1000000) FROM range(20); END")
