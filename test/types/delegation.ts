/** Compiled, never run. Each `@ts-expect-error` is a mistake that must not compile. */
import type { TaskContext } from "waybill";
import { handoff } from "waybill/client";
import * as z from "zod";

declare const task: TaskContext;
const job = { input: { words: 3 }, output: z.object({ title: z.string() }) };

const copy = await task.delegate("a", { ...job, to: "agency" });
copy.title satisfies string;
// @ts-expect-error: the schema has no such field
copy.description;

const { output, peer } = await task.delegate("b", { ...job, to: { tag: "de" }, details: true });
[output.title, peer] satisfies string[];

// @ts-expect-error: a peer's result needs a schema
await task.delegate("c", { to: "agency", input: "text" });

await task.delegate("d", {
  ...job,
  to: "agency",
  checks: {
    short: ({ input, output }) => output.title.length < input.words,
    // @ts-expect-error: the input has no such field
    wrong: ({ input }) => input.title === "",
  },
});

const result = await handoff({ ...job, url: "https://agency.example" });
result.output.title satisfies string;
// @ts-expect-error: without a schema, nothing is known of the output
(await handoff({ url: "https://agency.example", brief: "Go." })).output.title;
