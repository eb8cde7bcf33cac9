"""Answers the benchmark's requests (see programs.go) through PyHive."""

import sys
import zlib

from pyhive import hive

connections: dict[str, hive.Connection] = {}
for line in sys.stdin:
    address, _, hashed, sql = line.rstrip("\n").split("\t")
    if address not in connections:
        host, port = address.split(":")
        connections[address] = hive.connect(host, int(port), username=sys.argv[1])
    cursor = connections[address].cursor()
    cursor.execute(sql)
    rows = cursor.fetchall()
    cursor.close()
    total = sum(zlib.crc32(repr(row).encode()) for row in rows) if hashed == "true" else 0
    print(len(rows), total, flush=True)
