-- Every time is in Unix milliseconds.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE revisions (
    subject  TEXT PRIMARY KEY,
    revision BIGINT NOT NULL
);

-- A revoked key keeps its row, so that revoking the last does not open the service to all.
CREATE TABLE api_keys (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    admin      BOOLEAN NOT NULL,
    rate_limit BIGINT,
    created_at BIGINT NOT NULL,
    revoked    BOOLEAN NOT NULL DEFAULT FALSE
);
