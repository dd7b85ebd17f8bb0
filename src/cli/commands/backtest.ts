import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { globalFetch } from "../../client/http.ts";
import { SECOND } from "../../lib/duration.ts";
import { listOf } from "../../lib/list.ts";
import { optionsOf } from "../../skill/check.ts";
import type { AgentDefinition, SkillDefinition } from "../../skill/types.ts";
import {
  type Backtest,
  type BacktestOptions,
  backtestDefinition,
  type Change,
} from "../../testing/backtest/backtest.ts";
import { type Export, RecordError, type RunningAgent } from "../../testing/backtest/source.ts";
import { guardedBy } from "../access.ts";
import { type Context, command, type Flags } from "../command.ts";
import { apiOf, CONNECTION, locate } from "../connection.ts";
import { loadDefinition } from "../definition.ts";
import { Failure } from "../failure.ts";
import { readDevVars, requireProject } from "../project.ts";
import { moment } from "../values.ts";
import { configOf } from "../wrangler.ts";
import { GROUPS, showReport } from "./backtest-report.ts";
import { collectSamples } from "./backtest-samples.ts";

const OPTIONS = {
  from: { value: "WHEN", help: 'Tasks sent at or after a date, or in the last "30 days"' },
  to: { value: "WHEN", help: "Tasks sent before it" },
  partner: { value: "ID", multiple: true, help: "Only this partner's. Default: all" },
  record: { value: "FILE", help: "Read what `task export` wrote, and call no agent" },
  once: { help: "Run `once` checks too, at their cost. Default: their stored verdicts stand" },
  "fail-on": { value: "GROUPS", help: "Exit with 1 if one of these groups has a case" },
  save: { value: "FILE", help: "Add the cases of --good and --bad to this JSON file of samples" },
  good: { value: "CASES", multiple: true, help: "TASK, TASK:ATTEMPT or a group, as good samples" },
  bad: { value: "CASES", multiple: true, help: "The same, as bad samples" },
  ...CONNECTION,
} as const;

const PROGRESS = { tasks: 1000, milliseconds: 5 * SECOND };

export const backtest = command({
  name: "backtest",
  args: ["SKILL"],
  summary: "Run this project's checks over the results that an agent has stored",
  details: `It changes nothing in the agent. The groups of cases are:\n${Object.keys(GROUPS).join(", ")}.`,
  options: OPTIONS,
  examples: [
    "waybill backtest translate --from '30 days' --remote",
    "waybill backtest translate --from 2027-01-01 --fail-on newly-refused",
    "waybill backtest translate --from '7 days' --bad missed --save src/samples.json",
  ],
  async run([id], flags, context) {
    const { terminal } = context;
    const failOn = changesNamed(flags["fail-on"]);
    const samples = await collectSamples(flags, context.cwd);
    const project = requireProject(context.cwd);
    const source = await sourceOf(flags, context);
    const secrets = await readDevVars(project);
    const skill = skillIn(await loadDefinition(project, flags.env, secrets), id);
    const env = { ...configOf(project, flags.env).vars, ...secrets };

    let shown = { tasks: 0, at: Date.now() };
    const onCase: BacktestOptions["onCase"] = async (found, { tasks, counts }) => {
      await samples?.consider(found);
      if (tasks < shown.tasks + PROGRESS.tasks && Date.now() < shown.at + PROGRESS.milliseconds)
        return;
      shown = { tasks, at: Date.now() };
      const changed = `${counts.newlyRefused} newly refused, ${counts.newlyPassed} newly passed`;
      terminal.remark(`${tasks} tasks so far, now ${found.partner}'s: ${changed}`, "dim");
    };
    const report = await backtestDefinition(skill, {
      ...source,
      id,
      env,
      once: flags.once,
      onCase,
    }).catch((error: unknown) => {
      throw error instanceof RecordError ? new Failure("failed", error.message) : error;
    });

    terminal.result(report, () => showReport(report, id, terminal));
    const unasked = Object.entries(skill.checks).filter(([, check]) => optionsOf(check).once);
    for (const [name] of flags.once ? [] : unasked) {
      terminal.remark(
        `"${name}" did not run, and its stored verdicts stand. Add --once to run it.`,
      );
    }
    await samples?.save(terminal);
    assertClean(report, failOn);
  },
});

function changesNamed(list: string | undefined): Change[] {
  const names = listOf(list) ?? [];
  const wrong =
    list !== undefined && names.length === 0
      ? ""
      : names.find((name) => !Object.hasOwn(GROUPS, name));
  if (wrong === undefined) return names.flatMap((name) => GROUPS[name]?.change ?? []);
  const choices = Object.keys(GROUPS).join(", ");
  throw new Failure("usage", `--fail-on: "${wrong}" is not one of ${choices}.`);
}

async function sourceOf(
  flags: Flags<typeof OPTIONS>,
  context: Context,
): Promise<RunningAgent | { record: Export }> {
  const { record, partner: partners } = flags;
  if (record !== undefined) {
    const other = (["from", "to", "partner", "url", "remote"] as const).find((flag) => flags[flag]);
    if (other) throw new Failure("usage", `--${other}: --record reads a whole file, and no agent.`);
    const path = resolve(context.cwd, record);
    // Opened when it is read, so that an error has somewhere to go.
    return {
      record: { [Symbol.asyncIterator]: () => createReadStream(path)[Symbol.asyncIterator]() },
    };
  }
  const [from, to] = [moment("from", flags.from), moment("to", flags.to)];
  const located = await locate(flags, context);
  const url = apiOf(located).origin;
  const access = { headers: located.access, fetch: guardedBy(globalFetch) };
  return { url, token: located.token ?? "", from, to, partners, ...access };
}

function skillIn({ skills }: AgentDefinition, id: string): SkillDefinition {
  const skill = skills.get(id);
  if (skill) return skill;
  const ids = [...skills.keys()].join(", ");
  throw new Failure("usage", `This project has no skill "${id}". It has: ${ids}.`);
}

/** A check that throws fails its tasks, and a run over nothing has shown nothing. */
function assertClean({ counts, candidates }: Backtest, failOn: Change[]): void {
  if (failOn.length === 0) return;
  const found = Object.entries(GROUPS)
    .filter(([, { change }]) => counts[change] > 0 && [...failOn, "couldNotRun"].includes(change))
    .map(([name, { change }]) => `${counts[change]} ${name}`);
  if (found.length > 0) throw new Failure("failed", `The backtest found ${found.join(" and ")}.`);
  if (candidates === counts.skipped) throw new Failure("failed", "No candidate was judged.");
}
