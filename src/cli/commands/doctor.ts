import { command } from "../command.ts";
import { apiOf, CONNECTION, locate } from "../connection.ts";
import { examine, reportFindings } from "../examine.ts";

const { url: _, ...WHICH_AGENT } = CONNECTION;

export const doctor = command({
  name: "doctor",
  args: ["[URL]"],
  summary: "Examine a running agent from outside",
  details:
    "It checks the card and its signature, the contracts, and that strangers are refused.\n" +
    "With an admin's token it also looks at the settings and the inbox. It changes nothing.",
  options: {
    fingerprint: { value: "KEY", help: "A key that must have signed the card" },
    ...WHICH_AGENT,
  },
  examples: ["waybill doctor https://agent.example.com", "waybill doctor --remote --json"],

  async run([url], flags, context) {
    // The URL may be another company's, which must not be sent a token that was meant for ours.
    const isOurs = url === undefined || sameOrigin(url, context.env.WAYBILL_URL);
    const env = isOurs ? context.env : {};
    const agent = await locate({ ...flags, url }, { ...context, env });
    const api = agent.token ? apiOf(agent) : undefined;
    const findings = await examine(agent.url.href, { fingerprint: flags.fingerprint, api });
    reportFindings(findings, context.terminal, { url: agent.url.origin });
  },
});

function sameOrigin(a: string, b = ""): boolean {
  return URL.parse(a)?.origin === URL.parse(b)?.origin;
}
