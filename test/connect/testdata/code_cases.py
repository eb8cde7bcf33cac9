"""Every way that a client has of sending code."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyspark.sql.connect.proto as pb
from pyspark.errors import PythonException
from pyspark.sql import Row
from pyspark.sql import functions as f
from pyspark.sql.connect.client.artifact import InMemory, new_cache_artifact
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.datasource import DataSource
from sessions import raises, same, scalar, session


def add_module(spark: SparkSession, text: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "shipped.py")
        path.write_text(text)
        spark.addArtifact(str(path), pyfile=True)


def code_refused(user: str) -> None:
    class Twice:
        def eval(self) -> Iterator[tuple[int]]:
            yield (1,)

    class Source(DataSource):
        pass

    with session(user) as spark:
        numbers, client = spark.range(3), spark.client
        plus = f.udf(lambda n: n + 1, "long")
        extension = pb.Plan()
        extension.root.extension.type_url = "type.googleapis.com/example.Plugin"
        # Field 900, which no Relation has, inside a plan that is otherwise harmless.
        newer = numbers.limit(1)._plan.to_proto(client)
        newer.root.limit.input.MergeFromString(b"\xa2\x38\x00")
        escaping = new_cache_artifact("../pyfiles/x.py", InMemory(b""))
        artifacts = client._artifact_manager
        attempts: dict[str, Callable[[], object]] = {
            "udf": lambda: numbers.select(plus("id")).collect(),
            "udf in analysis": lambda: numbers.select(plus("id")).schema,
            "udf in a view": lambda: numbers.where(plus("id") > 0).createTempView("v"),
            "udf in a subquery": lambda: numbers.where(numbers.where(plus("id") > 0).exists()).collect(),
            "registered udf": lambda: spark.udf.register("plus", plus),
            "java udf": lambda: spark.udf.registerJavaFunction("j", "java.lang.Object"),
            "udtf": lambda: f.udtf(Twice, returnType="n int")().collect(),
            "mapInPandas": lambda: numbers.mapInPandas(lambda frames: frames, "id long").collect(),
            "applyInPandas": lambda: numbers.groupBy("id").applyInPandas(lambda frame: frame, "id long").collect(),
            "data source": lambda: spark.dataSource.register(Source),
            "artifact": lambda: add_module(spark, ""),
            "artifact named as rows": lambda: artifacts._retrieve_responses(artifacts._add_artifacts([escaping])),
            "ml": lambda: client.execute_command(pb.Command(ml_command=pb.MlCommand(get_cache_info={}))),
            "streaming": lambda: spark.readStream.format("rate").load().writeStream.foreach(lambda _: None).start(),
            "extension": lambda: client.to_table(extension, {}),
            "message of a newer client": lambda: client.to_table(newer, {}),
            "reflect": lambda: numbers.select(f.reflect(f.lit("java.util.UUID"), f.lit("randomUUID"))).collect(),
            "ADD JAR": lambda: spark.sql("ADD JAR x.jar"),
        }
        for name, attempt in attempts.items():
            try:
                with raises("loads or runs code", "allow_code"):
                    attempt()
            except AssertionError as error:
                raise AssertionError(name) from error
        same(numbers.count(), 3)


def code_granted() -> None:
    def doubled(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (frame * 2 for frame in frames)

    with session("coder") as spark:
        numbers = spark.range(0, 3, 1, 1)
        same([row[0] for row in numbers.select(f.udf(lambda n: n + 1, "long")("id")).collect()], [1, 2, 3])
        spark.udf.register("shout", lambda text: text.upper())
        same(scalar(spark, "SELECT shout(current_user())"), "CODER")
        same(numbers.mapInPandas(doubled, "id long").collect(), [Row(id=0), Row(id=2), Row(id=4)])
        with raises("ZeroDivisionError", kind=PythonException):
            numbers.select(f.udf(lambda n: 1 // n, "long")("id")).collect()


def artifacts_belong_to_their_session() -> None:
    for version in ("first", "second"):
        with session("coder") as spark:
            add_module(spark, f"VERSION = {version!r}")
            same(spark.range(1).select(f.udf(lambda: __import__("shipped").VERSION)()).first()[0], version)


def streaming() -> None:
    with session("coder") as spark:
        stream = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 5).load()
        query = stream.writeStream.format("memory").queryName("ticks").trigger(once=True).start()
        assert query.awaitTermination(120)
        same(spark.table("ticks").count(), 5)
        with raises("foreachBatch is not served"):
            stream.writeStream.foreachBatch(lambda frame, _: None).start()
