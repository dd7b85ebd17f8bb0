/** A ready `run` that leaves the work to an agent of your own, behind an HTTP endpoint. */
import type { JsonObject } from "../lib/json.ts";
import type { AttemptContext, Schema, StepOptions, TaskContext } from "../skill/context.ts";
import { type Backend, callBackend, checkBackend, type Question } from "./http-exchange.ts";

/**
 * Posts each attempt to your own agent, and puts its questions to the partner. What it returns
 * goes through the gate like any other result. `options` are those of each call's step.
 *
 * @example
 * run: httpBackend((env) => ({ url: env.BACKEND_URL, token: env.BACKEND_TOKEN }))
 */
export function httpBackend<Result>(
  locate: (env: Cloudflare.Env) => Backend,
  options: StepOptions = {},
): (task: TaskContext, attempt: AttemptContext) => Promise<Result> {
  return async (task, attempt) => {
    const backend = checkBackend(locate(task.env));
    const answers = new Map<string, unknown>();

    /** Questions are kept with the task, where later attempts find them and their answers. */
    const ask = async (round: string, fresh?: Question): Promise<boolean> => {
      const question = await task.step(`back end's question ${round}`, () => fresh);
      if (!question) return false;
      const { name, text, data, schema } = question;
      if (answers.has(name)) {
        throw new Error(`The back end asked "${name}" again. Each question needs its own name.`);
      }
      const prompt = { text, data, ...(schema && { answer: fromJsonSchema(schema) }) };
      answers.set(name, await task.ask(name, prompt));
      return true;
    };
    for (let earlier = 1; earlier < attempt.number; earlier++) {
      for (let turn = 1; await ask(`${earlier}.${turn}`); turn++);
    }

    for (let turn = 1; ; turn++) {
      const reply = await attempt.step(
        `back end ${turn}`,
        (step) => callBackend(backend, task, attempt, Object.fromEntries(answers), step),
        { retries: 5, ...options },
      );
      if ("fault" in reply) throw new Error(reply.fault);
      if (reply.rejection) task.reject(reply.rejection);
      // Nothing is known of its type here. The gate holds it to the skill's schema.
      if (!reply.question) return reply.result as Result;
      await ask(`${attempt.number}.${turn}`, reply.question);
    }
  };
}

function fromJsonSchema(schema: JsonObject): Schema {
  return {
    "~standard": {
      version: 1,
      vendor: "waybill",
      // An answer is held to the JSON Schema when it arrives, which leaves nothing to check here.
      validate: (value) => ({ value }),
      jsonSchema: { input: () => schema, output: () => schema },
    },
  };
}
