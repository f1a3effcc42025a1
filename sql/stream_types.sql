\i regress/enter.sql
CREATE TYPE mood AS ENUM ('calm');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN moment AS timestamptz;
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
SELECT dsms.create_stream('s', 'ts moment, m mood, p pair, k positive, list int[], body text, id serial',
                          time_column => 'ts', archive => '1 day') \gset
CREATE TABLE documents AS SELECT 1 AS k, string_agg(md5(i::text), '') AS body FROM generate_series(1, 10000) i;
SELECT dsms.register_query('copied', 'SELECT id, m, p, k, list, length(body) FROM s') \gset
SELECT dsms.register_query('digest', 'SELECT md5(d.body) FROM s [ROWS 1] JOIN documents d USING (k)') \gset

INSERT INTO s SELECT t(0), 'calm', (1, 'x')::pair, 1, '{1, NULL}', body FROM documents;
INSERT INTO s (ts, k) VALUES (t(0), 0);
CALL settle('s', 1);

-- Types can grow, and a value that was stored out of line can go, while queries hold them.
ALTER TYPE pair ADD ATTRIBUTE c int;
ALTER TYPE mood ADD VALUE 'angry';
UPDATE documents SET body = body || 'x';
VACUUM documents;
INSERT INTO s VALUES (t(1), 'angry', (2, 'y', 3), 1);
CALL settle('s', 2);
SELECT m, p, k, list, length FROM copied ORDER BY id;
SELECT m, p, k, list, length(body) FROM s ORDER BY id;
SELECT md5 = md5(body) FROM digest, documents;
\i regress/leave.sql
