-- A small application with every kind of object that a login without special rights can make.
CREATE SCHEMA lib;
CREATE SCHEMA "Empty One";
COMMENT ON SCHEMA lib IS 'shared code';
CREATE EXTENSION citext SCHEMA lib;
CREATE EXTENSION btree_gist;

CREATE COLLATION lib.bytewise (LOCALE = 'C');
CREATE TYPE lib.mood AS ENUM ('sad', 'it''s fine');
CREATE DOMAIN feeling AS lib.mood DEFAULT 'sad';
CREATE TYPE spot AS (x float8, mood lib.mood, label text COLLATE lib.bytewise);
CREATE FUNCTION lib.gap(float8, float8) RETURNS float8 IMMUTABLE LANGUAGE sql AS 'SELECT $1 - $2';
CREATE TYPE span AS RANGE (SUBTYPE = float8, SUBTYPE_DIFF = lib.gap);
CREATE FUNCTION lib.is_short(text) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT length($1) < 5';
CREATE DOMAIN code AS text NOT NULL CONSTRAINT short CHECK (lib.is_short(VALUE));
ALTER DOMAIN code ADD CONSTRAINT later CHECK (VALUE <> 'old') NOT VALID;
CREATE TYPE pair AS (a int, b int);
COMMENT ON TYPE lib.mood IS 'how it goes';
COMMENT ON COLUMN spot.x IS 'east';
COMMENT ON CONSTRAINT short ON DOMAIN code IS 'four at most';
COMMENT ON COLLATION lib.bytewise IS 'by bytes';

CREATE FUNCTION fold(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(t)';
CREATE FUNCTION plain(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN public.fold(t); END $$;
CREATE FUNCTION plain(n int, pad int DEFAULT 2) RETURNS text IMMUTABLE STRICT RETURN lpad(n::text, pad);
CREATE FUNCTION lib.alike(text, text) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT lower($1) = lower($2)';
CREATE OPERATOR lib.=== (FUNCTION = lib.alike, LEFTARG = text, RIGHTARG = text, COMMUTATOR = OPERATOR(lib.===), RESTRICT = eqsel);
CREATE FUNCTION total(pair) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1.a + $1.b';
CREATE CAST (pair AS int) WITH FUNCTION total(pair) AS ASSIGNMENT;
CREATE AGGREGATE joined(text) (SFUNC = textcat, STYPE = text, INITCOND = '');
CREATE AGGREGATE tally(*) (SFUNC = int8inc, STYPE = int8, INITCOND = '0', PARALLEL = SAFE);
CREATE TEXT SEARCH DICTIONARY lib.words (TEMPLATE = simple, STOPWORDS = english);
CREATE TEXT SEARCH CONFIGURATION lib.search (PARSER = default);
ALTER TEXT SEARCH CONFIGURATION lib.search ADD MAPPING FOR asciiword, word WITH lib.words, english_stem;
COMMENT ON FUNCTION plain(text) IS 'for comparing';
COMMENT ON AGGREGATE tally(*) IS 'counts';
COMMENT ON OPERATOR lib.=== (text, text) IS 'in any case';
COMMENT ON CAST (pair AS int) IS 'the sum';
COMMENT ON TEXT SEARCH CONFIGURATION lib.search IS 'ours';

CREATE SEQUENCE spare AS smallint START 500 INCREMENT 5 CACHE 1 CYCLE;
CREATE SEQUENCE lib.unused START 7;
SELECT nextval('spare');
COMMENT ON SEQUENCE spare IS 'free';

CREATE TABLE people (
  id serial PRIMARY KEY,
  name varchar(20) NOT NULL CHECK (name OPERATOR(lib.===) name),
  state varchar(5) DEFAULT plain('NEW') CHECK (state IN ('new', 'old')),
  folded text GENERATED ALWAYS AS (plain(name)) STORED,
  email lib.citext UNIQUE,
  tag code DEFAULT 'x',
  edits int DEFAULT 0,
  ticket int DEFAULT nextval('spare')
) WITH (fillfactor = 80, toast.autovacuum_enabled = false);
ALTER SEQUENCE people_id_seq RENAME TO person_numbers;
CREATE UNIQUE INDEX one_name ON people (plain(name));
CREATE FUNCTION greeting(people) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT 'Hi ' || $1.name $$;
CREATE INDEX by_greeting ON people (greeting(people));
CREATE FUNCTION everyone() RETURNS SETOF people STABLE BEGIN ATOMIC SELECT * FROM people; END;
CREATE FUNCTION headcount() RETURNS bigint STABLE BEGIN ATOMIC SELECT count(*) FROM people; END;
CREATE PROCEDURE forget(who int) LANGUAGE sql AS 'DELETE FROM people WHERE id = who';
ALTER TABLE people ALTER name SET STATISTICS 50, ALTER name SET (n_distinct = -1), ALTER state SET STORAGE MAIN,
  ALTER folded SET COMPRESSION pglz, CLUSTER ON people_pkey, REPLICA IDENTITY USING INDEX people_pkey;
ALTER INDEX one_name ALTER 1 SET STATISTICS 20;
CREATE STATISTICS lib.together ON name, state FROM people;
ALTER STATISTICS lib.together SET STATISTICS 30;
COMMENT ON STATISTICS lib.together IS 'correlated';
COMMENT ON INDEX one_name IS 'no twins';
COMMENT ON CONSTRAINT people_pkey ON people IS 'the key';
COMMENT ON SEQUENCE person_numbers IS 'numbers';

CREATE TABLE lib.visits (
  id bigint GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME lib.visit_numbers START 10 CACHE 3) PRIMARY KEY,
  person int REFERENCES people,
  mood feeling,
  moods lib.mood[],
  place spot,
  note text COLLATE lib.bytewise,
  seen bigint DEFAULT headcount(),
  during int4range,
  EXCLUDE USING gist (person WITH =, during WITH &&)
);
CREATE INDEX by_words ON lib.visits USING gin (to_tsvector('lib.search', note));
CREATE INDEX sad_ones ON lib.visits (id) WHERE mood::lib.mood = 'sad';
CREATE TABLE history (at span, was people);
CREATE TABLE pairs OF pair;
CREATE TABLE marks ();
CREATE UNLOGGED TABLE scratch (n int);
ALTER TABLE scratch REPLICA IDENTITY FULL;

CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN new.edits = new.edits + 1; RETURN new; END $$;
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN new; END $$;
CREATE TRIGGER bump BEFORE INSERT ON people FOR EACH ROW EXECUTE FUNCTION bump();
CREATE TRIGGER idle BEFORE UPDATE OF name ON people FOR EACH ROW WHEN (old.name <> new.name) EXECUTE FUNCTION bump();
ALTER TABLE people DISABLE TRIGGER idle;
CREATE CONSTRAINT TRIGGER checked AFTER INSERT ON lib.visits DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION nothing();
COMMENT ON TRIGGER bump ON people IS 'counts edits';
CREATE RULE keep AS ON DELETE TO scratch DO INSTEAD NOTHING;
ALTER TABLE scratch ENABLE ALWAYS RULE keep;
COMMENT ON RULE keep ON scratch IS 'never deleted';
ALTER TABLE lib.visits ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY known ON lib.visits USING (person IN (SELECT id FROM people));
CREATE POLICY recent ON lib.visits AS RESTRICTIVE FOR UPDATE USING (id > 0) WITH CHECK (plain(note) <> '');
COMMENT ON POLICY known ON lib.visits IS 'only ours';

CREATE TABLE sales (id serial, day date NOT NULL, person int REFERENCES people, amount int CHECK (amount > 0), PRIMARY KEY (id, day))
  PARTITION BY RANGE (day);
CREATE TABLE sales_old (amount int CONSTRAINT sales_amount_check CHECK (amount > 0), person int DEFAULT 1, day date NOT NULL, id int NOT NULL);
ALTER TABLE sales ATTACH PARTITION sales_old FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE lib.sales_2020 PARTITION OF sales FOR VALUES FROM ('2020-01-01') TO ('2021-01-01') PARTITION BY HASH (id);
CREATE TABLE sales_even PARTITION OF lib.sales_2020 FOR VALUES WITH (MODULUS 2, REMAINDER 0) WITH (fillfactor = 50);
CREATE TABLE sales_odd PARTITION OF lib.sales_2020 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE sales_rest PARTITION OF sales DEFAULT;
CREATE INDEX by_amount ON sales (amount);
ALTER INDEX sales_rest_amount_idx RENAME TO rest_by_amount;
CREATE UNIQUE INDEX old_ids ON sales_old (id);
ALTER TABLE sales_rest ADD CONSTRAINT small CHECK (amount < 100), ADD FOREIGN KEY (amount) REFERENCES people;
CREATE TRIGGER watch BEFORE INSERT ON sales FOR EACH ROW EXECUTE FUNCTION nothing();
ALTER TABLE sales_old DISABLE TRIGGER watch;
COMMENT ON TABLE sales_old IS 'before 2020';
CREATE TABLE refunds (sale int, day date, old_sale int REFERENCES sales_old (id), FOREIGN KEY (sale, day) REFERENCES sales);

CREATE TABLE cities (id serial PRIMARY KEY, name text CHECK (name <> ''), size int DEFAULT 1, CONSTRAINT modest CHECK (size < 9) NO INHERIT);
CREATE TABLE dated (since date);
CREATE TABLE capitals (name text NOT NULL, country text UNIQUE) INHERITS (cities, dated);
ALTER TABLE capitals ALTER size SET DEFAULT 10;

CREATE VIEW names WITH (security_barrier) AS SELECT id, plain(name) AS name, edits FROM people WHERE id > 0 WITH CHECK OPTION;
ALTER VIEW names ALTER edits SET DEFAULT 5;
CREATE TRIGGER instead INSTEAD OF DELETE ON names FOR EACH ROW EXECUTE FUNCTION nothing();
CREATE FUNCTION first_name() RETURNS names LANGUAGE sql AS 'SELECT * FROM public.names ORDER BY id LIMIT 1';
CREATE VIEW lib.summary AS SELECT (first_name()).name, joined(name), tally(*) FROM names;
CREATE VIEW last_number AS SELECT last_value FROM person_numbers;
CREATE VIEW old_sales AS SELECT id FROM sales_old;
CREATE VIEW circle AS SELECT 1 AS n;
CREATE FUNCTION in_circle(circle_row public.circle) RETURNS int LANGUAGE sql AS 'SELECT 2';
CREATE OR REPLACE VIEW circle AS SELECT in_circle(NULL) AS n;
CREATE VIEW endless AS SELECT 1 AS n;
CREATE OR REPLACE VIEW endless AS SELECT n FROM endless;
COMMENT ON VIEW names IS 'folded';
COMMENT ON COLUMN names.name IS 'lower case';

INSERT INTO people (name, email) VALUES ('Ann', 'ANN@example.com'), ('Bob', NULL);
INSERT INTO lib.visits (person, moods, place, note, during) VALUES (1, '{sad}', '(1.5,sad,here)', 'the words', '[1,2)');
INSERT INTO history SELECT '[1,2)', people FROM people;
INSERT INTO pairs VALUES (1, 2);
INSERT INTO marks DEFAULT VALUES;
INSERT INTO scratch VALUES (1);
INSERT INTO sales (day, person, amount) VALUES ('2019-01-01', 1, 1), ('2020-02-02', 1, 2), ('2020-03-03', 2, 3), ('2030-01-01', 2, 2);
INSERT INTO refunds VALUES (2, '2020-02-02', 1);
INSERT INTO cities (name) VALUES ('Ulm');
INSERT INTO capitals (name, country) VALUES ('Rome', 'it');

CREATE MATERIALIZED VIEW counted AS SELECT name, count(*) FROM names GROUP BY 1;
CREATE UNIQUE INDEX one_count ON counted (name);
CREATE MATERIALIZED VIEW pending AS SELECT * FROM counted WITH NO DATA;
COMMENT ON MATERIALIZED VIEW counted IS 'stored';
COMMENT ON INDEX one_count IS 'for concurrent refreshes';
