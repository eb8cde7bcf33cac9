CREATE SCHEMA shop;
CREATE TABLE shop.orders (id BIGINT COMMENT 'größe', customer VARCHAR(20), total DECIMAL(10,2)) USING parquet COMMENT 'all orders';
INSERT INTO shop.orders VALUES (1, 'Zoë', 19.99), (2, 'Ann', 250), (3, NULL, NULL);
CREATE VIEW shop.big_orders AS SELECT * FROM shop.orders WHERE total > 100;
CREATE TABLE shop.kinds (
  flag BOOLEAN, tiny TINYINT, small SMALLINT, f FLOAT, d DOUBLE, code CHAR(4), raw BINARY, day DATE, at TIMESTAMP,
  local TIMESTAMP_NTZ, span INTERVAL DAY TO SECOND, tags ARRAY<VARCHAR(3)>, sizes MAP<STRING, INT>,
  point STRUCT<x: INT, y: DOUBLE>, `名前` STRING, part INT
) USING parquet PARTITIONED BY (part);
INSERT INTO shop.kinds VALUES (
  true, 1, 2, 0.1, 0.2, 'ab', X'ff', DATE'1900-03-01', TIMESTAMP'2024-03-10 02:30:00',
  TIMESTAMP_NTZ'2024-03-10 02:30:00', INTERVAL '1 12:00:00' DAY TO SECOND, array('x'), map('a', 1), (1, 2.5), '狐', 7
);
