/** Tools whose every call is recorded, under a name that is made from its input. */
import { createHash } from "node:crypto";
import type { Tool, ToolExecutionOptions, ToolSet } from "ai";
import { canonical } from "../lib/digest.ts";
import { clip, summarizeError } from "../lib/errors.ts";
import { isObject, type Json } from "../lib/json.ts";
import { NonRetryableError, outageOf } from "../lib/outage.ts";
import type { Scope, StepContext } from "../skill/context.ts";
import type { Marks } from "./marks.ts";
import type { Recording } from "./model.ts";
import { asRecorded, fromJson, toJson } from "./values.ts";

type Options = ToolExecutionOptions<unknown>;
type Execute = (input: unknown, options: Options) => unknown;

/** One call of a tool, and where it is recorded. */
interface Call {
  scope: Scope;
  name: string;
  input: unknown;
  options: Options;
}

const STEP = Symbol.for("waybill.step");

/**
 * The step that a tool's `execute` runs in, for its `idempotencyKey` and `spend`.
 *
 * @example
 * execute: (input, options) => carrier.book(input, { key: stepOf(options).idempotencyKey })
 */
export function stepOf(options: { toolCallId: string }): StepContext {
  const step: StepContext | undefined = Reflect.get(Object(options), STEP);
  if (step) return step;
  throw new TypeError("stepOf: expected the second argument of a tool that durable was given.");
}

export function recordedTools(tools: ToolSet, recording: Recording): ToolSet {
  return Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [name, recordedTool(name, tool, recording)]),
  );
}

function recordedTool(toolName: string, tool: Tool & Marks, recording: Recording): Tool {
  const { execute, needsApproval: _, ...described } = tool;
  // The provider runs it within a turn, or its call ends the loop.
  if (!execute) return tool;
  const { task, prefix, raise, written } = recording;
  const scope = tool.fresh ? recording.scope : task;
  const counts = new Map<string, number>();

  const recorded: Execute = async (input, options) => {
    // What the schema made of it may differ on a replay, through a default or a transform.
    const data = toJson(written.get(options.toolCallId) ?? input);
    const digest = createHash("sha256").update(canonical(data)).digest("hex").slice(0, 24);
    // A model that repeats a call within one attempt means it: it polls, or wants two.
    const count = (counts.get(digest) ?? 0) + 1;
    counts.set(digest, count);
    const name = `${prefix}${clip(toolName, 100)} ${digest}${count > 1 ? ` #${count}` : ""}`;

    try {
      const call = await requireApproval({ scope, name, input, options }, toolName, tool);
      if (tool.question) return await ask(call, tool.question);
      return fromJson(await inStep(call, name, (...values) => execute.apply(tool, values)));
    } catch (error) {
      // The SDK would show the model an outage as the tool's answer.
      const { name: kind, message } = summarizeError(error);
      if (kind !== "NonRetryableError") return raise(error);
      throw new Error(message);
    }
  };
  return { ...described, execute: recorded };
}

/** Only an outage is tried again. Any other error is for the model to deal with, as in the SDK. */
function inStep({ scope, input, options }: Call, name: string, work: Execute): Promise<unknown> {
  return scope.step(name, async (step) => {
    const abortSignal = AbortSignal.any([step.signal, options.abortSignal ?? step.signal]);
    const within = { ...options, abortSignal, [STEP]: step };
    let result: unknown;
    try {
      result = await finalResult(work(input, within));
    } catch (error) {
      if (outageOf(error)) throw error;
      throw new NonRetryableError(summarizeError(error).message, { cause: error });
    }
    try {
      return toJson(result);
    } catch {
      // The tool has had its effect, so the model must not hear that it failed. Given what cannot
      // be recorded, the step ends the task and says why.
      return result;
    }
  });
}

/** A tool may yield results as it goes, and the last one counts. */
async function finalResult(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  // It has just been seen to be one.
  for await (last of result as AsyncIterable<unknown>);
  return last;
}

/** The call as it may be made. It throws if that needs an approval, and gets none. */
async function requireApproval(call: Call, toolName: string, tool: Tool & Marks): Promise<Call> {
  const { needsApproval: rule, approvalWithin: within } = tool;
  if (!rule) return call;
  // Recorded, so that neither the rule nor the schema can change its mind on a replay.
  const request = await inStep(call, `${call.name} rule`, async (input, options) =>
    rule === true || (await rule(input, options)) ? { data: input } : undefined,
  );
  if (!isObject(request)) return call;
  // `inStep` has made JSON of it.
  const data = request.data as Json;
  const text = `Call the tool "${toolName}".`;
  const decision = await call.scope.requestApproval(`${call.name} approval`, {
    text,
    data,
    within,
  });
  if (decision.approved) return { ...call, input: asRecorded(call.input, data) };
  throw new NonRetryableError(
    decision.expired
      ? "Nobody approved this call in time, so it was not made."
      : `An operator refused this call. ${decision.note ?? ""}`.trim(),
  );
}

async function ask(
  { scope, name, input }: Call,
  { description: _, text, ...terms }: NonNullable<Marks["question"]>,
): Promise<unknown> {
  const words = text ?? String(Reflect.get(Object(input), "question")).toWellFormed();
  const answer: unknown = await scope.ask(name, { ...terms, text: words });
  if (answer === undefined) throw new NonRetryableError("The partner did not answer in time.");
  return answer;
}
