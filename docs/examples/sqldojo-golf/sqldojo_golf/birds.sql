CREATE TABLE species (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    wingspan_cm INTEGER NOT NULL
);
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    species_id INTEGER NOT NULL REFERENCES species (id),
    site TEXT NOT NULL,
    birds INTEGER NOT NULL CHECK (birds > 0)
);

INSERT INTO species VALUES
    (1, 'Grey heron', 185), (2, 'Wren', 15), (3, 'Osprey', 155), (4, 'Curlew', 100), (5, 'Lapwing', 84);
INSERT INTO sightings VALUES
    (1, 1, 'Marsh', 2), (2, 2, 'Wood', 1), (3, 4, 'Marsh', 12), (4, 4, 'Shore', 30),
    (5, 2, 'Wood', 1), (6, 1, 'Shore', 1), (7, 4, 'Shore', 7);
