import { MiB } from "../lib/bytes.ts";
import { DAY, DURATION_HINT, parseDuration, SECOND } from "../lib/duration.ts";
import { isObject } from "../lib/json.ts";
import { IS_WORKER, isLoopback } from "../net/address.ts";
import { guardedFetch } from "../net/fetch.ts";
import type { Receipt } from "../protocol/receipt.ts";
import { isTerminal, type Message, type Part, type Task } from "../protocol/types.ts";
import type { TaskFile } from "../skill/context.ts";
import { filesOf, MAX_WHOLE_BYTES } from "../skill/files.ts";
import { runChecks } from "./checks.ts";
import { connect, isTask, type Reply } from "./connection.ts";
import { converse } from "./converse.ts";
import { headersFor } from "./credentials.ts";
import { discover, type RemoteAgent } from "./discover.ts";
import { ClientError, hasCode } from "./errors.ts";
import { downloadFrom, type FileAccess, uploadFiles } from "./files.ts";
import type { Following } from "./follow.ts";
import { globalFetch, within } from "./http.ts";
import { answersByNumber, briefText, firstMessage, statusText, withFiles } from "./message.ts";
import type { HandoffOptions, HandoffResult } from "./options.ts";
import { receiptOf } from "./receipt.ts";
import { assertCompleted, downloadWith, readOutput } from "./result.ts";
import { retrying, unlessAborted } from "./waiting.ts";

const CANCEL_TIMEOUT = 5 * SECOND;

/** The most that a file's `bytes()` gives. */
const MAX_WHOLE_FILE = IS_WORKER ? MAX_WHOLE_BYTES : 2048 * MiB;

/**
 * Hands work to any A2A 1.0 or 0.3 agent, and returns its result once the card's signature, the
 * receipt, your schema and your checks all hold. Anything less is a `ClientError`.
 *
 * @example
 * const { output, receipt } = await handoff({
 *   url: "https://agent.example.com",
 *   token: process.env.AGENT_KEY,
 *   brief: { objective: "Translate this listing into German." },
 *   input: { title: "Fiets" },
 *   output: z.object({ title: z.string() }),
 *   checks: { translated: ({ input, output }) => output.title !== input.title },
 *   onQuestion: () => "Sie",
 * });
 */
export async function handoff<Input = undefined, Output = unknown>(
  options: HandoffOptions<Input, Output>,
): Promise<HandoffResult<Output>> {
  const patience = parseDuration(options.retryFor ?? "1 minute");
  if (patience === undefined) throw new TypeError(`retryFor: ${DURATION_HINT}.`);
  const mistake = mistakeIn(options);
  if (mistake) throw new TypeError(`${mistake}.`);
  const opening = firstMessage(options, {
    messageId: options.messageId ?? crypto.randomUUID(),
    contextId: options.contextId,
    deadline: options.deadline?.getTime(),
  });
  const { signal, release } = signalFor(options);
  let task: Task | undefined;
  let following: Following | undefined;
  try {
    const agent = await discover(options.url, { ...options, signal });
    const access: FileAccess = {
      files: agent.files,
      fetch: options.fetch ?? globalFetch,
      headers: () => headersFor(options),
      signal,
      retrying: (call) => retrying({ patience, signal }, call),
      onTransfer: options.onTransfer,
    };
    const message = withFiles(opening, await uploadFiles(options.files ?? [], access));
    following = {
      connection: connect(agent, access.fetch, access.headers),
      patience,
      signal,
      onTask(seen) {
        const before = task;
        task = seen;
        reportProgress(options, seen, before);
      },
    };
    const { reply, answers } = await converse(following, message, options);
    return await verifiedResult(reply, agent, { message, answers, access, patience }, options);
  } catch (error) {
    if (error instanceof ClientError) error.task ??= task;
    if (signal.aborted && following && task && !isTerminal(task.status.state)) {
      const { connection } = following;
      const { id } = task;
      // The caller hears why it stopped, not whether the agent could be told.
      await within(CANCEL_TIMEOUT, undefined, (signal) => connection.cancel(id, signal)).catch(
        () => {},
      );
    }
    throw error;
  } finally {
    release();
  }
}

/** Looked for first, so that no agent does work whose result could not be judged. */
function mistakeIn({
  output,
  checks = {},
  deadline,
}: Partial<Record<"output" | "checks" | "deadline", unknown>>): string | undefined {
  if (output !== undefined && !("~standard" in Object(output))) {
    return "output: expected a Standard Schema, such as zod's. A JSON Schema goes in accept";
  }
  if (!isObject(checks) || Object.values(checks).some((check) => typeof check !== "function")) {
    return "checks: expected functions by name";
  }
  const isTime = deadline instanceof Date && !Number.isNaN(deadline.getTime());
  return deadline === undefined || isTime ? undefined : "deadline: expected a valid Date";
}

async function verifiedResult<Input, Output>(
  reply: Reply,
  agent: RemoteAgent,
  sent: { message: Message; answers: Message[]; access: FileAccess; patience: number },
  options: HandoffOptions<Input, Output>,
): Promise<HandoffResult<Output>> {
  const { message, access, patience } = sent;
  const { signal } = access;
  if (isTask(reply)) assertCompleted(reply);
  const verify = (signer: RemoteAgent): Promise<Receipt | undefined> =>
    receiptOf(reply, signer, {
      audience: options.partnerId,
      input: message.parts,
      // A handoff that was picked up again cannot know what was answered before.
      answers: options.messageId === undefined ? sent.answers.map(({ parts }) => parts) : undefined,
      accept: options.accept,
    });
  const receipt = await verify(agent).catch(async (error) => {
    if (!hasCode(error, "receipt-invalid")) throw error;
    // The agent may have changed to a new key while it worked.
    const { jwks } = await discover(options.url, { ...options, signal });
    return verify({ ...agent, jwks });
  });

  // The agent chose a file's URL, so it may lead to loopback only if the agent is there itself.
  const dev = isLoopback(agent.cardUrl);
  const elsewhere = downloadWith((url, init) => guardedFetch(url, init, { dev }), signal);
  const filesIn = (parts: readonly Part[]): readonly TaskFile[] =>
    filesOf(parts, downloadFrom(access, parts, elsewhere), MAX_WHOLE_FILE);
  const read = await readOutput(reply, options.output);
  // The schema has just vouched for the output, and the input is the caller's own.
  const [output, input] = [read.output as Output, options.input as Input];
  const result = { output, attachments: filesIn(read.files) };
  const text = options.brief ? briefText(options.brief) : "";
  const files = filesIn(message.parts);
  const answers = answersByNumber(sent.answers);
  const id = receipt?.aud ?? options.partnerId ?? "";
  const partner = { id, name: id, metadata: {} };
  // Whatever the caller gives is, to its own checks, the environment.
  const env = (options.env ?? globalThis.process?.env ?? {}) as Cloudflare.Env;
  const context = { ...result, input, text, files, answers, partner, env, signal };
  // No budget counts what a caller's checks spend, and no receipt lists what they skip.
  const uncounted = { spend() {}, skip() {} };
  const warnings = await unlessAborted(signal, () =>
    runChecks(options.checks ?? {}, { ...context, ...uncounted }, patience),
  );
  return {
    ...result,
    ...(warnings.length > 0 && { warnings }),
    ...(receipt && { receipt }),
    ...(isTask(reply) && { task: reply, taskId: reply.id }),
    ...(reply.contextId && { contextId: reply.contextId }),
    agent,
  };
}

function reportProgress(
  { onProgress }: Pick<HandoffOptions, "onProgress">,
  task: Task,
  before: Task | undefined,
): void {
  const { state } = task.status;
  const text = statusText(task);
  if (before?.status.state === state && statusText(before) === text) return;
  onProgress?.({ taskId: task.id, state, ...(text && { text }) });
}

/** Aborts with the caller's signal or at the deadline. */
function signalFor({ signal, deadline }: Pick<HandoffOptions, "signal" | "deadline">): {
  signal: AbortSignal;
  release(): void;
} {
  const expiry = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const watch = (end: Date): void => {
    const left = end.getTime() - Date.now();
    // A timer cannot be set further ahead than 24 days.
    if (left > 0) timer = setTimeout(() => watch(end), Math.min(left, DAY));
    else {
      expiry.abort(
        new ClientError("deadline-passed", `There was no result by ${end.toISOString()}.`),
      );
    }
  };
  if (deadline) watch(deadline);
  return {
    signal: signal ? AbortSignal.any([signal, expiry.signal]) : expiry.signal,
    release: () => clearTimeout(timer),
  };
}
