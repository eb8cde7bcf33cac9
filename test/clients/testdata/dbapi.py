"""What every DB-API client is held to."""

import datetime
import decimal
from typing import Protocol

HOST = "127.0.0.1"
VALUES = """SELECT 1L AS n, 0.1F, 12.340BD, '日本語', X'00FF', TIMESTAMP'2024-02-29 12:00:00.123',
    array(1, NULL), NULL, INTERVAL '1-2' YEAR TO MONTH, parse_json('[1]')"""


class Cursor(Protocol):
    description: list[tuple[object, ...]]

    def execute(self, operation: str) -> None: ...

    def fetchall(self) -> list[tuple[object, ...]]: ...


def same(want: object, got: object) -> None:
    if want != got:
        raise AssertionError(f"want {want!r}, got {got!r}")


def check_cursor(cursor: Cursor, error_type: type[Exception], array: str | bytes) -> None:
    cursor.execute(VALUES)
    moment = datetime.datetime.fromisoformat("2024-02-29 12:00:00.123")
    want = (1, 0.1, decimal.Decimal("12.340"), "日本語", b"\x00\xff", moment, array, None, "1-2", "[1]")
    same([want], cursor.fetchall())
    same("n", cursor.description[0][0])

    cursor.execute("SELECT id, nullif(id % 3, 0) FROM range(0, 25000, 1, 3)")
    same([(i, i % 3 or None) for i in range(25000)], cursor.fetchall())

    cursor.execute("CREATE OR REPLACE TEMPORARY VIEW v AS SELECT 1")
    same([], cursor.fetchall())

    try:
        cursor.execute("SELECT * FROM no_such_table")
    except error_type as error:
        same(True, "TABLE_OR_VIEW_NOT_FOUND" in str(error))
    else:
        raise AssertionError("a missing table gave no error")
