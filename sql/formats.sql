-- Bytes that a release has stored. They must never be changed to make this pass; a new format gets lines of its own.
\i regress/enter.sql
SELECT dsms.create_stream('s', 'ts timestamptz, i int, f float8, b bool, a inet, x text, n numeric', 'ts',
                          archive => '1 day') \gset
INSERT INTO dsms.archive (relation, end_row, earliest, latest, format, data) VALUES ('s', 2, t(0), t(1), 1, decode('
CAAAAAAAAAABAAAAoAQAAAIAAAAXAAAAAwAAAL0CAAAEAAAAEAAAAAUAAABlAwAABgAAABkAAAAH
AAAApAYAAAAAAACgBAAAAgAAAAAAAAAIAAAAAAAAAAACAABgwoYHPgIAQKLRhgc+AgAAAQEAAQEA
AAAAAAAAAAMBAAEAAAAAAADgPwAAAAAAAAAAAAABAAEBAAAEAQABCgAAAQAAAAAAAAAAAAAAAAQI
AAAAAAAAAAAAAAAAAAAAAAAAAAUBAAEDAAAAAAAAAG9uZQAFAQABBgAAAAAAAAAAgQEAiBMAAgAA
YMKGBz4CAECi0YYHPgIAAA==', 'base64'));
-- One row of (1, 0.5, true, '10.0.0.1/8', 'one', 1.50), and one of NULLs.
TABLE s;

-- Sketches of 1, 2 and 3; that of the top values is of 1, 0 and 1.
SELECT dsms.sketch_count('\x010200034f450980185dc406f465b9a16a9e786eec814c72a8b88bf8');
SELECT dsms.sketch_percentile(
  '\x0103000000000000f0bf00000000000008c0000000000000000000000000000000000103000000000000f0bf00000000000000c000000000000008c0', 0.5);
SELECT dsms.sketch_top_k('\x01040203000202020102000202000100');
SELECT dsms.sketch_frequency('\x01050ccf02019c01010701940401af0301920101db04016f01d10201a00401ec03014b01', 2);
SELECT dsms.wavelet_count(dsms.sketch_wavelet('\x01060000000000000000000000000000104003800201ff0101ff0101', 8), 0, 4);
\i regress/leave.sql
