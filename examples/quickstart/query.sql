SELECT region, count(*) AS orders, sum(amount) AS total
FROM VALUES ('east', 120), ('west', 75), ('east', 30), ('north', 210), ('west', 45) AS sales (region, amount)
GROUP BY region
ORDER BY region;
