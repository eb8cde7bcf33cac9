"""Opens sessions, and checks what they raise."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql.connect.session import SparkSession

ADDRESS = os.environ["CONNECT_ADDRESS"]


def url(user: str, parameters: str = "", address: str = ADDRESS) -> str:
    return f"sc://{address}/;use_ssl=true;token={user}:secret-of-{user}{parameters}"


@contextmanager
def remote(connection: str, options: dict[str, str] | None = None) -> Iterator[SparkSession]:
    spark = SparkSession.builder.remote(connection).config(map=options or {}).create()
    try:
        yield spark
    finally:
        spark.stop()


@contextmanager
def session(user: str, parameters: str = "", options: dict[str, str] | None = None) -> Iterator[SparkSession]:
    with remote(url(user, parameters), options) as spark:
        yield spark


@contextmanager
def raises(*texts: str, kind: type[Exception] = Exception) -> Iterator[None]:
    try:
        yield
    except kind as error:
        assert all(text in str(error) for text in texts), f"expected {texts} in: {error}"
    else:
        raise AssertionError(f"expected an error with {texts}")


def same(got: object, want: object) -> None:
    assert got == want, f"got {got!r}, want {want!r}"


def scalar(spark: SparkSession, sql: str) -> object:
    return spark.sql(sql).collect()[0][0]
