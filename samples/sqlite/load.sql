-- Many cheap steps and a few expensive ones, so that sqlite3_step has a long tail.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, cents INTEGER);

WITH RECURSIVE sequence (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM sequence WHERE n < 40000)
INSERT INTO orders SELECT n, n * 7919 % 1000, 'item-' || (n * 31 % 97), n * 104729 % 9973
FROM sequence;

CREATE INDEX orders_by_customer ON orders (customer);

-- One step for each row.
.once /dev/null
SELECT * FROM orders;

SELECT count(*) || ' orders, ' || sum(cents) || ' cents' FROM orders;
SELECT item, count(*), max(cents) FROM orders GROUP BY item ORDER BY sum(cents) DESC LIMIT 3;
SELECT customer, sum(cents) FROM orders GROUP BY customer ORDER BY 2 DESC, 1 LIMIT 3;
