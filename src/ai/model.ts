/** A model whose every turn is a step. */
import { gateway, type LanguageModel, wrapLanguageModel } from "ai";
import { summarizeError } from "../lib/errors.ts";
import { isObject, type Json } from "../lib/json.ts";
import { NonRetryableError, outageOf, statusOf } from "../lib/outage.ts";
import type { Scope, Spend, StepContext, StepOptions } from "../skill/context.ts";
import type { ScopeInternals } from "../skill/internals.ts";
import {
  type Model,
  type Piece,
  recordReply,
  recordStream,
  replayReply,
  replayStream,
  type Usage,
} from "./turn.ts";

type Request = Parameters<Model["doGenerate"]>[0];

/** What one `durable` shares between its model and its tools. */
export interface Recording extends ScopeInternals {
  /** Where turns and a `fresh` tool's calls go. Other calls go to the task, for every attempt. */
  scope: Scope;
  prefix: string;
  /** By its id, the input of each tool call of the last turn, as the model wrote it. */
  written: Map<string, Json | undefined>;
}

const AT_ONCE =
  'Two calls use one durable at the same time. Give each its own, with { name: "..." }.';

export function recordedModel(
  given: LanguageModel,
  { scope, prefix, written, raise }: Recording,
  options: StepOptions,
): Model {
  const model =
    typeof given === "string"
      ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given)
      : given;
  let turns = 0;
  let isInTurn = false;

  async function turn<T>(
    request: Request,
    take: (request: Request, spend: (usage: Usage) => void) => Promise<T>,
  ): Promise<T> {
    const work = async ({ signal, spend }: StepContext): Promise<T> => {
      const abortSignal = AbortSignal.any([signal, request.abortSignal ?? signal]);
      try {
        return await take({ ...request, abortSignal }, (usage) => spend(tokensIn(usage)));
      } catch (error) {
        throw request.abortSignal?.aborted || isFinal(error) ? asNonRetryable(error) : error;
      }
    };
    // Turns are known by their order, which a replay would not keep between two conversations.
    if (isInTurn) return raise(new TypeError(AT_ONCE));
    isInTurn = true;
    try {
      return await scope.step(`${prefix}model ${++turns}`, work, options);
    } finally {
      isInTurn = false;
    }
  }

  function noteCalls<P extends Piece>(pieces: P[]): P[] {
    written.clear();
    for (const piece of pieces) {
      if (piece.type !== "tool-call") continue;
      // An id that a provider has used twice says nothing of either call.
      const isTaken = written.has(piece.toolCallId);
      written.set(piece.toolCallId, isTaken ? undefined : parsedOrText(piece.input));
    }
    return pieces;
  }

  return wrapLanguageModel({
    model,
    middleware: {
      async wrapGenerate({ model: inner, params }) {
        const recorded = await turn(params, async (request, spend) => {
          const reply = await inner.doGenerate(request);
          spend(reply.usage);
          return recordReply(reply);
        });
        noteCalls(recorded.content);
        return replayReply(recorded);
      },
      async wrapStream({ model: inner, params }) {
        const recording = turn(params, async (request, spend) =>
          recordStream((await inner.doStream(request)).stream, spend),
        );
        return { stream: await recording.then(noteCalls).then(replayStream, failedStream) };
      },
    },
  });
}

function parsedOrText(input: string): Json {
  try {
    return JSON.parse(input.trim() || "{}");
  } catch {
    return input;
  }
}

function tokensIn({ inputTokens, outputTokens }: Usage): Spend {
  return { tokens: (inputTokens.total ?? 0) + (outputTokens.total ?? 0) };
}

/** The provider says that the same request will fail again, as with a wrong key. */
function isFinal(error: unknown): boolean {
  return isObject(error) && error.isRetryable === false && !outageOf(error);
}

function asNonRetryable(error: unknown): Error {
  const { message } = summarizeError(error);
  const status = statusOf(error);
  return Object.assign(new NonRetryableError(message, { cause: error }), status && { status });
}

/**
 * `streamText` logs an error that a model throws, and gives the text so far as if it were whole.
 * A stream that breaks is the one failure that it passes on to whoever reads the result.
 */
function failedStream(error: unknown): ReadableStream<never> {
  return new ReadableStream({ pull: (controller) => controller.error(error) });
}
