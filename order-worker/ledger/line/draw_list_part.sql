-- Whether the list of the sale $1 is stored, whether it has a part after $2, and that part.
SELECT step NOT IN ('open', 'sealed'), EXISTS (SELECT FROM draw_lists WHERE sale = $1 AND part > $2),
       (SELECT lines FROM draw_lists WHERE sale = $1 AND part = $2)
FROM draws WHERE sale = $1
