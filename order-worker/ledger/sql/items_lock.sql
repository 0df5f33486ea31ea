-- What is available of each item, or null if there is no such item. They are locked in the order given.
SELECT (SELECT stock - held - paid FROM items WHERE sale = asked.sale AND sku = asked.sku FOR UPDATE)
FROM unnest($1, $2) AS asked (sale, sku)
