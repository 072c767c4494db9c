CREATE TABLE tree (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, metres INTEGER NOT NULL);
INSERT INTO tree VALUES (1, 'oak', 25), (2, 'yew', 12), (3, 'ash', 20), (4, 'oak', 31);
