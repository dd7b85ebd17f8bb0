/** The agent under the soak. Every step has an effect that the observer sees. */
import { AsyncLocalStorage } from "node:async_hooks";
import { agent, batch, check, type StepContext, skill, unsure } from "waybill";
import { mcp } from "waybill/mcp";
import { rest } from "waybill/rest";
import * as z from "zod";
import {
  ATTEMPTS,
  attachmentOf,
  DIE,
  type Effect,
  Job,
  Result,
  RUNNER_KILLED,
  type SideEffect,
} from "./job.ts";

/** The runner that the calling pass is on, if it is on one. */
const runner = new AsyncLocalStorage<DurableObjectState>();

async function tell(
  observer: string,
  effect: Effect | SideEffect,
  signal: AbortSignal,
): Promise<string> {
  const body = JSON.stringify({ ...effect, sentAt: Date.now() });
  const response = await fetch(observer, { method: "POST", body, signal });
  const { ok, status, headers } = response;
  const text = await response.text();
  if (status === DIE) runner.getStore()?.abort(RUNNER_KILLED);
  if (ok) return text;
  throw Object.assign(new Error(`The observer answered ${status}.`), { status, headers });
}

// Its steps keep the names that they had in the first release, whose tasks it takes over.
const job = skill({
  description: "Does what its input says.",
  input: Job,
  output: Result,
  accepts: ["text/plain"],
  attempts: ATTEMPTS,
  async run(task, attempt) {
    const { ticket, observer, steps, asks, sleeps, races, awaitsCall } = task.input;
    const about = { ticket, taskId: task.id };
    const race = (racer: string): Promise<string> =>
      task.step(racer, ({ signal }) => tell(observer, { ...about, side: "race", racer }, signal));
    const winner = races ? await Promise.race([race("hare"), race("tortoise")]) : undefined;
    const report = (position: number, { idempotencyKey, signal }: StepContext): Promise<string> => {
      const isOnRunner = runner.getStore() !== undefined;
      return tell(observer, { ...about, position, idempotencyKey, winner, isOnRunner }, signal);
    };

    const tokens: string[] = [];
    for (let position = 0; position < steps; position++) {
      tokens.push(await task.step(`step ${position}`, (step) => report(position, step)));
    }
    const answer = asks ? await task.ask("word", { text: `Which word for ${ticket}?` }) : undefined;
    if (sleeps) await task.sleep("pause", "300 milliseconds");
    let called: string | undefined;
    if (awaitsCall) {
      const { url, wait } = await task.callback("call", { body: z.object({ token: z.string() }) });
      await task.step("book", ({ signal }) =>
        tell(observer, { ...about, side: "callback", url }, signal),
      );
      called = (await wait()).token;
    }

    const draft = await attempt.step("draft", async (step) => {
      const token = await report(steps + attempt.number - 1, step);
      for (const file of task.files) {
        const content = attachmentOf(token, await new Response(file.stream()).text());
        const stream = new Blob([content]).stream();
        await attempt.attach({ filename: "out.txt", mediaType: "text/plain", stream });
      }
      return token;
    });
    return { ticket, attempt: attempt.number, tokens: [...tokens, draft], answer, winner, called };
  },
  checks: {
    // The detail quotes the draft, so that a leak of the one is seen like a leak of the other.
    "is good": ({ input, output }) =>
      output.attempt > input.badDrafts || `${output.tokens.at(-1)} is bad`,
    "is sure": check(
      async ({ input, output: { ticket, attempt, tokens }, signal }) => {
        if (!input.doubts) return true;
        const draft = tokens.at(-1) ?? "";
        await tell(input.observer, { side: "judge", ticket, attempt, draft }, signal);
        return unsure(`${draft} may be bad`);
      },
      { once: true, mayBeUnsure: true },
    ),
  },
  approval: { when: ({ input }) => input.needsApproval },
});

const app = agent({
  name: "Soak",
  description: "Works while it is being killed.",
  version: "2.0.0",
  skills: { job, jobs: batch(job, { parallel: 2 }) },
  protocols: [mcp(), rest()],
  files: (env) => Reflect.get(env, "FILES"),
});

type Runner = new (
  state: DurableObjectState,
  env: unknown,
) => { run(...values: unknown[]): Promise<void> };

// The class's methods are not public, so its type names none.
export class WaybillRunner extends (app.objects.WaybillRunner as unknown as Runner) {
  readonly #state: DurableObjectState;

  constructor(state: DurableObjectState, env: unknown) {
    super(state, env);
    this.#state = state;
  }

  override run(...values: unknown[]): Promise<void> {
    return runner.run(this.#state, () => super.run(...values));
  }
}

export const { WaybillShard, WaybillDirectory } = app.objects;
export default app;
