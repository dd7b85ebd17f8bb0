/** An agent that calls out. Two copies of it make a chain, each as the other's peer. */
import { agent, skill } from "waybill";
import { ClientError, handoff } from "waybill/client";
import * as z from "zod";

/** Does to the letter what its input says, in this order. */
const work = skill({
  description: "Does some work.",
  tags: ["labour"],
  input: z.object({
    ask: z.boolean().optional(),
    authorize: z.boolean().optional(),
    /** A URL to call in a step. A test holds the task there by not answering. */
    call: z.string().optional(),
    reject: z.string().optional(),
    result: z.json().default("done"),
  }),
  output: z.object({ result: z.json(), form: z.string().optional() }),
  async run(task, attempt) {
    const { ask, authorize, call, reject, result } = task.input;
    const form = ask
      ? await task.ask("form", { text: "Du or Sie?", answer: z.enum(["du", "Sie"]) })
      : undefined;
    if (authorize) await task.authorize("bank", { text: "Sign in at the bank." });
    if (call) await task.step("call", async ({ signal }) => (await fetch(call, { signal })).status);
    if (reject) task.reject(reject);
    attempt.attach({
      filename: "note.txt",
      mediaType: "text/plain",
      bytes: new TextEncoder().encode("größe"),
    });
    return { result, form };
  },
  checks: {},
});

const greet = skill({
  description: "Answers with a direct message.",
  input: z.string(),
  output: z.string(),
  reply: "message",
  run: (task) => `Hello, ${task.input}`,
  checks: {},
});

const forward = skill({
  description: "Delegates, and reports how that went.",
  input: z.object({
    to: z.union([z.string(), z.object({ tag: z.string() })]),
    skill: z.string().optional(),
    input: z.json().default({}),
    within: z.templateLiteral([z.number(), " milliseconds"]).optional(),
    /** What to answer, by question. `"relay"` asks our own partner. */
    answers: z.array(z.string()).optional(),
    awaitAuthorization: z.boolean().optional(),
    uncaught: z.boolean().optional(),
  }),
  output: z.looseObject({}),
  async run(task) {
    const { answers, awaitAuthorization, uncaught, ...options } = task.input;
    try {
      const { output, peer, receipt, attachments } = await task.delegate("job", {
        ...options,
        details: true,
        output: z.union([
          z.literal("Hello, you"),
          z.object({ result: z.string(), form: z.string().optional() }),
        ]),
        checks: {
          "is not wrong": ({ output }) =>
            !JSON.stringify(output).includes("wrong") || "It says so.",
        },
        onQuestion:
          answers &&
          (({ number, text }) =>
            answers[number - 1] === "relay"
              ? task.ask(`peer ${number}`, { text })
              : answers[number - 1]),
        onAuthorization: awaitAuthorization ? () => {} : undefined,
      });
      const files = await Promise.all(
        attachments.map(async (file) => new TextDecoder().decode(await file.bytes())),
      );
      return { output, peer, files, remoteTaskId: receipt?.sub ?? null };
    } catch (error) {
      if (uncaught || !(error instanceof ClientError)) throw error;
      return { error: error.code, message: error.message };
    }
  },
  checks: {},
});

const circle = skill({
  description: "Hands the task to the next agent, for ever.",
  output: z.object({ hops: z.number() }),
  async run(task) {
    try {
      const output = z.object({ hops: z.number() });
      const { hops } = await task.delegate("on", {
        to: "next",
        skill: "circle",
        input: "Go.",
        output,
      });
      return { hops: hops + 1 };
    } catch (error) {
      if (error instanceof ClientError && error.code === "too-many-hops") return { hops: 0 };
      throw error;
    }
  },
  checks: {},
});

const call = skill({
  description: "Uses the client inside the Worker.",
  input: z.object({ url: z.string(), token: z.string() }),
  output: z.string(),
  run: (task) =>
    task.step("handoff", async ({ signal }) => {
      const greeting = { skill: "greet", input: "Worker", output: z.string(), signal };
      return (await handoff({ ...task.input, ...greeting })).output;
    }),
  checks: {},
});

const catalogue = skill({
  description: "Lists the peers with a tag.",
  input: z.string(),
  output: z.array(z.unknown()),
  run: (task) => task.peers({ tag: task.input }),
  checks: {},
});

const app = agent({
  name: "Outbound",
  description: "Works, and hands work on.",
  version: "1.0.0",
  skills: { work, greet, forward, circle, call, catalogue },
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
