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
  `
  -- Null once the operator is revoked, which frees the address.
  ALTER TABLE operators ADD COLUMN email TEXT;
  CREATE UNIQUE INDEX operators_by_email ON operators (email) WHERE email IS NOT NULL;

  -- A stopped peer is an item of no partner. "overdue" says that it was announced as such.
  INSERT INTO inbox (partner_id, key, kind, entry)
    SELECT '', id, 'peer', json_object(
      'kind', 'peer', 'taskId', '', 'skill', '', 'peerId', id, 'since', peer ->> 'checkedAt',
      'summary', 'The peer ' || id || ' is not called: no pinned key has signed its card.')
    FROM peers WHERE peer ->> 'offered' IS NOT NULL;
  ALTER TABLE inbox ADD COLUMN skill TEXT NOT NULL DEFAULT '';
  ALTER TABLE inbox ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE inbox ADD COLUMN overdue INTEGER NOT NULL DEFAULT 0;
  UPDATE inbox SET skill = entry ->> 'skill', since = entry ->> 'since';
  UPDATE inbox
    SET entry = json_set(entry, '$.seen', CAST(substr(key, instr(key, '/') + 1) AS INTEGER))
    WHERE kind IN ('approval', 'held', 'authorization', 'version');
  CREATE INDEX inbox_by_partner ON inbox (partner_id);
  CREATE INDEX inbox_by_kind ON inbox (kind);
  CREATE INDEX inbox_by_skill ON inbox (skill);
  CREATE INDEX inbox_by_age ON inbox (since) WHERE NOT overdue;

  -- How many items the inbox has of each sort, so that counting them reads none. The partner "*"
  -- stands for all.
  CREATE TABLE inbox_counts (
    partner_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    skill TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (partner_id, kind, skill)
  ) WITHOUT ROWID;
  INSERT INTO inbox_counts
    SELECT partner_id, kind, skill, count(*) FROM inbox GROUP BY partner_id, kind, skill
    UNION ALL SELECT '*', kind, skill, count(*) FROM inbox GROUP BY kind, skill;

  -- Never changed or deleted. "change" holds the entry's before and after.
  CREATE TABLE audit (
    position INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    operator TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    change TEXT NOT NULL
  );
  CREATE INDEX audit_by_subject ON audit (subject);
  CREATE INDEX audit_by_operator ON audit (operator);

  -- Operators' requests that carried an id. At "due", "sealed" is cleared; at the next, the row goes.
  CREATE TABLE requests (
    key TEXT PRIMARY KEY,
    sealed TEXT,
    due INTEGER NOT NULL
  );
  CREATE INDEX requests_due ON requests (due);

  -- Partners' requests that were refused, counted by the hour in which that was.
  CREATE TABLE refusals (
    hour INTEGER NOT NULL,
    partner_id TEXT NOT NULL,
    reason TEXT NOT NULL,
    count INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    PRIMARY KEY (hour, partner_id, reason)
  ) WITHOUT ROWID;

  -- What each shard last reported, for a partner that has several and a limit on its spend.
  CREATE TABLE shard_spend (
    partner_id TEXT NOT NULL,
    shard INTEGER NOT NULL,
    month TEXT NOT NULL,
    spend TEXT NOT NULL,
    PRIMARY KEY (partner_id, shard)
  ) WITHOUT ROWID;

  CREATE TABLE readers (format INTEGER PRIMARY KEY, oldestReader INTEGER NOT NULL);
  INSERT INTO readers VALUES (2, 2);

  -- Each shard's permits under a skill's "concurrency".
  CREATE TABLE permits (
    skill TEXT NOT NULL,
    shard TEXT NOT NULL,
    partnerId TEXT NOT NULL,
    instance INTEGER NOT NULL,
    granted INTEGER NOT NULL,
    returned INTEGER NOT NULL,
    wanted INTEGER NOT NULL,
    grantedAt INTEGER NOT NULL,
    seenAt INTEGER NOT NULL,
    PRIMARY KEY (skill, shard)
  ) WITHOUT ROWID;
  `,
];
