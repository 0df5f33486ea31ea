-- Like orders_lock.sql, but it leaves out the orders that another transaction has locked.
--#include orders_lock.sql
SKIP LOCKED
