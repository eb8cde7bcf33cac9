"""Uses impyla as an application would. Arguments: the binary, NOSASL and HTTP ports."""

import sys
from typing import Any

import impala.dbapi
from dbapi import HOST, check_cursor, same


def main(binary: int, nosasl: int, http: int) -> None:
    ways: list[dict[str, Any]] = [
        {"port": binary, "auth_mechanism": "PLAIN"},
        {"port": nosasl, "auth_mechanism": "NOSASL"},
        {"port": http, "auth_mechanism": "PLAIN", "use_http_transport": True, "http_path": "cliservice"},
    ]
    for way in ways:
        with impala.dbapi.connect(HOST, user="alice", password="any", **way) as connection:
            cursor = connection.cursor(user="alice")
            check_cursor(cursor, impala.dbapi.Error, b"[1,null]")  # impyla leaves an ARRAY undecoded
            same(True, cursor.table_exists("orders", "shop"))
            same(["id", "customer", "total"], [name for name, _ in cursor.get_table_schema("orders", "shop")])
            same(True, cursor.ping())
            cursor.close()


main(*map(int, sys.argv[1:]))
