CREATE TABLE people (name TEXT NOT NULL, age INTEGER NOT NULL);
INSERT INTO people VALUES ('classified_row', 18);
