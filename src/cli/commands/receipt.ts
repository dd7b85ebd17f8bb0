import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { decodeJwt } from "jose";
import { readKeySet } from "../../client/card-signature.ts";
import { verifyReceipt } from "../../client/receipt.ts";
import { SECOND } from "../../lib/duration.ts";
import { decodeText } from "../../lib/text.ts";
import { refuseLosses } from "../../protocol/json.ts";
import { findLosses } from "../../protocol/losses.ts";
import { digestAnswers, digestIfCanonical } from "../../protocol/parts.ts";
import type { Receipt } from "../../protocol/receipt.ts";
import { notesOn, type Part } from "../../protocol/types.ts";
import { type Command, type Context, command } from "../command.ts";
import { causeOf, Failure } from "../failure.ts";
import { jsonMistake } from "../json-mistake.ts";
import { shortTime } from "../listing.ts";
import { readSavedTask, type SavedTask } from "../saved-task.ts";
import { showParts } from "../task-view.ts";

const verify = command({
  name: "receipt verify",
  args: ["FILE"],
  summary: "Check a saved task against its receipt, with no network",
  details:
    "FILE holds a completed task as JSON: from A2A, REST or MCP, a webhook, `send --json` or `task show --json`.",
  options: {
    jwks: { value: "FILE", help: "The agent's public keys, saved from /.well-known/jwks.json" },
    fingerprint: { value: "KEY", help: "The key that must have signed it" },
    issuer: { value: "ORIGIN", help: "The agent that must have issued it" },
    partner: { value: "ID", help: "The partner that it must be for" },
    "result-only": { help: "Leave the task's history unchecked, as when it was saved cut short" },
  },
  examples: ["waybill receipt verify task.json --jwks jwks.json --partner acme"],
  async run([file], flags, context) {
    if (!flags.jwks) {
      throw new Failure("usage", "Give --jwks: a file with the agent's /.well-known/jwks.json.");
    }
    const saved = readSavedTask(await readJson(file, context), file);
    const keys = await readKeySet(await readJson(flags.jwks.replace(/^@/, ""), context));
    const trusted = keys.filter(
      ({ fingerprint }) => fingerprint === (flags.fingerprint ?? fingerprint),
    );
    if (trusted.length === 0) {
      const which = flags.fingerprint ? `the key ${flags.fingerprint}` : "a public key";
      throw new Failure("failed", `${flags.jwks} does not hold ${which}.`);
    }

    const stated = statedIn(saved);
    const [request, ...later] = flags["result-only"] ? [] : saved.sent;
    const artifact = { artifactId: "", ...saved.result };
    const receipt = await verifyReceipt(
      { taskId: saved.taskId ?? "", contextId: "", artifact },
      {
        jwks: { keys: trusted.map(({ jwk }) => jwk) },
        issuer: flags.issuer ?? stated.issuer,
        audience: flags.partner ?? stated.audience,
      },
    );
    const covers = ["result", ...(request ? checkHistory(receipt, request, later) : [])];

    const { terminal } = context;
    terminal.result({ receipt, covers, result: saved.result.parts }, () => {
      terminal.line(
        `The receipt is genuine, and covers this file's ${covers.join(", ")}.`,
        "green",
      );
      terminal.fields(factsOf(receipt));
      showParts("Result", saved.result.parts, terminal);
    });
  },
});

/** Room for the reply, task, artifact and part around a value that is as deep as one may be. */
const ENVELOPE_DEPTH = 16;

/** As exact as a request's body, but of any size: a task holds a whole request and a whole result. */
async function readJson(file: string, { cwd }: Context): Promise<unknown> {
  const bytes = await readFile(resolve(cwd, file));
  let text = "";
  try {
    text = decodeText(bytes, file);
    const value: unknown = JSON.parse(text);
    refuseLosses(findLosses(text, ENVELOPE_DEPTH), file);
    return value;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw new Failure("usage", causeOf(error));
    throw new Failure("usage", `${file} does not hold JSON (${jsonMistake(text)}).`);
  }
}

/** Whom the receipt says it is from and for. Its signature then vouches for both. */
function statedIn({ result }: SavedTask): { issuer: string; audience: string } {
  try {
    const { iss, aud } = decodeJwt(String(notesOn(result).receipt));
    return { issuer: String(iss), audience: String(aud) };
  } catch {
    throw new Failure("failed", "The result carries no receipt that can be read.");
  }
}

/** A history also holds the answers that were refused, so this many are tried in every combination. */
const MAX_COMBINED = 12;

/** Says which of the partner's messages the receipt was found to cover, and throws if they differ. */
function checkHistory(receipt: Receipt, request: Part[], later: Part[][]): string[] {
  const differs = (what: string): Failure =>
    new Failure(
      "failed",
      `The result is genuine, but the file's history does not hold the ${what} that it was made for.\n` +
        "If the history was saved cut short, add --result-only.",
    );
  const digestOf = (parts: Part[]): string => digestIfCanonical(parts) ?? "";
  if (digestOf(request) !== receipt.inputDigest) throw differs("request");
  if (!receipt.answersDigest) return ["request"];
  const digests = later.map(digestOf);
  const tries = later.length > MAX_COMBINED ? 1 : 2 ** later.length;
  for (let leftOut = 0; leftOut < tries; leftOut++) {
    const taken = digests.filter((_, at) => !(leftOut & (1 << at)));
    if (digestAnswers(taken) === receipt.answersDigest) return ["request", "answers"];
  }
  if (later.length > MAX_COMBINED) return ["request"];
  throw differs("answers");
}

function factsOf(receipt: Receipt): Record<string, string | number | undefined> {
  return {
    Agent: receipt.iss,
    "Agent version": receipt.agentVersion,
    Partner: receipt.aud,
    Task: receipt.sub,
    Released: shortTime(new Date(receipt.iat * SECOND).toISOString()),
    Skill: `${receipt.skill}, version ${receipt.skillVersion}`,
    Passed: receipt.checks.join(", ") || "no checks",
    "Left to a reviewer": receipt.reviewed?.join(", "),
    Warned: receipt.warned?.join(", "),
    "Not read": receipt.unread?.map(({ check, filename }) => `${filename} by ${check}`).join(", "),
    Attempts: receipt.attempts,
    Approvals: receipt.approvals,
  };
}

export const receiptCommands: Command[] = [verify];
