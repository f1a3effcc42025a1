\i regress/enter.sql
-- Archived rows from before a column's type changed are a gap, not values of the new type.
SELECT dsms.create_stream('s', 'ts timestamptz, k int, v int', time_column => 'ts', archive => '1 day') \gset
INSERT INTO s VALUES (t(0), 1, 123456789);
CALL settle('s', 1);
ALTER FOREIGN TABLE s ALTER v TYPE text;
INSERT INTO s VALUES (t(1), 1, 'text');
SELECT dsms.register_query('past', 'SELECT upper(v) FROM s', since => t(0)) \gset
CALL settle('s', 2);
SELECT upper FROM past;
SELECT name, rows_lost FROM gaps;

-- A whole row follows its table's columns.
CREATE TABLE things (k int, size int);
INSERT INTO things VALUES (1, 7);
SELECT dsms.register_query('whole', 'SELECT to_jsonb(things) FROM s JOIN things USING (k)') \gset
INSERT INTO s VALUES (t(2), 1);
CALL settle('s', 3);
ALTER TABLE things ALTER size TYPE text USING 'large', ADD colour text DEFAULT 'red';
INSERT INTO things VALUES (2, 'small');
INSERT INTO s VALUES (t(3), 1), (t(3), 2);
CALL settle('s', 4);
SELECT seconds(instant), to_jsonb FROM whole ORDER BY 1, 2;

-- A new definition of a view cannot make a query disagree with its table.
CREATE OR REPLACE VIEW past_cql AS SELECT upper(v), k FROM s;
CREATE VIEW keys AS SELECT k FROM s;
SELECT dsms.register_query('copied', 'SELECT k FROM keys') \gset
CREATE OR REPLACE VIEW keys AS SELECT max(k) AS k FROM s;
INSERT INTO s VALUES (t(4), 1, 'more');
CALL settle('s', 5);
SELECT name, state FROM queries;
\i regress/leave.sql
