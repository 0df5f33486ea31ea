    -- For each item, the sums of the orders of the sale $1, whose ids run from $2 to $3. Units in a status of $4 count as
    -- paid. The item of an order's first line counts its version.
    SELECT item AS sku,
           coalesce(sum(kept) FILTER (WHERE holds_units AND status <> ALL (string_to_array($4, ' '))), 0)::bigint AS held,
           coalesce(sum(kept) FILTER (WHERE holds_units AND status = ANY (string_to_array($4, ' '))), 0)::bigint AS paid,
           count(*) FILTER (WHERE status <> 'rejected') AS orders,
           count(*) FILTER (WHERE status = 'rejected' AND is_first) AS rejected,
           coalesce(sum(version) FILTER (WHERE is_first), 0)::bigint AS versions,
           count(*) FILTER (WHERE status = 'waiting') AS waiting,
           coalesce(sum(quantity) FILTER (WHERE status = 'waiting'), 0)::bigint AS waited_for,
           coalesce(sum(quantity) FILTER (WHERE place IS NOT NULL AND pay_by IS NOT NULL), 0)::bigint AS served,
           coalesce(max(place) FILTER (WHERE pay_by IS NOT NULL), 0) AS serving
    FROM orders,
--#include ../orders/order_lines.sql
    WHERE id BETWEEN $2 AND $3 AND sale = $1 GROUP BY item
