-- Compiling a statement takes longer than running any of ours.
SET LOCAL jit = off;
-- What is acknowledged must be on disk, whatever the server's default.
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
SELECT floor(extract(epoch FROM now()) * 1000)::bigint;
