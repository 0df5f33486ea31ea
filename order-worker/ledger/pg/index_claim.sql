-- Whether this worker may run the next statement on an index. Two at once could deadlock, and one would start again.
-- A session's lock would not pass a pooler, nor cover a build that outlives its worker. So the running statement itself
-- keeps others away, and the claim covers the moment until it runs.
UPDATE index_claim SET claimed_at = clock_timestamp()
WHERE claimed_at NOT BETWEEN clock_timestamp() - interval '1 second' AND clock_timestamp() AND NOT EXISTS (
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND state = 'active' AND query ~ '^(CREATE|DROP) INDEX CONCURRENTLY'
)
RETURNING 1
