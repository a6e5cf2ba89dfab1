CREATE TABLE articles (id integer PRIMARY KEY, title text NOT NULL);
CREATE TABLE votes (article integer NOT NULL REFERENCES articles);
CREATE INDEX ON votes (article);

SELECT setseed(0);
INSERT INTO articles SELECT n, 'Article ' || n FROM generate_series(1, 1000) n;
INSERT INTO votes SELECT 1 + floor(1000 * random() ^ 3) FROM generate_series(1, 20000);
ANALYZE;
