/** An agent with a skill for each way in which a task can look on the wire. */
import { agent, skill } from "waybill";
import * as z from "zod";

const echo = skill({
  name: "Écho",
  description: "Gives back the parts that it was sent, naïvely. 日本語 too.",
  output: z.object({ parts: z.array(z.unknown()) }),
  accepts: ["*/*"],
  run: (task) => ({ parts: task.messages[0]?.parts ?? [] }),
  checks: {},
});

const double = skill({
  description: "Doubles a whole number.",
  tags: ["arithmetic"],
  examples: ['{"n": 21}'],
  input: z.object({ n: z.int() }),
  output: z.number(),
  run: (task) => task.input.n * 2,
  checks: { "is even": ({ output }) => output % 2 === 0 },
  limits: { deadline: "1 hour" },
  version: 2,
});

const greet = skill({
  description: "Answers with a message instead of a task.",
  input: z.string(),
  output: z.string(),
  reply: "message",
  attempts: 1,
  run: (task) => `Hello, ${task.input}`,
  checks: { "is polite": ({ output }) => !output.includes("fool") },
});

const ask = skill({
  description: "Asks which form of address to use.",
  output: z.string(),
  async run(task) {
    const answer = z.object({ form: z.enum(["du", "Sie"]) });
    return (await task.ask("form", { text: "Du or Sie?", answer })).form;
  },
  checks: {},
});

const wait = skill({
  description: "Works until the server at a URL answers, reporting progress before and after.",
  input: z.object({ url: z.string(), reports: z.int().default(1), size: z.int().default(1) }),
  output: z.string(),
  async run(task) {
    const { url, reports, size } = task.input;
    task.progress("Waiting");
    await task.step("wait", async ({ signal }) => (await fetch(url, { signal })).status);
    for (let report = 0; report < reports; report++) {
      await task.step(`report ${report}`, () => scheduler.wait(0));
      task.progress(String(report).padEnd(size, "."));
    }
    return "done";
  },
  checks: {},
});

const sleep = skill({
  description: "Stays at work for a day.",
  run: (task) => task.sleep("day", "1 day"),
  checks: {},
});

const copy = skill({
  description: "Sends back each file that it is given.",
  accepts: ["application/pdf", "image/*"],
  async run(task, attempt) {
    for (const { filename, mediaType, bytes } of task.files) {
      attempt.attach({ filename, mediaType, bytes: await bytes() });
    }
  },
  checks: {},
});

const authorize = skill({
  description: "Needs a grant from the operator.",
  output: z.string(),
  async run(task) {
    await task.authorize("bank", { text: "Connect your bank first." });
    return "connected";
  },
  checks: {},
});

const approve = skill({
  description: "Has its result approved by a person.",
  output: z.string(),
  run: () => "approved",
  checks: {},
  approval: {},
});

const crash = skill({
  description: "Throws an error that holds a secret.",
  run() {
    throw new Error("password=hunter2");
  },
  checks: {},
});

const wholesale = skill({
  description: "Quotes prices that only some partners may see.",
  private: true,
  accepts: ["application/x-price-list"],
  output: z.string(),
  run: () => "half price",
  checks: {},
});

const app = agent({
  name: "Wire",
  description: "An agent for testing the protocol.",
  version: "1.2.3",
  provider: { organization: "Example", url: "https://example.com" },
  skills: { echo, double, greet, ask, wait, sleep, copy, authorize, approve, crash, wholesale },
  route({ message }) {
    const [first] = message.parts;
    return first && "text" in first && first.text.startsWith("/") ? first.text.slice(1) : "echo";
  },
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
