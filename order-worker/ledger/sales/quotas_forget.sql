WITH unmarked AS (UPDATE items SET is_in_quota = false WHERE sale = $1 AND is_in_quota)
DELETE FROM quotas WHERE sale = $1
