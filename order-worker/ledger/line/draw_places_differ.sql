SELECT count(*) FROM (
--#include draw_ranking.sql
) AS ranking WHERE place <> rank
