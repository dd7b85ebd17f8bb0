/** One real task through a running agent, for `doctor --send`. */
import { handoff } from "../client/handoff.ts";
import type { Json } from "../lib/json.ts";
import { answerTo } from "./answers.ts";
import type { Api } from "./api.ts";
import { Failure, isRefusal } from "./failure.ts";
import { sampleRequest } from "./sample.ts";
import type { Terminal } from "./terminal.ts";

export interface Trial {
  url: string;
  fingerprint: string | undefined;
  /** A partner's key, or else an admin's access, with which a temporary one is made. */
  sender: string | Api;
  skill: string | undefined;
  /** Default: the skill's example. */
  input: Json | undefined;
  answers: string[];
  patience: number;
}

export const DOCTOR = { id: "waybill-doctor", name: "waybill doctor --send" };

/** Says what was seen, or throws what went wrong. */
export async function sendTrial(trial: Trial, terminal: Terminal): Promise<string> {
  if (typeof trial.sender === "string") return send(trial, trial.sender, terminal);
  const api = trial.sender;
  const temporary = await newKeyOf(api, DOCTOR);
  try {
    return await send(trial, temporary.key, terminal);
  } finally {
    await api.send("DELETE /partners/:partnerId/keys/:keyId", {
      partnerId: DOCTOR.id,
      keyId: temporary.keyId,
    });
  }
}

/** The only key of one of the command's own partners, which is added if it is not there. */
export async function newKeyOf(
  api: Api,
  partner: { id: string; name: string },
): Promise<{ key: string; keyId: string }> {
  try {
    // No overlap, or lost keys would pile up until no more can be added.
    return await api.send("POST /partners/:partnerId/keys", {
      partnerId: partner.id,
      overlapSeconds: 0,
    });
  } catch (error) {
    if (!isRefusal(error, 404)) throw error;
    return api.send("POST /partners", partner);
  }
}

async function send(trial: Trial, token: string, terminal: Terminal): Promise<string> {
  const { url, fingerprint, answers } = trial;
  let { skill, input } = trial;
  if (input === undefined) {
    const sample = await sampleRequest(url, token, skill);
    if (!sample) throw new Failure("failed", `This partner has no skill ${skill ?? "to try"}.`);
    skill = sample.skill;
    input = "text" in sample.part ? sample.part.text : sample.part.data;
  }

  const started = Date.now();
  const unanswered = new AbortController();
  const { receipt, taskId } = await handoff({
    url,
    token,
    fingerprint,
    skill,
    input,
    deadline: new Date(started + trial.patience),
    signal: unanswered.signal,
    async onQuestion(question) {
      const answer = await answerTo(question, answers, terminal);
      if (answer !== undefined) return answer;
      unanswered.abort(new Failure("failed", "The task asks a question. Give --answer."));
      throw unanswered.signal.reason;
    },
  });
  if (!receipt) throw new Failure("failed", "The task completed with no result to have a receipt.");
  const seconds = ((Date.now() - started) / 1000).toFixed(1);
  const checks = receipt.checks.join(", ") || "the schema only";
  return `${receipt.skill} completed ${taskId ?? "a message"} in ${seconds} s. Receipt verified: ${checks}`;
}
