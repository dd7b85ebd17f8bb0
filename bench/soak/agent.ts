/** The agent under the soak. Every step has an effect that the observer sees. */
import { agent, type StepContext, skill } from "waybill";
import { ATTEMPTS, type Effect, Job, Result } from "./job.ts";

const job = skill({
  description: "Does what its input says.",
  input: Job,
  output: Result,
  attempts: ATTEMPTS,
  async run(task, attempt) {
    const { ticket, observer, steps, asks, sleeps } = task.input;
    const report =
      (position: number) =>
      async ({ idempotencyKey, signal }: StepContext): Promise<string> => {
        const effect: Effect = { ticket, taskId: task.id, position, idempotencyKey };
        const body = JSON.stringify(effect);
        const response = await fetch(observer, { method: "POST", body, signal });
        if (!response.ok) throw new Error(`The observer answered ${response.status}.`);
        return response.text();
      };

    const tokens: string[] = [];
    for (let position = 0; position < steps; position++) {
      tokens.push(await task.step(`step ${position}`, report(position)));
    }
    const answer = asks ? await task.ask("word", { text: `Which word for ${ticket}?` }) : undefined;
    if (sleeps) await task.sleep("pause", "300 milliseconds");
    tokens.push(await attempt.step("draft", report(steps + attempt.number - 1)));
    return { ticket, attempt: attempt.number, tokens, answer };
  },
  checks: {
    // The detail quotes the draft, so that a leak of the one is seen like a leak of the other.
    "is good": ({ input, output }) =>
      output.attempt > input.badDrafts || `${output.tokens.at(-1)} is bad`,
  },
  approval: { when: ({ input }) => input.needsApproval },
});

const app = agent({
  name: "Soak",
  description: "Works while it is being killed.",
  version: "1.0.0",
  skills: { job },
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
