-- Makes the lines of the sale $1 anew from its orders, whose ids run from $2 to $3.
INSERT INTO lines
SELECT $1, sku, max(place) FROM orders WHERE id BETWEEN $2 AND $3 AND sale = $1 AND place IS NOT NULL GROUP BY sku
