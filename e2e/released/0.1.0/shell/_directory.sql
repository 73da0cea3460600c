-- The keys in this database were made for the tests alone.
CREATE TABLE directory_v1 (name TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO directory_v1 VALUES ('busy');
INSERT INTO directory_v1 VALUES ('old');
INSERT INTO directory_v1 VALUES ('stopped');
