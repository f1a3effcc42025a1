\i regress/enter.sql
SELECT dsms.create_stream('s', 'at timestamptz, amount bigint, origin text DEFAULT ''feed''', time_column => 'at') \gset
SELECT dsms.register_query('copied', 'SELECT amount, origin FROM s') \gset
CREATE TABLE orders (id int, amount int, at timestamptz) PARTITION BY LIST (id);
CREATE TABLE first_orders PARTITION OF orders FOR VALUES IN (1);
INSERT INTO orders VALUES (1, 1, t(0));

-- Columns are matched by name. Only inserts count, and only from now on.
SELECT dsms.start_feed('s', 'orders') \gset
SELECT dsms.start_feed('s', 'orders');
CREATE TABLE other_orders (at timestamptz, id int, amount int);
ALTER TABLE orders ATTACH PARTITION other_orders DEFAULT;
INSERT INTO orders VALUES (1, 2, t(0)), (2, 3, t(0));
UPDATE orders SET amount = amount + 100;
BEGIN;
INSERT INTO orders VALUES (1, 4, t(0));
ROLLBACK;
ALTER FOREIGN TABLE s RENAME TO sales;
COPY orders FROM STDIN;
2	5	2020-01-01
\.
SELECT dsms.stop_feed('sales', 'orders') \gset
SELECT dsms.stop_feed('sales', 'orders');
INSERT INTO orders VALUES (1, 6, t(0));
CALL settle('sales', 1);
SELECT amount, origin FROM copied ORDER BY amount;

CREATE TABLE strangers (id int);
CREATE TABLE misfits (amount inet);
SELECT dsms.start_feed('sales', 'strangers');
SELECT dsms.start_feed('sales', 'misfits');
SELECT dsms.start_feed('sales', 'sales');

-- A feed runs as the table's owner, so no one else may make its trigger.
CREATE ROLE regress_writer;
GRANT ALL ON ALL TABLES IN SCHEMA test TO regress_writer;
SET SESSION AUTHORIZATION regress_writer;
CREATE CONSTRAINT TRIGGER mine AFTER INSERT ON orders FROM sales FOR EACH ROW EXECUTE FUNCTION dsms.feed_row();
RESET SESSION AUTHORIZATION;
DROP OWNED BY regress_writer;
DROP ROLE regress_writer;

-- A feed goes with its stream.
SELECT dsms.start_feed('sales', 'orders') \gset
SELECT dsms.drop_stream('sales', cascade => true) \gset
INSERT INTO orders VALUES (1, 7, t(0));
\i regress/leave.sql
