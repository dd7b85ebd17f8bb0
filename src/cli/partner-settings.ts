/** A partner's settings, as flags and on the screen. */
import type { PartnerAccount } from "../directory/partners.ts";
import type { Context, Flags } from "./command.ts";
import { shortTime } from "./listing.ts";
import type { Terminal } from "./terminal.ts";
import { jsonValue, listOf, wholeNumber } from "./values.ts";

export const SETTINGS = {
  name: { value: "NAME", help: "The company's name" },
  metadata: { value: "JSON", help: "What skills see as task.partner.metadata" },
  skills: { value: "A,B", help: 'The skills it may use. Default, or "*": all public ones' },
  "webhook-hosts": { value: "A,B", help: 'Where its webhooks may be. Default, or "*": anywhere' },
  rate: { value: "N", help: "Requests a second" },
  "open-tasks": { value: "N", help: "Tasks that may be unfinished at once" },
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
): Promise<object> {
  const limits = {
    requestsPerSecond: wholeNumber("rate", flags.rate),
    openTasks: wholeNumber("open-tasks", flags["open-tasks"]),
  };
  const { "webhook-hosts": hosts, "max-wait": maxWait } = flags;
  return {
    name: flags.name,
    metadata: await jsonValue("metadata", flags.metadata, context),
    skills: flags.skills === "*" ? null : listOf(flags.skills),
    webhookHosts: hosts === "*" ? [] : listOf(hosts),
    maxWaitSeconds: maxWait === "none" ? null : wholeNumber("max-wait", maxWait),
    limits: Object.values(limits).some((limit) => limit !== undefined) ? limits : undefined,
    identityProvider: await jsonValue("identity-provider", flags["identity-provider"], context),
  };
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
      "Longest wait": maxWaitSeconds === undefined ? undefined : `${maxWaitSeconds} seconds`,
      Shards: partner.shards,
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
