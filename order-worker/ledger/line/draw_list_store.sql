INSERT INTO draw_lists SELECT $1, * FROM (
--#include draw_list.sql
) AS list
