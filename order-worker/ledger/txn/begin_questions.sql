-- Asked as each transaction begins: whether this incarnation has been verified, and whether any sale is held.
, EXISTS (
    SELECT FROM ledger_identity WHERE verified_as = concat(
--#include incarnation.sql
        , ' ', xmin) -- With `||`, each transaction would also parse the SQL of that operator.
), EXISTS (SELECT FROM held_sales)
