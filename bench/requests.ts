/** The requests that are timed. Each checks its own reply, and a wrong one ends the benchmark. */
import { randomUUID } from "node:crypto";
import type { Json } from "../src/lib/json.ts";
import type { Task } from "../src/protocol/types.ts";
import { type Draft, resultOf, sendRequest } from "../test/support/client.ts";

export interface Exchange {
  body: string;
  /** Throws unless the reply is right. */
  verify(reply: Buffer): void;
}

/** A task that a server holds, and the reference of the note in it. */
export interface Stored {
  id: string;
  reference: string;
}

/** With its reference, a note is 1,024 bytes of JSON. */
const TEXT = "Twaalf kisten, droog en koel te bewaren. ".repeat(30).slice(0, 962);

function newNote(): { reference: string; text: string } {
  return { reference: randomUUID(), text: TEXT };
}

function exchange<Result>(
  method: string,
  params: unknown,
  isRight: (result: Result) => boolean,
): Exchange {
  return {
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    verify(reply) {
      const text = reply.toString();
      const { result } = JSON.parse(text);
      if (result && isRight(result)) return;
      throw new Error(`${method} got a wrong reply: ${text.slice(0, 600)}`);
    },
  };
}

export function send(draft: Draft, isRight: (task: Task) => boolean): Exchange {
  return exchange<{ task: Task }>("SendMessage", sendRequest(draft), ({ task }) => isRight(task));
}

/** The result of a completed task, and nothing for any other. */
export function completedWith(task: Task): Json | undefined {
  return task.status.state === "TASK_STATE_COMPLETED" ? resultOf(task) : undefined;
}

function echoes(task: Task, reference: string): boolean {
  const note = Object(completedWith(task));
  return note.reference === reference && note.text === TEXT;
}

/** A blocking send of 1 KB. Its task is added to `stored`. */
export function sendNote(stored?: Stored[]): Exchange {
  const data = newNote();
  return send({ skill: "echo", data }, (task) => {
    stored?.push({ id: task.id, reference: data.reference });
    return echoes(task, data.reference);
  });
}

/** The same, with a webhook. */
export function sendNotifying(url: string): Exchange {
  const data = newNote();
  const configuration = { taskPushNotificationConfig: { url } };
  return send({ skill: "echo", data, configuration }, (task) => echoes(task, data.reference));
}

export function sendSteps(count: number): Exchange {
  return send({ skill: "steps", data: count }, (task) => completedWith(task) === count);
}

export function getAny(stored: Stored[]): Exchange {
  const wanted = stored[Math.floor(Math.random() * stored.length)];
  if (!wanted) throw new Error("There is no task to get.");
  return exchange<Task>("GetTask", { id: wanted.id }, (task) => echoes(task, wanted.reference));
}

export function listFirstPage(): Exchange {
  return exchange<{ tasks: Task[] }>(
    "ListTasks",
    {},
    ({ tasks }) =>
      tasks.length === 50 && tasks.every(({ status }) => status.state === "TASK_STATE_COMPLETED"),
  );
}
