-- For each order's id, in bytes, whether a change to it is on its way to Redis.
SELECT EXISTS (SELECT FROM outbox WHERE sink = 'redis' AND position(asked.id IN changes) > 0)
FROM unnest($1) WITH ORDINALITY AS asked (id, place) ORDER BY place
