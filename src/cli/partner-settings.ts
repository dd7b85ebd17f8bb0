/** A partner's settings, as flags and on the screen. */
import type { PartnerAccount } from "../directory/partners.ts";
import { LIMITS } from "../lib/limits.ts";
import { listOf } from "../lib/list.ts";
import type { Input } from "./api.ts";
import type { Context, Flags } from "./command.ts";
import { Failure } from "./failure.ts";
import { shortTime } from "./listing.ts";
import type { Terminal } from "./terminal.ts";
import { jsonValue, wholeNumber } from "./values.ts";

export const SETTINGS = {
  name: { value: "NAME", help: "The company's name" },
  metadata: { value: "JSON", help: "What skills see as task.partner.metadata" },
  skills: { value: "A,B", help: 'The skills it may use. Default, or "*": all public ones' },
  "webhook-hosts": { value: "A,B", help: 'Where its webhooks may be. Default, or "*": anywhere' },
  rate: { value: "N", help: "Requests a second" },
  "open-tasks": { value: "N", help: "Tasks that may be unfinished at once" },
  "running-tasks": { value: "N", help: "Tasks that may be at work at once" },
  "monthly-spend": {
    value: "UNIT=N",
    help: 'What a month may cost: tokens=5000000,usd=200, or "none"',
  },
  "upload-bytes": { value: "N", help: "Bytes of uploads that no task cites yet. Default: 10 GiB" },
  "answers-by-context": {
    value: "yes|no",
    help: "Whether a message with a context and no task id answers the task that asks there",
  },
  "max-wait": { value: "SECONDS", help: 'How long a blocking send waits, or "none"' },
  "identity-provider": {
    value: "JSON",
    help: "{ issuer, audience, jwksUrl or jwks } for its own JWTs, or null",
  },
} as const;

/** The body for the operator API. What is `undefined` stays as it is. */
export async function settingsFrom(
  flags: Flags<typeof SETTINGS>,
  context: Context,
): Promise<Omit<Input<"PATCH /partners/:partnerId">, "partnerId" | "shards" | "locationHint">> {
  const limits = {
    requestsPerSecond: wholeNumber("rate", flags.rate),
    openTasks: wholeNumber("open-tasks", flags["open-tasks"]),
    runningTasks: wholeNumber("running-tasks", flags["running-tasks"]),
    uploadBytes: wholeNumber("upload-bytes", flags["upload-bytes"]),
    monthlySpend: amountsFrom(flags["monthly-spend"]),
  };
  const { "webhook-hosts": hosts, "max-wait": maxWait } = flags;
  return {
    name: flags.name,
    metadata: await jsonValue("metadata", flags.metadata, context),
    skills: flags.skills === "*" ? null : listOf(flags.skills),
    webhookHosts: hosts === "*" ? [] : listOf(hosts),
    maxWaitSeconds: maxWait === "none" ? null : wholeNumber("max-wait", maxWait),
    answersByContext: yesOrNo("answers-by-context", flags["answers-by-context"]),
    limits: Object.values(limits).some((limit) => limit !== undefined) ? limits : undefined,
    identityProvider: await jsonValue("identity-provider", flags["identity-provider"], context),
  };
}

function amountsFrom(text: string | undefined): Record<string, number> | null | undefined {
  if (text === undefined) return undefined;
  if (text === "none") return null;
  const amounts = text.split(",").map((pair): [string, number] => {
    const [, unit, amount] = /^([^=]+)=\s*(\d{1,15}(?:\.\d+)?)$/.exec(pair.trim()) ?? [];
    if (unit) return [unit.trim(), Number(amount)];
    throw new Failure(
      "usage",
      `--monthly-spend: expected UNIT=N with no separators in N, such as tokens=5000000, not "${text}".`,
    );
  });
  return Object.fromEntries(amounts);
}

function yesOrNo(flag: string, text: string | undefined): boolean | undefined {
  if (text === undefined) return undefined;
  if (text === "yes" || text === "no") return text === "yes";
  throw new Failure("usage", `--${flag}: expected yes or no, not "${text}".`);
}

/** `{ tokens: 5, usd: 2 }` as `5 tokens, 2 usd`. */
export function listAmounts(amounts: Record<string, number> = {}): string | undefined {
  const listed = Object.entries(amounts).map(([unit, amount]) => `${amount} ${unit}`);
  return listed.join(", ") || undefined;
}

export function skillsOf({ skills }: PartnerAccount): string {
  return skills ? skills.join(", ") || "none" : "all public ones";
}

export function showPartner(partner: PartnerAccount, terminal: Terminal): void {
  terminal.result({ partner }, () => {
    const { id, name, limits, metadata, maxWaitSeconds, identityProvider } = partner;
    terminal.line(name === id ? id : `${id}: ${name}`, "bold");
    terminal.fields({
      State: partner.suspended ? "suspended" : "active",
      Skills: skillsOf(partner),
      "Webhook hosts": partner.webhookHosts.join(", ") || "any public host",
      Limits: `${limits.requestsPerSecond} requests a second, ${limits.openTasks} open tasks`,
      "Running tasks": limits.runningTasks ?? `${LIMITS.runningTasks} a shard`,
      "Monthly spend": listAmounts(limits.monthlySpend),
      "Upload bytes": limits.uploadBytes,
      "Old webhook secret until": shortTime(partner.oldWebhookSecretUntil),
      "Answers by context": partner.answersByContext ? "yes" : undefined,
      "Longest wait": maxWaitSeconds === undefined ? undefined : `${maxWaitSeconds} seconds`,
      Shards: partner.shards,
      Location: partner.locationHint,
      "Identity provider": identityProvider?.issuer,
      Metadata: Object.keys(metadata).length > 0 ? JSON.stringify(metadata) : undefined,
      Added: shortTime(partner.createdAt),
    });
    terminal.line();
    if (partner.keys.length === 0) return terminal.line("  It has no key that works.");
    terminal.table(
      partner.keys.map((key) => [key.id, shortTime(key.createdAt), shortTime(key.expiresAt)]),
      { head: ["KEY", "MADE", "EXPIRES"], indent: "  " },
    );
  });
}
