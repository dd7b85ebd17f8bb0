/** Plays the partner and the operators. */
import type { Duration } from "../lib/duration.ts";
import { encode, type Json, type JsonObject } from "../lib/json.ts";
import { describeFaults, validateJson } from "../lib/schema.ts";
import { digestParts } from "../protocol/parts.ts";
import { ownKey } from "../run/journal.ts";
import type { Approval, EarlierTask, Prompt } from "../skill/context.ts";
import { readAnswer } from "../skill/request.ts";
import type { Posting } from "../store/board.ts";
import type { OpenCallback } from "../store/callback.ts";
import type { Candidate, Question, Wait } from "../store/entries.ts";
import type { MemoryRecord } from "./memory-port.ts";
import type { ScriptedPeers } from "./peers.ts";
import { type Content, messageOf, type Surroundings, toJson } from "./request.ts";

type Decision = boolean | Approval;

/** Replies by name, or a function that makes them. `undefined` leaves the task waiting. */
type Replies<Asked, Reply> =
  | Record<string, Reply | undefined>
  | ((asked: Asked & { name: string }) => Reply | undefined | Promise<Reply | undefined>);

/** The request, and what everyone else does when the skill turns to them. */
export interface Script<Input = unknown, Output = unknown> extends Content<Input>, Surroundings {
  /** The partner's answers to `ask`. A question with `within` that gets none runs out of time. */
  answers?: Replies<Question, Json>;
  /** The operators' decisions on `requestApproval`. */
  approvals?: Replies<Prompt, Decision>;
  /** The names that `task.authorize` is granted. */
  authorizations?: readonly string[];
  /** The operators' decision on a result, for a skill with `approval`. */
  review?: Decision | ((candidate: { output: Output; attempt: number }) => Decision | undefined);
  /** The workers' results for `post`. */
  board?: Replies<{ queue: string; input: Json }, Json>;
  /** What is posted to each `callback`. */
  callbacks?: Replies<{ url: string }, Json>;
  /** By a step's name, how long its service is down from the first try. It answers 503 meanwhile. */
  outages?: Record<string, Duration>;
  /** Stand-ins for the agents that the skill delegates to, by id. */
  peers?: ScriptedPeers;
  /** The caller's acceptance condition. */
  accept?: JsonObject;
  /** For a batch: its condition on each item. The rest of the script holds for each item too. */
  acceptEach?: JsonObject;
  /** What `task.earlier()` returns. */
  earlier?: EarlierTask[];
  /** `false` lets `run` go on after a step. By default it starts again there, as after a crash. */
  replay?: boolean;
}

const OPERATOR = "test";

/** Records the script's reply to a wait, and says whether it had one. */
export async function playScript<Output>(
  wait: Wait,
  script: Script<unknown, Output>,
  record: MemoryRecord,
  attempt: number,
): Promise<boolean> {
  switch (wait.kind) {
    case "question":
      return answer(wait, script.answers, record);
    case "authorization": {
      const { key, name } = wait;
      if (!script.authorizations?.includes(name)) return false;
      record.append(key, { kind: "authorized", name, operator: OPERATOR });
      return true;
    }
    case "approval": {
      const { key, name, seq, digest, approvers } = wait;
      const decision =
        name === undefined
          ? review(script, record, attempt)
          : await replyTo({ ...record.stored<Prompt>(seq), name }, script.approvals);
      if (decision === undefined) return false;
      const verdict = typeof decision === "boolean" ? { approved: decision } : decision;
      const approvals = verdict.approved ? approvers : 0;
      record.append(key, { ...verdict, kind: "decision", digest, approvals });
      return true;
    }
    case "board":
      return submit(wait, script.board, record);
    case "callback":
      return callBack(wait, script.callbacks, record);
    default:
      return false;
  }
}

function replyTo<Asked, Reply>(
  asked: Asked & { name: string },
  replies: Replies<Asked, Reply> = {},
): Reply | undefined | Promise<Reply | undefined> {
  if (typeof replies === "function") return replies(asked);
  return Object.hasOwn(replies, asked.name) ? replies[asked.name] : undefined;
}

function review<Output>(
  { review: decide }: Script<unknown, Output>,
  record: MemoryRecord,
  attempt: number,
): Decision | undefined {
  if (typeof decide !== "function") return decide;
  const judged = record.entries.findLast(({ key }) => key === ownKey(attempt, "candidate"));
  // It has passed the skill's output schema.
  return (
    judged && decide({ output: record.stored<Candidate>(judged.seq).output as Output, attempt })
  );
}

async function answer(
  { key, seq, name }: Extract<Wait, { kind: "question" }>,
  answers: Script["answers"],
  record: MemoryRecord,
): Promise<boolean> {
  const asked = record.entries.find((found) => found.seq === seq)?.entry;
  if (asked?.kind === "question" && asked.refused) throw refusal(name, asked.refused);

  const question = record.stored<Question>(seq);
  const given = await replyTo({ ...question, name }, answers);
  if (given === undefined) return false;
  const message = messageOf({ input: given }, "answer");
  const { content } = readAnswer(message, question.schema);
  const faults = question.schema ? validateJson(question.schema, content, "answer") : [];
  if (faults.length > 0) throw refusal(name, describeFaults(faults));

  const sender = {
    messageKey: message.messageId,
    digest: digestParts(message.parts),
    via: "test",
    credentialId: "test",
    protocol: "1.0",
  } as const;
  record.append(key, { kind: "answer", name, ...sender }, encode(message));
  return true;
}

async function submit(
  { key, seq, name, queue }: Extract<Wait, { kind: "board" }>,
  board: Script["board"],
  record: MemoryRecord,
): Promise<boolean> {
  const last = record.entries.findLast((found) => found.key === key)?.entry;
  if (last?.kind === "lapsed") throw refusal(name, last.reason);

  const { input, outputSchema } = record.stored<Posting>(seq);
  const given = await replyTo({ name, queue, input }, board);
  if (given === undefined) return false;
  const output = toJson(given, "output");
  const faults = validateJson(outputSchema, output, "output");
  if (faults.length > 0) throw refusal(name, describeFaults(faults));
  record.append(key, { kind: "submitted", name, worker: OPERATOR, lease: key }, encode(output));
  return true;
}

async function callBack(
  { key, seq, name }: Extract<Wait, { kind: "callback" }>,
  callbacks: Script["callbacks"],
  record: MemoryRecord,
): Promise<boolean> {
  if (record.entries.some((found) => found.key === key && found.entry.kind === "called")) {
    throw refusal(name, "It does not pass the callback's schema.");
  }
  const { url, schema } = record.stored<OpenCallback>(seq);
  const given = await replyTo({ name, url }, callbacks);
  if (given === undefined) return false;
  const body = toJson(given, "body");
  const faults = schema ? validateJson(schema, body, "body") : [];
  if (faults.length > 0) throw refusal(name, describeFaults(faults));
  record.append(key, { kind: "called", name, digest: key }, encode(body));
  return true;
}

function refusal(name: string, why: string): Error {
  return new Error(`The script's reply to "${name}" would be refused. ${why}`);
}
