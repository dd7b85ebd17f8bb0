/**
 * The agent that the official conformance kit (a2aproject/a2a-tck) expects. The kit says what it
 * wants in the prefix of a message's id, so `route` picks the skill from that.
 */
import { agent, skill } from "waybill";
import * as z from "zod";

// One of the kit's tests sends a made-up media type and expects it to be taken.
const common = { accepts: ["*/*"], checks: {} };

const says = (text: string) =>
  skill({ ...common, description: `Says "${text}".`, output: z.string(), run: () => text });

const file = { filename: "output.txt", mediaType: "text/plain" };

const attachesFile = skill({
  ...common,
  description: "Gives a file.",
  run(_task, attempt) {
    attempt.attach({ ...file, bytes: new TextEncoder().encode("Generated file content") });
  },
});

/** By the prefix that asks for each. Where two fit, the first is meant. */
const skills = {
  "tck-complete-task": says("Hello from TCK"),
  "tck-artifact-text": says("Generated text content"),
  "tck-artifact-file-url": skill({
    ...common,
    description: "Gives a file by its URL.",
    run: (_task, attempt) => attempt.attach({ ...file, url: "https://example.com/output.txt" }),
  }),
  "tck-artifact-file": attachesFile,
  "tck-artifact-data": skill({
    ...common,
    description: "Gives data.",
    output: z.object({ key: z.string(), count: z.int() }),
    run: () => ({ key: "value", count: 42 }),
  }),
  "tck-message-response": skill({
    ...common,
    description: "Answers with a message.",
    reply: "message",
    output: z.string(),
    run: () => "Direct message response",
  }),
  "tck-input-required": skill({
    ...common,
    description: "Keeps asking until an answer tells it to stop.",
    output: z.string(),
    async run(task) {
      for (let turn = 1; task.messages.at(-1)?.messageId.startsWith("tck-input-required"); turn++) {
        await task.ask(`turn ${turn}`, { text: "Anything else?" });
      }
      return "Hello from TCK";
    },
  }),
  "tck-reject-task": skill({
    ...common,
    description: "Rejects the task.",
    run: (task) => task.reject("rejected"),
  }),
  "tck-stream-001": says("Stream hello from TCK"),
  "tck-stream-003": says("Stream task lifecycle"),
  "tck-stream-ordering-001": says("Ordered output"),
  "tck-stream-artifact-text": says("Streamed text content"),
  "tck-stream-artifact-file": attachesFile,
  "tck-stream-artifact-chunked": says("chunk-1 chunk-2"),
  "test-resubscribe-message-id": skill({
    ...common,
    description: "Works for long enough to be subscribed to.",
    output: z.string(),
    async run(task) {
      await task.sleep("work", "4 seconds");
      return "Hello from TCK";
    },
  }),
};

const app = agent({
  name: "Conformance",
  description: "Behaves as the scenarios of the A2A conformance kit describe.",
  version: "1.0.0",
  skills,
  route: ({ message }) =>
    Object.keys(skills).find((prefix) => message.messageId.startsWith(prefix)) ??
    "tck-complete-task",
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
