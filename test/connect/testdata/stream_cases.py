"""Operations that are interrupted, cut off, sent twice or named by someone else."""

import os
import signal
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyspark.sql.connect.proto as pb
from pyspark.sql.connect.session import SparkSession
from sessions import raises, remote, same, scalar, session, url

ENDLESS = "SELECT max(hash(id)) FROM range(0, 100000000000000, 1, 1)"


def request_for(spark: SparkSession, sql: str, command: bool = False) -> pb.ExecutePlanRequest:
    request = spark.client._execute_plan_request_with_metadata(str(uuid.uuid4()))
    (request.plan.command.sql_command.input if command else request.plan.root).sql.query = sql
    request.request_options.add().reattach_options.reattachable = True
    return request


def reattach_to(spark: SparkSession, operation: str) -> Iterator[pb.ExecutePlanResponse]:
    request = pb.ReattachExecuteRequest(session_id=spark.session_id, operation_id=operation)
    return spark.client._stub.ReattachExecute(request)


def interrupt() -> None:
    with session("alice") as spark, ThreadPoolExecutor() as threads:
        started = []
        spark.registerProgressHandler(lambda stages, **_: started.extend(s for s in stages or [] if s.num_tasks))

        def endless() -> None:
            spark.addTag("slow")
            spark.sql(ENDLESS).collect()

        # Three rounds would fill the engine's two cores if their tasks went on.
        for stop in (spark.interruptAll, lambda: spark.interruptTag("slow"), spark.interruptAll):
            started.clear()
            running = threads.submit(endless)
            deadline = time.monotonic() + 60
            while not started and time.monotonic() < deadline:
                time.sleep(0.05)
            same(spark.interruptTag("other"), [])
            same(len(stop()), 1)
            with raises("OPERATION_CANCELED"):
                running.result(60)
        same(spark.range(10).count(), 10)


def reattach(cutting_proxy: str) -> None:
    with remote(url("alice", address=cutting_proxy)) as spark:
        got = spark.range(0, 6_000_000, 1, 4).toArrow().column(0).to_numpy()
        assert len(got) == 6_000_000 and (got[1:] - got[:-1] == 1).all()


def runs_once() -> None:
    with session("alice") as spark:
        spark.sql("CREATE TABLE once (n INT) USING parquet")
        request, stub = request_for(spark, "INSERT INTO once VALUES (1)", command=True), spark.client._stub
        for responses in (lambda: stub.ExecutePlan(request),) * 2 + (lambda: reattach_to(spark, request.operation_id),):
            assert list(responses())[-1].HasField("result_complete")
        stub.ReleaseExecute(
            pb.ReleaseExecuteRequest(session_id=spark.session_id, operation_id=request.operation_id, release_all={})
        )
        with raises("OPERATION_ALREADY_EXISTS"):
            list(stub.ExecutePlan(request))
        same(scalar(spark, "SELECT count(*) FROM once"), 1)


def another_users_ids() -> None:
    with session("alice") as alice:
        alice.range(3).createTempView("private")
        request = request_for(alice, ENDLESS)
        responses = alice.client._stub.ExecutePlan(request)
        next(responses)
        borrowed = f";user_id=alice;session_id={alice.session_id}"
        with session("bob", borrowed) as bob:
            same((scalar(bob, "SELECT current_user()"), bob.catalog.tableExists("private")), ("bob", False))
            same((bob.interruptOperation(request.operation_id), bob.interruptAll()), ([], []))
            with raises("OPERATION_NOT_FOUND"):
                next(reattach_to(bob, request.operation_id))
        with session("bob", borrowed) as bob, raises("SESSION_CLOSED"):
            bob.client._server_session_id = alice.client._server_session_id
            bob.sql("SELECT 1")
        same(alice.interruptOperation(request.operation_id), [request.operation_id])
        same(alice.table("private").count(), 3)


def queue() -> None:
    """The user may run one statement and queue one."""
    with session("queued") as spark:
        stub = spark.client._stub
        first, second = request_for(spark, ENDLESS), request_for(spark, "SELECT 1")
        running = stub.ExecutePlan(first)
        next(running)
        waiting = stub.ExecutePlan(second)
        assert next(waiting).HasField("execution_progress")
        with raises("max_queued_statements"):
            spark.range(1).collect()
        spark.interruptOperation(first.operation_id)
        same(sum(response.arrow_batch.row_count for response in waiting), 1)


def drain(gateway: str) -> None:
    """The gateway is told to stop in the middle of a result."""
    spark = SparkSession.builder.remote(url("alice")).create()
    rows = 0
    for batch in spark.client.to_table_as_iterator(spark.range(0, 8_000_000, 1, 4)._plan.to_proto(spark.client), {}):
        if not rows and hasattr(batch, "num_rows"):
            os.kill(int(gateway), signal.SIGTERM)
            time.sleep(1)
        rows += getattr(batch, "num_rows", 0)
    same(rows, 8_000_000)
    spark.client.close()
