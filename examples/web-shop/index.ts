import { agent, skill } from "waybill";
import { keepsTerms, noNewLinks, sameHtml } from "waybill/checks";
import * as z from "zod";
import { draftPlan, type Job, readPlan, TRANSLATE } from "./plan.ts";

const Copy = z.object({ title: z.string().min(1), description: z.string().min(1) });

export const localize = skill({
  description: "Has a Dutch listing made ready for the German shop, by the shop's suppliers.",
  input: Copy.extend({
    codes: z.array(z.string().min(1)),
    terminology: z.record(z.string(), z.string()).optional(),
  }),
  output: Copy,
  async run(task) {
    let plan: Job[] = [TRANSLATE];
    if (task.env.MODEL_URL) {
      const peers = await task.peers();
      const draft = await task.step("plan", (step) => draftPlan(task.env, task.text, peers, step));
      plan = readPlan(draft, peers);
    }

    let { title, description, ...constraints } = task.input;
    for (const [index, { to, objective }] of plan.entries()) {
      task.progress(`Waiting for supplier ${index + 1} of ${plan.length}`);
      ({ title, description } = await task.delegate(`job ${index + 1}`, {
        to,
        brief: { objective, boundaries: "Keep the HTML, the links and the product codes." },
        input: { title, description, ...constraints },
        output: Copy,
        // A supplier's own checks are its word. These are the shop's.
        checks: { "same HTML": sameHtml(), "keeps product codes": keepsTerms({ terms: "codes" }) },
        // Only whoever sent the listing knows the shop's words, so this shop passes questions on.
        onQuestion: ({ number, text, data }) =>
          task.ask(`job ${index + 1}, question ${number}`, {
            text: `A supplier asks: ${text}`,
            data,
            answer: z.record(z.string(), z.string()),
          }),
      }));
    }
    return { title, description };
  },
  checks: { "no new links": noNewLinks() },
  // Every delegation is recorded for the whole task, so a second attempt would give the same result.
  attempts: 1,
  limits: { deadline: "1 day", delegations: 3 },
});

const app = agent({
  name: "Web shop",
  description: "The shop's own agent, which hands its listings to other companies' agents.",
  version: "1.0.0",
  skills: { localize },
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
