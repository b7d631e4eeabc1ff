-- A row is never removed, so its key keeps a code from being given out again.
CREATE TABLE links (
    code       TEXT {{if .Postgres}}COLLATE "C"{{end}} PRIMARY KEY,
    id         BIGINT,           -- allot's; NULL for an alias or an imported code
    url        TEXT NOT NULL,
    url_hash   BIGINT NOT NULL,
    title      TEXT NOT NULL,
    redirect   INTEGER NOT NULL,
    owner      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,  -- 0 for never
    deleted_at BIGINT NOT NULL,  -- 0 for a live link
    revision   BIGINT            -- of its latest edit or its deletion
);
CREATE INDEX links_by_id ON links (id) WHERE id IS NOT NULL;
CREATE INDEX links_by_url ON links (url_hash, owner, created_at, code) WHERE deleted_at = 0;
CREATE INDEX links_by_age ON links (created_at, code) WHERE deleted_at = 0;
CREATE INDEX links_by_owner ON links (owner, created_at, code) WHERE deleted_at = 0;
CREATE INDEX links_by_revision ON links (revision) WHERE revision IS NOT NULL;

CREATE TABLE clicks (
    code     TEXT {{if .Postgres}}COLLATE "C"{{end}} NOT NULL,
    hour     BIGINT NOT NULL,    -- since 1970
    referrer TEXT NOT NULL,
    browser  TEXT NOT NULL,
    device   TEXT NOT NULL,      -- 'Bot' marks the visits that are no clicks
    country  TEXT NOT NULL,
    visits   BIGINT NOT NULL,
    PRIMARY KEY (code, hour, referrer, browser, device, country)
){{if not .Postgres}} WITHOUT ROWID{{end}};
