/** The directory's stored format. Times are milliseconds since 1970. */
export const DIRECTORY_MIGRATIONS = [
  `
  -- Never deleted, so that an id is never reused. "due" is set until every shard has "revision".
  CREATE TABLE partners (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    issuer TEXT,
    partner TEXT NOT NULL,
    due INTEGER
  );
  CREATE INDEX partners_by_issuer ON partners (issuer) WHERE issuer IS NOT NULL;
  CREATE INDEX partners_due ON partners (due) WHERE due IS NOT NULL;

  -- A revoked key stays, with "expires_at" 0, so that revoking it again is no error.
  CREATE TABLE partner_keys (
    id TEXT PRIMARY KEY,
    partner_id TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    created_at INTEGER NOT NULL,
    expires_at INTEGER
  );
  CREATE INDEX partner_keys_by_partner ON partner_keys (partner_id);

  -- Never deleted, since records name them.
  CREATE TABLE operators (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    operator TEXT NOT NULL
  );

  -- The last notice taken from each shard.
  CREATE TABLE serials (
    partner_id TEXT NOT NULL,
    shard INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    PRIMARY KEY (partner_id, shard)
  ) WITHOUT ROWID;

  CREATE TABLE inbox (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    partner_id TEXT NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    entry TEXT NOT NULL,
    UNIQUE (partner_id, key)
  );

  -- An item is not offered before "free_at": its lease's end, or a moment after its last offer.
  CREATE TABLE board (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    partner_id TEXT NOT NULL,
    key TEXT NOT NULL,
    shard INTEGER NOT NULL,
    queue TEXT NOT NULL,
    listing TEXT NOT NULL,
    free_at INTEGER NOT NULL,
    UNIQUE (partner_id, key)
  );
  CREATE INDEX board_by_queue ON board (queue);

  CREATE TABLE operator_webhook (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    webhook TEXT NOT NULL
  );

  -- The operator webhook's outbox. For a dead letter, "due" is when it is thrown away.
  CREATE TABLE announcements (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL,
    state TEXT NOT NULL,
    since INTEGER NOT NULL,
    tries INTEGER NOT NULL,
    failure TEXT,
    due INTEGER NOT NULL
  );
  CREATE INDEX announcements_due ON announcements (due);

  -- "due" is when the peer's card is fetched again.
  CREATE TABLE peers (
    id TEXT PRIMARY KEY,
    peer TEXT NOT NULL,
    due INTEGER NOT NULL
  );
  CREATE INDEX peers_due ON peers (due);

  -- Tasks at peers that are still to be canceled.
  CREATE TABLE peer_cancellations (
    peer TEXT NOT NULL,
    task_id TEXT NOT NULL,
    since INTEGER NOT NULL,
    tries INTEGER NOT NULL,
    due INTEGER NOT NULL,
    PRIMARY KEY (peer, task_id)
  ) WITHOUT ROWID;
  CREATE INDEX peer_cancellations_due ON peer_cancellations (due);
  `,
];
