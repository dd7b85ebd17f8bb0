/** The Worker's merging and page tokens, over the shards' own queries in SQLite. */
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { listTasks } from "../../src/service/listing.ts";
import { pageOf } from "../../src/shard/rpc/lists.ts";
import { shardOfContext } from "../../src/store/ids.ts";
import { indexContextIfCrowded } from "../../src/store/shard/contexts.ts";
import { countMatching } from "../../src/store/shard/listing.ts";
import { SHARD_MIGRATIONS } from "../../src/store/shard/schema.ts";
import { damaged, near, SEEDED } from "../protocol/generated.ts";

const SHARDS = 3;
const ACTIVITIES = {
  TASK_STATE_SUBMITTED: "queued",
  TASK_STATE_WORKING: "running",
  TASK_STATE_INPUT_REQUIRED: "waiting",
  TASK_STATE_COMPLETED: "ended",
};

const shards = Array.from({ length: SHARDS }, (_, index) => {
  const database = new DatabaseSync(":memory:");
  for (const migration of SHARD_MIGRATIONS) database.exec(migration);
  const exec = (query, ...values) => {
    const rows = database.prepare(query).all(...values);
    return { toArray: () => rows };
  };
  return { database, storage: { sql: { exec } }, identity: { index }, at: (n) => ({ n }) };
});

/** Stores the tasks, and gives them in the order of a list. The context "crowded" gets an index. */
function store(tasks) {
  for (const { database } of shards) {
    database.exec("DELETE FROM tasks; DELETE FROM context_tasks; DELETE FROM context_counts");
  }
  const stored = tasks.map((task, index) => {
    const { state, updatedAt, contextId } = task;
    const shard = contextId ? shardOfContext(contextId, SHARDS) : task.shard;
    const n = index + 1;
    shards[shard].database
      .prepare(
        `INSERT INTO tasks (n, contextId, contextGiven, state, activity, updatedAt, id, skill,
           skillVersion, attempt, firstAttempt, interruptions, createdAt, deadline, statusSeq, waits, terms)
         VALUES (?, ?, ?, ?, ?, ?, '', '', 0, 0, 0, 0, 0, 0, 0, '', '')`,
      )
      .run(n, contextId ?? "", contextId ? 1 : 0, state, ACTIVITIES[state], updatedAt);
    return { ...task, shard, n };
  });
  for (const { storage } of shards) indexContextIfCrowded(storage, "crowded", 1);
  return stored.sort((a, b) => b.updatedAt - a.updatedAt || b.shard - a.shard || b.n - a.n);
}

/** One page, whose tasks are shown as their row numbers. A shard's reply has room for `room`. */
async function list(request, room = Infinity) {
  const shardAt = (index) => ({
    listTasks(_caller, query) {
      let shown = 0;
      const page = pageOf(shards[index], query, ({ n }) => (shown++ < room ? `${n}` : undefined));
      return JSON.stringify({ ...page, total: countMatching(shards[index].storage, query) });
    },
  });
  const service = { shard: async (_partner, index, call) => call(shardAt(index)) };
  return JSON.parse(await listTasks(service, { partnerId: "shop", shards: SHARDS }, request));
}

// Few distinct times, so that most tasks tie.
const time = fc.nat(3).map((ms) => Date.UTC(2027, 0) + ms);
const state = fc.constantFrom(...Object.keys(ACTIVITIES));
const contextId = fc.constantFrom(undefined, undefined, "small", "crowded");
const task = fc.record({ state, contextId, updatedAt: time, shard: fc.nat(SHARDS - 1) });
const tasks = fc.array(task, { maxLength: 16, size: "max" });
const oneToFour = fc.integer({ min: 1, max: 4 });

test("page tokens lead through each matching task once, in order", async () => {
  const filter = fc.record({ state, contextId, since: time }, { requiredKeys: [] });
  await fc.assert(
    fc.asyncProperty(tasks, filter, oneToFour, oneToFour, async (tasks, filter, pageSize, room) => {
      const { state: status, contextId, since } = filter;
      const wanted = store(tasks)
        .filter((task) => !status || task.state === status)
        .filter((task) => !contextId || task.contextId === contextId)
        .filter((task) => !since || task.updatedAt >= since)
        .map(({ n }) => n);
      const statusTimestampAfter = since && new Date(since).toISOString();
      const seen = [];
      let pageToken = "";
      do {
        const page = await list(
          { status, contextId, statusTimestampAfter, pageSize, pageToken },
          room,
        );
        expect(page.totalSize).toBe(wanted.length);
        expect(page.tasks.length).toBeLessThanOrEqual(pageSize);
        seen.push(...page.tasks);
        expect(seen).toEqual(wanted.slice(0, seen.length));
        pageToken = page.nextPageToken;
        expect(pageToken !== "").toBe(seen.length < wanted.length);
      } while (pageToken);
    }),
    { ...SEEDED, numRuns: 150 },
  );
});

test("any other page token is refused by name, or gives an end of the list", async () => {
  const all = store(await fc.sample(task, { seed: 18, numRuns: 12 })).map(({ n }) => n);
  const { nextPageToken } = await list({ pageSize: 5 });
  const token = fc.oneof(damaged(nextPageToken), near("t", "1-", "2", "9".repeat(400)));
  await fc.assert(
    fc.asyncProperty(token, async (pageToken) => {
      const { tasks, refusal } = await list({ pageToken }).catch((error) => error);
      if (!tasks) return void expect(refusal.violations).toMatchObject([{ field: "pageToken" }]);
      expect(pageToken).toMatch(/^(t\d+-\d+-\d+)?$/);
      expect(tasks).toEqual(all.slice(all.length - tasks.length));
    }),
    SEEDED,
  );
});
