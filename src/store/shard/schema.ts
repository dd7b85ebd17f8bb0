/**
 * A shard's stored format. Rows written are billed, index entries included, so a plain task is
 * laid out to cost seven: its row and place in `tasks_by_update` twice each, its message's key,
 * and two entries in the record. Every other index is partial and leaves such a task out.
 */
export const SHARD_MIGRATIONS = [
  `
  CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

  CREATE TABLE tasks (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    contextId TEXT NOT NULL,
    contextGiven INTEGER NOT NULL,
    skill TEXT NOT NULL,
    skillVersion INTEGER NOT NULL,
    state TEXT NOT NULL,
    activity TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    firstAttempt INTEGER NOT NULL,
    interruptions INTEGER NOT NULL,
    createdAt INTEGER NOT NULL,
    updatedAt INTEGER NOT NULL,
    deadline INTEGER NOT NULL,
    due INTEGER,
    statusSeq INTEGER NOT NULL,
    waits TEXT NOT NULL,
    ending TEXT,
    terms TEXT NOT NULL
  );
  CREATE INDEX tasks_by_update ON tasks (activity, state, updatedAt);
  CREATE INDEX tasks_by_due ON tasks (due) WHERE due IS NOT NULL;
  CREATE INDEX tasks_by_context ON tasks (contextId) WHERE contextGiven;

  CREATE TABLE messages (
    key TEXT PRIMARY KEY,
    task INTEGER NOT NULL,
    isFirst INTEGER NOT NULL,
    parts TEXT NOT NULL,
    conditions TEXT
  ) WITHOUT ROWID;

  CREATE TABLE record (
    place INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    key TEXT,
    entry TEXT NOT NULL,
    status TEXT,
    message TEXT,
    artifact TEXT,
    value TEXT
  );
  CREATE TABLE chunks (
    place INTEGER NOT NULL,
    field TEXT NOT NULL,
    position INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (place, field, position)
  );

  CREATE TABLE webhooks (
    task INTEGER NOT NULL,
    id TEXT NOT NULL,
    url TEXT NOT NULL,
    protocol TEXT NOT NULL,
    scheme TEXT,
    sealed TEXT,
    gone INTEGER NOT NULL,
    PRIMARY KEY (task, id)
  ) WITHOUT ROWID;

  CREATE TABLE deliveries (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    task INTEGER NOT NULL,
    webhook TEXT NOT NULL,
    host TEXT NOT NULL,
    event INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    tries INTEGER NOT NULL,
    queuedAt INTEGER NOT NULL,
    due INTEGER,
    lastError TEXT
  );
  CREATE INDEX deliveries_by_lane ON deliveries (task, webhook);
  CREATE INDEX deliveries_by_due ON deliveries (host, due) WHERE due IS NOT NULL;

  CREATE TABLE notices (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL,
    body TEXT NOT NULL
  );
  `,
];
