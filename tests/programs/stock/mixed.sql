-- Deterministic work for SQLite: inserts, indexes, a join, sorting, text and window functions.
CREATE TABLE events (id INTEGER PRIMARY KEY, owner INTEGER, tag TEXT, weight REAL);
WITH RECURSIVE sequence (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM sequence WHERE n < 200000)
INSERT INTO events SELECT n, n * 7919 % 20011, printf('tag-%d', n * 31 % 4099), n % 977 / 7.0
FROM sequence;
CREATE INDEX events_by_owner ON events (owner);
CREATE INDEX events_by_tag ON events (tag);
SELECT count(*), sum(b.owner) FROM events a JOIN events b ON b.owner = a.id % 30011;
SELECT tag, count(*), round(avg(weight), 3) FROM events GROUP BY tag ORDER BY 3 DESC, 1 LIMIT 3;
SELECT count(*) FROM events WHERE upper(tag) LIKE '%-1%7';
SELECT max(place) FROM (SELECT rank() OVER (PARTITION BY tag ORDER BY weight) AS place FROM events);
UPDATE events SET owner = owner + 1 WHERE id % 5 = 0;
DELETE FROM events WHERE id % 7 = 0;
SELECT count(*), sum(owner) FROM events;
