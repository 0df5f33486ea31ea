-- Up to $2 sales of the pool $1 whose line can move, and whether each is over. One that is paused must not hide the rest.
SELECT id, is_over
FROM sales, LATERAL (SELECT cached_at IS NULL OR (ends_at <= now()) IS TRUE) AS state (is_over)
WHERE id = ANY (ARRAY(SELECT sale FROM items WHERE waiting > 0)) AND redis_pool = $1
    AND id NOT IN (SELECT sale FROM held_sales)
    AND CASE WHEN is_over THEN NOT
--#include is_ahead_of_redis.sql
    ELSE EXISTS (
        SELECT FROM items JOIN lines USING (sale, sku)
        WHERE sale = sales.id AND stock > held + paid AND
--#include ../orders/line_fits_item.sql
    ) END
ORDER BY random() LIMIT $2
