/** Compiled, never run. Each `@ts-expect-error` is a mistake that must not compile. */
import { httpBackend, skill } from "waybill";
import { addsUp, keepsTerms, noNewLinks, noSecrets, sameHtml, sameNumbers } from "waybill/checks";
import { runSkill } from "waybill/testing";
import * as z from "zod";

const Order = z.object({
  title: z.string(),
  codes: z.array(z.string()),
  copies: z.number().default(1),
});
const Invoice = z.object({
  title: z.string(),
  lines: z.array(z.object({ label: z.string(), amount: z.number(), paid: z.boolean() })),
  tax: z.number().optional(),
  total: z.number(),
});
const contract = { description: "Bills an order.", input: Order, output: Invoice };
const invoice = { title: "", lines: [], total: 0 };

// Results
skill({
  ...contract,
  // @ts-expect-error: the total is a number
  run: () => ({ ...invoice, total: "0" }),
  checks: {},
});
skill({
  ...contract,
  // @ts-expect-error: a step's type carries through, and this one has no lines
  run: (_, attempt) => attempt.step("bill", async () => ({ title: "", total: 0 })),
  checks: {},
});
// @ts-expect-error: checks are required
skill({ ...contract, run: () => invoice });

// The task
skill({
  ...contract,
  async run(task, attempt) {
    task.input.copies satisfies number;
    // @ts-expect-error: not in the input
    task.input.price;

    const schema = z.object({ form: z.enum(["du", "Sie"]) });
    const answer = await task.ask("form", { text: "Du or Sie?", answer: schema });
    answer.form satisfies "du" | "Sie";
    // @ts-expect-error: not in the answer
    answer.tone;
    // @ts-expect-error: without a schema, an answer is text
    (await attempt.ask("free", { text: "Why?" })).form;

    // @ts-expect-error: not a duration
    await task.sleep("pause", "5 min");
    // @ts-expect-error: attachments belong to an attempt
    task.attach;
    return invoice;
  },
  checks: {},
});

// Checks
skill({
  ...contract,
  run: httpBackend(() => ({ url: "https://agent.example", token: "token" })),
  checks: {
    own: ({ input, output }) => output.lines.length === input.codes.length,
    html: sameHtml({ fields: ["title", { input: "codes", output: "lines.label" }] }),
    numbers: sameNumbers({ fields: [{ input: ({ input }) => input.copies, output: "title" }] }),
    terms: keepsTerms({ terms: "codes" }),
    picked: keepsTerms({ terms: ({ input }) => input.codes }),
    sum: addsUp({ amounts: ["lines.amount", "tax"], total: "total" }),
    links: noNewLinks(),
    secrets: noSecrets({ also: ({ input }) => input.codes }),
  },
});
skill({
  ...contract,
  run: () => invoice,
  checks: {
    // @ts-expect-error: not in the result
    a: ({ output }) => output.codes.length > 0,
    // @ts-expect-error: a number is no verdict
    b: ({ output }) => output.total,
    // @ts-expect-error: only the input has this field
    c: sameHtml({ fields: ["codes"] }),
    // @ts-expect-error: misspelt
    d: sameNumbers({ fields: [{ input: "title", output: "lines.lable" }] }),
    // @ts-expect-error: not text
    e: keepsTerms({ terms: "copies" }),
    // @ts-expect-error: not in the input
    f: keepsTerms({ terms: ({ input }) => input.skus }),
    // @ts-expect-error: not an amount
    g: addsUp({ amounts: "lines.paid", total: "total" }),
  },
  samples: {
    // @ts-expect-error: a sample fits the schemas
    good: [{ input: { title: "" }, output: invoice }],
    bad: [],
  },
});

// Tests
const bill = skill({ ...contract, run: () => invoice, checks: {} });
const run = await runSkill(bill, {
  input: { title: "", codes: [] },
  review: ({ output }) => output.total < 100,
});
run.output?.total satisfies number | undefined;
// @ts-expect-error: not in the result
run.output?.codes;
// @ts-expect-error: the codes are missing
await runSkill(bill, { input: { title: "" } });
