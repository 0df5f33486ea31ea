WITH list AS (DELETE FROM draw_lists WHERE sale = $1), places AS (DELETE FROM draw_places WHERE sale = $1)
DELETE FROM draws WHERE sale = $1
