import { createLocalJWKSet, type JWK, jwtVerify } from "jose";
import { digest } from "../lib/digest.ts";
import { summarizeError } from "../lib/errors.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { digestAnswers, digestIfCanonical, digestParts } from "../protocol/parts.ts";
import { RECEIPT_TYPE, type Receipt } from "../protocol/receipt.ts";
import {
  type Artifact,
  type Message,
  notesOn,
  type Part,
  type Task,
  type TaskArtifactUpdateEvent,
} from "../protocol/types.ts";
import type { RemoteAgent } from "./discover.ts";
import { ClientError } from "./errors.ts";

export interface ReceiptOptions {
  /** The agent's public keys, from its `/.well-known/jwks.json`. */
  jwks: { keys: JWK[] };
  /** The agent's origin. */
  issuer: string;
  /** Your partner id there. */
  audience: string;
  /** The task that you mean. Default: the one that the result says it belongs to. */
  taskId?: string | undefined;
  /** The parts of your first message, to prove that the result is for this request. */
  input?: readonly Part[];
  /** The input that the skill made of your prose, as the task's history shows it. */
  derivedInput?: Json | undefined;
  /** The parts of each answer that you gave, in order. */
  answers?: readonly (readonly Part[])[] | undefined;
  /** The acceptance condition that you sent, to prove that it was applied. */
  accept?: JsonObject | undefined;
}

/** A completed task, a direct message, or the `artifactUpdate` of a stream or a webhook. */
export type Released = Task | Message | TaskArtifactUpdateEvent;

/**
 * Checks, offline, that an agent released exactly this result for you, and returns the receipt's
 * claims. Throws a `ClientError` with the code `"receipt-invalid"` if it did not.
 *
 * @example
 * const receipt = await verifyReceipt(task, { jwks, issuer: "https://agent.example.com", audience: "shop" });
 * console.log(receipt.checks);
 */
export async function verifyReceipt(released: Released, options: ReceiptOptions): Promise<Receipt> {
  // Left out by a caller without types, either would go unchecked.
  if (!options.issuer || !options.audience) {
    throw new TypeError(
      "verifyReceipt needs the agent's origin as issuer and your partner id as audience.",
    );
  }
  return checkReceipt(released, options);
}

/** What a caller knows of a handoff that it has just made. It may not know its partner id. */
type Sent = Partial<Pick<ReceiptOptions, "audience" | "input" | "answers" | "accept">>;

/** The verified receipt of a reply. Only an agent whose card promises none may leave it out. */
export async function receiptOf(
  reply: Task | Message,
  { endpoint, jwks, signsReceipts }: Pick<RemoteAgent, "endpoint" | "jwks" | "signsReceipts">,
  sent: Sent,
): Promise<Receipt | undefined> {
  const holders = "parts" in reply ? [reply] : (reply.artifacts ?? []);
  if (!signsReceipts && !holders.some((holder) => notesOn(holder).receipt)) return undefined;
  // A skill with nothing to release completes with no artifact, and there is nothing to vouch for.
  if ("status" in reply && holders.length === 0 && !reply.status.message) return undefined;
  return checkReceipt(reply, { ...sent, jwks, issuer: new URL(endpoint.url).origin });
}

const CONTENTS = ["text", "data", "raw", "url"];

async function checkReceipt(
  released: Released,
  options: Omit<ReceiptOptions, "audience"> & Sent,
): Promise<Receipt> {
  const { holder, taskId } = locate(released);
  const token = notesOn(holder).receipt;
  if (typeof token !== "string") throw invalid("The result carries no receipt.");
  // Base64url has bits to spare in its last character, and jose ignores them.
  if (!/[AQgw]$/.test(token)) throw invalid("The receipt's signature has been changed.");
  // A digest covers one content of each part.
  if (holder.parts.some((part) => CONTENTS.filter((key) => key in part).length !== 1)) {
    throw invalid("Each part must hold one of text, data, raw and url, as in A2A 1.0's JSON.");
  }
  const receipt = await readClaims(token, options);
  if ([taskId, options.taskId].some((id) => id && id !== receipt.sub)) {
    throw invalid(`The receipt is for another task, ${receipt.sub}.`);
  }
  const { input, derivedInput, answers, accept } = options;
  if (receipt.outputDigest !== (digestIfCanonical(holder.parts) ?? null)) {
    throw invalid("The result is not the one that the receipt was signed for.");
  }
  if (input && receipt.inputDigest !== digestParts(input)) {
    throw invalid("The receipt is for another request.");
  }
  if (derivedInput !== undefined && receipt.derivedInputDigest !== digest(derivedInput)) {
    throw invalid("The checks saw another input than this derived one.");
  }
  if (answers && receipt.answersDigest !== answersDigest(answers)) {
    throw invalid("The receipt is for other answers.");
  }
  if (accept && receipt.acceptDigest !== digest(accept)) {
    throw invalid("The receipt does not cover your acceptance condition.");
  }
  return receipt;
}

function locate(released: Released): { holder: Artifact | Message; taskId: string | undefined } {
  if ("artifact" in released) return { holder: released.artifact, taskId: released.taskId };
  if ("parts" in released) return { holder: released, taskId: released.taskId };
  const [holder, ...others] = released.artifacts ?? [];
  if (!holder) throw invalid("The task has no result, and so no receipt.");
  if (others.length > 0) throw invalid("The task has several artifacts, and a receipt covers one.");
  return { holder, taskId: released.id };
}

async function readClaims(
  token: string,
  {
    jwks,
    issuer,
    audience,
  }: { jwks: { keys: JWK[] }; issuer: string; audience?: string | undefined },
): Promise<Receipt> {
  try {
    const { payload } = await jwtVerify<Receipt>(token, createLocalJWKSet(jwks), {
      algorithms: ["ES256"],
      typ: RECEIPT_TYPE,
      issuer: issuer.replace(/\/$/, ""),
      audience,
      requiredClaims: ["sub", "inputDigest", "outputDigest"],
    });
    return payload;
  } catch (cause) {
    const message = `The receipt does not verify: ${summarizeError(cause).message}.`;
    throw new ClientError("receipt-invalid", message, { cause });
  }
}

function answersDigest(answers: readonly (readonly Part[])[]): string | undefined {
  if (answers.length === 0) return undefined;
  return digestAnswers(answers.map(digestParts));
}

function invalid(message: string): ClientError {
  return new ClientError("receipt-invalid", message);
}
