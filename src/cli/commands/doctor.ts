import { MINUTE } from "../../lib/duration.ts";
import type { Api } from "../api.ts";
import { type Context, command, type Flags } from "../command.ts";
import { apiOf, CONNECTION, type Located, locate } from "../connection.ts";
import { examine, finding, reportFindings } from "../examine.ts";
import { Failure } from "../failure.ts";
import { sendTrial, type Trial } from "../trial.ts";
import { credential, jsonValue, milliseconds, secretValue } from "../values.ts";

const { url: _, ...WHICH_AGENT } = CONNECTION;

const TRIAL = {
  key: { value: "KEY", help: "With --send: a partner's key, or @FILE. Default: $WAYBILL_KEY" },
  skill: { value: "ID", help: "With --send: which skill. Default: the first with an example" },
  data: { value: "JSON", help: "With --send: the input, or @FILE, in place of the example" },
  answer: { value: "TEXT", help: "With --send: for the task's next question", multiple: true },
  wait: { value: "DURATION", help: 'With --send: when to cancel the task. Default: "2 minutes"' },
} as const;

export const doctor = command({
  name: "doctor",
  args: ["[URL]"],
  summary: "Examine a running agent from outside",
  details:
    "It checks the card and its signature, the contracts, and that strangers are refused.\n" +
    "With an admin's token it also looks at the settings, the shards and the inbox.\n" +
    "It changes nothing, unless --send has it take one real task through the agent. Without a\n" +
    "key, that task is sent as the partner waybill-doctor, whose key is revoked afterwards.",
  options: {
    fingerprint: { value: "KEY", help: "A key that must have signed the card" },
    send: { help: "Send a skill's example as a real task, and verify its receipt" },
    ...TRIAL,
    ...WHICH_AGENT,
  },
  examples: ["waybill doctor https://agent.example.com", "waybill doctor --remote --send"],

  async run([url], flags, context) {
    // The URL may be another company's, which must not be sent a token that was meant for ours.
    const isOurs = url === undefined || sameOrigin(url, context.env.WAYBILL_URL);
    const env = isOurs ? context.env : {};
    const agent = await locate({ ...flags, url }, { ...context, env });
    const api = agent.token ? apiOf(agent) : undefined;
    const stray = Object.keys(TRIAL).find((flag) => !flags.send && flag in flags);
    if (stray) throw new Failure("usage", `--${stray} goes with --send.`);
    const trial = flags.send && (await readTrial(flags, agent, api, context));

    const findings = await examine(agent.url.href, { fingerprint: flags.fingerprint, api });
    if (trial && findings[0]?.ok) {
      findings.push(await finding("Task", () => sendTrial(trial, context.terminal)));
    }
    reportFindings(findings, context.terminal, { url: agent.url.origin });
  },
});

async function readTrial(
  flags: Flags<typeof TRIAL> & { fingerprint: string | undefined },
  agent: Located,
  api: Api | undefined,
  context: Context,
): Promise<Trial> {
  const key = await secretValue(
    "key",
    flags.key || context.env.WAYBILL_KEY || agent.demoKey,
    context,
  );
  const sender = key ? credential("key", key) : api;
  if (!sender) {
    throw new Failure("usage", "--send needs a partner's key in --key, or an admin's token.");
  }
  return {
    url: agent.url.origin,
    fingerprint: flags.fingerprint,
    sender,
    skill: flags.skill,
    input: await jsonValue("data", flags.data, context),
    answers: [...(flags.answer ?? [])],
    patience: milliseconds("wait", flags.wait) ?? 2 * MINUTE,
  };
}

function sameOrigin(a: string, b = ""): boolean {
  return URL.parse(a)?.origin === URL.parse(b)?.origin;
}
