"""Uses PyHive's SQLAlchemy dialect as an application would. The first argument is the binary port."""

import decimal
import sys

import sqlalchemy
from dbapi import HOST, same


def main(binary: int) -> None:
    configuration = {"kitsune.result.dialect": "hive"}
    engine = sqlalchemy.create_engine(
        f"hive://alice@{HOST}:{binary}/shop", connect_args={"configuration": configuration}
    )
    inspector = sqlalchemy.inspect(engine)
    same(True, "shop" in inspector.get_schema_names())
    same(["big_orders", "kinds", "orders"], sorted(inspector.get_table_names("shop")))
    same(True, inspector.has_table("orders"))
    same(False, inspector.has_table("no_such_table"))
    orders = sqlalchemy.Table("orders", sqlalchemy.MetaData(), autoload_with=engine)
    same(["id", "customer", "total"], [column.name for column in orders.columns])
    with engine.connect() as connection:
        query = sqlalchemy.select(orders.c.total).where(orders.c.customer == "Zoë")
        same([(decimal.Decimal("19.99"),)], connection.execute(query).all())


main(int(sys.argv[1]))
