/** Verifying what a peer returned. */

import { isTask, type Reply } from "../../client/connection.ts";
import { hasCode } from "../../client/errors.ts";
import { answersByNumber, briefText } from "../../client/message.ts";
import { receiptOf } from "../../client/receipt.ts";
import { assertCompleted, readOutput, refusal } from "../../client/result.ts";
import { runCheck } from "../../gate/check.ts";
import { deepFreeze, isObject } from "../../lib/json.ts";
import type { Receipt } from "../../protocol/receipt.ts";
import { notesOn } from "../../protocol/types.ts";
import { optionsOf } from "../../skill/check.ts";
import type { Problem } from "../../skill/context.ts";
import type { DelegateOptions } from "../../skill/delegation.ts";
import type { AnyCheck, CheckContext } from "../../skill/types.ts";
import { problemsIn } from "../../store/entries.ts";
import type { Finding } from "../../store/verdicts.ts";
import type { PeerLink } from "../registry.ts";
import type { Replay } from "../replay.ts";
import { filesFrom } from "./files.ts";
import type { Exchange } from "./poll.ts";

/** What is recorded beside a result that has passed. */
export interface Verdict {
  receipt?: Receipt | undefined;
  warnings?: Problem[] | undefined;
}

/** Throws unless the reply is a result that passes its receipt, the schema and the checks. */
export async function verifyResult(
  replay: Replay,
  link: PeerLink,
  reply: Reply,
  sent: Exchange,
  options: DelegateOptions,
): Promise<Verdict> {
  const { job, pass } = replay;
  if (isTask(reply)) assertCompleted(reply);
  const receipt = await verifiedReceipt(replay, link, reply, sent);

  const { output, files } = await readOutput(structuredClone(reply), options.output);
  const context = {
    input: options.input,
    text: options.brief ? briefText(options.brief) : "",
    files: filesFrom(replay, sent.peer, sent.first.parts),
    answers: answersByNumber(sent.answers),
    output: deepFreeze(output),
    attachments: filesFrom(replay, sent.peer, files),
    partner: job.partner,
    env: job.env,
    signal: pass.signal,
  };
  const checks = Object.entries(options.checks ?? {});
  const findings = await passAll(
    checks.filter(([, check]) => !optionsOf(check).once),
    context,
  );
  findings.push(
    ...(await passAll(
      checks.filter(([, check]) => optionsOf(check).once),
      context,
    )),
  );
  const warnings = findings
    .filter(({ effect }) => effect === "warn")
    .map(({ check, detail = "" }) => ({ check, detail }));
  return { receipt, warnings: warnings.length > 0 ? warnings : undefined };
}

/** Throws if a check refuses. Only otherwise does it throw an outage that one has met. */
async function passAll(checks: [string, AnyCheck][], context: CheckContext): Promise<Finding[]> {
  const runs = checks.map(([name, check]) => runCheck(name, check, context));
  const settled = await Promise.allSettled(runs);
  const problems = problemsIn(settled.flatMap((run) => ("value" in run ? run.value : [])));
  if (problems.length > 0) throw refusal(problems);
  return Promise.all(runs);
}

async function verifiedReceipt(
  { host, job }: Replay,
  { card }: PeerLink,
  reply: Reply,
  { peer, first, answers }: Exchange,
): Promise<Receipt | undefined> {
  const { accept } = notesOn(first);
  const expected = {
    input: first.parts,
    answers: answers.map(({ parts }) => parts),
    accept: isObject(accept) ? accept : undefined,
  };
  try {
    return await receiptOf(reply, card, expected);
  } catch (error) {
    if (!hasCode(error, "receipt-invalid")) throw error;
    // The peer may have changed to a new key since its card was last read.
    const fresh = await host.registry.open(peer, { traceparent: job.traceparent, refresh: true });
    return receiptOf(reply, fresh.card, expected);
  }
}
