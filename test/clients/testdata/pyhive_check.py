"""Uses PyHive as an application would. Arguments: the binary, NOSASL and HTTP ports."""

import sys
from typing import Any

from dbapi import HOST, check_cursor, same
from pyhive import hive


def main(binary: int, nosasl: int, http: int) -> None:
    ways: list[dict[str, Any]] = [
        {"port": binary},
        {"port": nosasl, "auth": "NOSASL"},
        {"port": http, "scheme": "http", "auth": "BASIC", "password": "any"},
    ]
    for way in ways:
        with hive.connect(HOST, username="alice", **way) as connection:
            cursor = connection.cursor()
            check_cursor(cursor, hive.Error, "[1,null]")
            cursor.execute("SELECT sum(hash(id)) FROM range(0, 1e15, 1, 1)", async_=True)
            same(list, type(cursor.fetch_logs()))
            cursor.cancel()
            same(hive.ttypes.TOperationState.CANCELED_STATE, cursor.poll().operationState)


main(*map(int, sys.argv[1:]))
