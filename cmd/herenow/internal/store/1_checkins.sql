-- An erased user keeps an empty row, so that the highest ID stays known.
CREATE TABLE users (
    id            {{if .Postgres}}BIGINT{{else}}INTEGER{{end}} PRIMARY KEY,
    name          TEXT NOT NULL,
    email         TEXT NOT NULL,
    date_of_birth TEXT NOT NULL,
    owner         TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    last_seen_at  BIGINT NOT NULL,
    erased        BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE TABLE places (
    id          {{if .Postgres}}BIGINT{{else}}INTEGER{{end}} PRIMARY KEY,
    name        TEXT NOT NULL,
    lat         DOUBLE PRECISION NOT NULL,
    lon         DOUBLE PRECISION NOT NULL,
    category    TEXT NOT NULL,
    description TEXT NOT NULL
);
CREATE INDEX places_by_point ON places (lat, lon, name);

-- The words of each place's name, by its ID, with case and accents folded.
{{if .Postgres}}
CREATE TABLE place_words (rowid BIGINT NOT NULL, words TSVECTOR NOT NULL);
CREATE INDEX place_words_by_word ON place_words USING GIN (words);
{{else}}
CREATE VIRTUAL TABLE place_words USING fts5(words, content='', detail=none, columnsize=0, prefix='2 3', tokenize='ascii');
{{end}}

-- One row for each user, who so is never in two places. It repeats the name and the point,
-- which never change, so that the index is rebuilt with no join. A check-out keeps its row
-- until it expires, for the other instances to read.
CREATE TABLE checkins (
    user_id       {{if .Postgres}}BIGINT{{else}}INTEGER{{end}} PRIMARY KEY,
    name          TEXT NOT NULL,
    place_id      BIGINT NOT NULL,  -- 0 after a check-out
    lat           DOUBLE PRECISION NOT NULL,
    lon           DOUBLE PRECISION NOT NULL,
    checked_in_at BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL,
    changed       BIGINT NOT NULL   -- the number of the transaction that wrote it
){{if .Postgres}} PARTITION BY HASH (user_id);
{{range $n := 16}}
CREATE TABLE checkins_{{$n}} PARTITION OF checkins FOR VALUES WITH (MODULUS 16, REMAINDER {{$n}});
{{end}}{{else}};{{end}}
CREATE INDEX checkins_by_change ON checkins (changed);
CREATE INDEX checkins_by_expiry ON checkins (expires_at);
