"""Prints the user that a Python client is known as.

Usage: query.py pyhive|impyla ARGUMENTS, where ARGUMENTS is JSON for the client's connect().
"""

import importlib
import json
import sys
from contextlib import closing

MODULES = {"pyhive": "pyhive.hive", "impyla": "impala.dbapi"}


def main(client: str, arguments: str) -> None:
    connect = importlib.import_module(MODULES[client]).connect
    with closing(connect(**json.loads(arguments))) as connection, closing(connection.cursor()) as cursor:
        cursor.execute("SELECT current_user()")
        print(cursor.fetchall()[0][0])


if __name__ == "__main__":
    main(*sys.argv[1:])
