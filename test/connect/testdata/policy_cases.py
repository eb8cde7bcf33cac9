"""Logins, grants, settings and limits."""

import warnings

import pyspark.sql.connect.proto as pb
from pyspark.errors import SparkRuntimeException
from pyspark.sql.connect.session import SparkSession
from sessions import ADDRESS, raises, remote, same, scalar, session, url

HELD: dict[str, SparkSession] = {}


def logins(token: str) -> None:
    for parameters, refusal in (
        (";use_ssl=true", "token=USER:PASSWORD"),
        (";use_ssl=true;token=alice:guess", "UNAUTHENTICATED"),
        (";user_id=alice", "add use_ssl=true"),
    ):
        with remote(f"sc://{ADDRESS}/{parameters}") as spark, raises(refusal):
            spark.range(1).collect()
    with session("alice", ";user_id=bob") as spark:
        same(scalar(spark, "SELECT current_user()"), "alice")
    with remote(f"sc://{ADDRESS}/;use_ssl=true;token={token}") as spark:
        same(scalar(spark, "SELECT current_user()"), "bob")


def protocol_not_granted() -> None:
    with session("jdbc") as spark, raises('share policy "others"', "allow_spark_connect"):
        spark.range(1).collect()


def placement() -> None:
    with session("bob", ";hive.server2.proxy.user=alice") as spark:
        same(scalar(spark, "SELECT current_user()"), "alice")
    with session("alice", ";hive.server2.proxy.user=bob") as spark, raises("alice", "bob", "impersonat"):
        spark.range(1).collect()
    with session("alice", ";spark.yarn.queue=etl") as spark, raises('queue "etl" is not allowed'):
        spark.range(1).collect()
    # A refused option must not leave the client with a session that lacks it.
    with raises("spark.executor.memory"):
        SparkSession.builder.remote(url("alice")).config("spark.executor.memory", "99g").create()
    with raises("spark.executor.memory"):
        SparkSession.active().range(1).collect()
    SparkSession.active().stop()


def settings() -> None:
    partitions = "spark.sql.shuffle.partitions"
    options = {partitions: "3", "spark.sql.execution.arrow.pyspark.enabled": "true"}
    with session("alice", options=options) as spark:
        same(spark.conf.get(partitions), "3")
        spark.conf.set(partitions, 7)
        same(spark.sql(f"SET {partitions}").first().value, "7")
        for key, value in (
            (partitions, "5000"),
            ("spark.sql.caseSensitive", "true"),
            ("spark.scheduler.pool", "bob"),
            ("spark.connect.session.planCompression.threshold", "1"),
            ("fs.defaultFS", "file:///"),
        ):
            with raises(key):
                spark.conf.set(key, value)
            with raises(key):
                spark.sql(f"SET {key}={value}")
        with raises("spark.sql.caseSensitive"):
            spark.conf.unset("spark.sql.caseSensitive")
        with raises("spark.sql.caseSensitive"):
            spark.sql("EXECUTE IMMEDIATE 'SET spark.sql.caseSensitive=true'")
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            spark.conf._set_all({"spark.sql.caseSensitive": "true"}, silent=True)
        assert any("spark.sql.caseSensitive" in str(warning.message) for warning in warned)
        same((spark.conf.get(partitions), spark.conf.get("spark.sql.caseSensitive")), ("7", "false"))
        spark.conf.unset(partitions)
        same(spark.conf.get(partitions), "3")
        spark.conf.set("day", "monday")
        same((spark.conf.get("day"), spark.conf.get("night", "none")), ("monday", "none"))


def secrets_stay_hidden() -> None:
    with session("alice") as spark:
        everything = spark.conf.getAll
        assert "spark.custom.password" in everything and "hunter2" not in str(everything)
        for key in ("spark.custom.password", "spark.authenticate.secret"):
            assert spark.conf.get(key, None) in (None, "*********(redacted)"), key
        by_prefix = pb.ConfigRequest.Operation(get_all=pb.ConfigRequest.GetAll(prefix="spark.custom.pass"))
        same(spark.client.config(by_prefix).pairs, [("word", "*********(redacted)")])
        try:
            spark.range(1).selectExpr("raise_error(concat('hunter2', '-hunter2'))").collect()
            raise AssertionError("no error")
        except SparkRuntimeException as error:
            same(error.getMessageParameters(), {"errorMessage": "(secret)"})
            assert "hunter2-hunter2" not in f"{error} {error.getStackTrace()}"


def authorization_plugin() -> None:
    with session("payroll") as payroll, session("intern") as intern:
        payroll.range(3).selectExpr("id AS amount", "map(id, id) AS history").write.saveAsTable("salaries")
        own, others = payroll.table("salaries"), intern.table("salaries")
        for attempt in (
            own.cache,
            lambda: payroll.catalog.cacheTable("salaries"),
            lambda: own.select("history").randomSplit([1.0, 1.0])[0].collect(),
        ):
            with raises("nothing can be cached"):
                attempt()
        same(own.count(), 3)
        for attempt in (
            others.collect,
            others.show,
            others.localCheckpoint,
            lambda: others.groupBy().pivot("amount").count().columns,
            lambda: others.write.saveAsTable("copy"),
        ):
            with raises("intern may not read salaries", "[layer: sql authorization]"):
                attempt()


def limits() -> None:
    with session("limited") as spark:
        same(len(spark.range(100).collect()), 100)
        with raises("max_result_rows of 100"):
            spark.range(101).collect()
        with raises("max_result_rows"):
            spark.range(1000).show(101)
        with session("limited") as second, raises("max_sessions_per_user"):
            second.range(1).collect()
        with raises("statement_timeout"):
            spark.range(0, 10**14, 1, 1).selectExpr("max(hash(id))").collect()
    with session("limited") as spark:
        same(spark.range(1).count(), 1)


def hold(user: str) -> str:
    HELD[user] = SparkSession.builder.remote(url(user)).create()
    same(HELD[user].range(1).count(), 1)
    return HELD[user].client._server_session_id


def held_is_refused(user: str, text: str) -> None:
    with raises(text):
        HELD[user].range(1).collect()
    HELD.pop(user).stop()


def without_authentication(address: str) -> None:
    with remote(f"sc://{address}/;user_id=dora") as spark, raises("no share policy admits dora"):
        spark.range(1).collect()
