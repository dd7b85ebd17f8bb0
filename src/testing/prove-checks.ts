import { type Case, examine } from "../gate/gate.ts";
import { fromBase64 } from "../lib/bytes.ts";
import { summarizeError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { check, optionsOf } from "../skill/check.ts";
import type { Attachment } from "../skill/context.ts";
import { defineSkill, GATE_CHECKS } from "../skill/define.ts";
import { toFilePart } from "../skill/files.ts";
import { readRequest } from "../skill/request.ts";
import type {
  AnySkill,
  CheckContext,
  Sample,
  SampleFile,
  SkillDefinition,
  Unsure,
} from "../skill/types.ts";
import type { Candidate } from "../store/entries.ts";
import { type Finding, findingsWith } from "../store/verdicts.ts";
import { damage } from "./damage.ts";
import { describeProblems } from "./report.ts";
import { download, messageOf, type Surroundings, surroundings, toJson } from "./request.ts";

/** Damage to a good sample that the gate would have released. */
export interface Missed {
  sample: string;
  field: string;
  damage: string;
  output: unknown;
  /** The checks that noticed, and may only warn. */
  warned?: string[];
}

export interface Proof {
  /** How many damaged results were tried. */
  tried: number;
  missed: Missed[];
}

export interface ProofOptions extends Surroundings {
  /** Leaves it to the caller to show what was missed. */
  quiet?: boolean;
}

/**
 * Puts a skill's `samples` through the gate. It throws if a good one trips a check, a bad one
 * trips none, or a check is tripped by no bad one. A doubt or a warning is a trip too.
 * Then it damages the good ones, and prints and returns the damage that gets through.
 *
 * @example
 * test("the checks can fail", () => proveChecks(translate));
 */
export async function proveChecks(declared: AnySkill, options: ProofOptions = {}): Promise<Proof> {
  const skill = defineSkill("under-test", declared);
  const { good = [], bad = [] } = skill.samples ?? {};
  const faults = good.length > 0 ? [] : ["There is no good sample. Add one to samples.good."];
  const trials = await Promise.all(
    good.map((sample, index) => trialOf(skill, sample, `good[${index}]`, options)),
  );

  for (const { label, candidate, judge } of trials) {
    const { findings } = await judge(candidate);
    if (findings.length > 0) faults.push(`${label} is ${describeFindings(findings)}`);
  }

  const unproven = new Set(Object.keys(skill.checks));
  for (const [index, sample] of bad.entries()) {
    const { label, candidate, judge } = await trialOf(skill, sample, `bad[${index}]`, options);
    const { findings, threw } = await judge(candidate);
    // A check that throws has not shown that it can tell bad from good.
    const tripped = findings.map((found) => found.check).filter((name) => !threw.has(name));
    for (const name of tripped) unproven.delete(name);
    const { fails } = sample;
    if (
      fails !== undefined &&
      fails !== GATE_CHECKS.schema &&
      !Object.hasOwn(skill.checks, fails)
    ) {
      faults.push(`${label} names "${fails}", which is not one of the skill's checks.`);
    } else if (findings.length === 0) {
      faults.push(`${label} passes every check.`);
    } else if (fails === undefined ? tripped.length === 0 : !tripped.includes(fails)) {
      const fault = fails === undefined ? "trips no check" : `does not trip "${fails}"`;
      faults.push(`${label} ${fault}. It is ${describeFindings(findings)}`);
    }
  }
  for (const name of unproven) {
    faults.push(`No bad sample trips "${name}". Add one to samples.bad that it must refuse.`);
  }
  if (faults.length > 0) throw new Error(listed("The samples do not prove the checks:", faults));

  const proof = await tryDamage(trials);
  if (proof.missed.length > 0 && !options.quiet) {
    const lines = proof.missed.map(
      (miss) =>
        `${miss.sample}, ${miss.field}: ${miss.damage}${miss.warned ? " (with a warning)" : ""}`,
    );
    const heading = `The gate lets ${lines.length} of ${proof.tried} damaged results through:`;
    console.warn(listed(heading, [...new Set(lines)]));
  }
  return proof;
}

function describeFindings(findings: Finding[]): string {
  const kinds = [
    ["refused by", undefined],
    ["put to a reviewer by", "review"],
    ["warned of by", "warn"],
  ] as const;
  return kinds
    .map(([words, effect]) => [words, findingsWith(findings, effect)] as const)
    .filter(([, found]) => found.length > 0)
    .map(([words, found]) => `${words} ${describeProblems(found)}`)
    .join(" It is ");
}

function listed(heading: string, lines: string[]): string {
  return [heading, ...lines].join("\n  - ");
}

/** A sample's request, against which its own result or another can be judged. */
interface Trial {
  label: string;
  sample: Sample;
  candidate: Candidate;
  /** Gives the findings that did not pass. */
  judge(candidate: Candidate): Promise<{ findings: Finding[]; threw: Set<string>; digest: string }>;
}

async function trialOf(
  skill: SkillDefinition,
  sample: Sample,
  place: string,
  options: Surroundings,
): Promise<Trial> {
  const label = `samples.${place}${sample.name ? ` (${sample.name})` : ""}`;
  const message = messageOf({ ...sample, files: sample.files?.map(withBytes) }, `${label}.input`);
  await readRequest(skill, message).catch((error: unknown) => {
    throw new Error(
      `${label} is a request that would be refused. ${summarizeError(error).message}`,
    );
  });
  const answers = toJson(sample.answers ?? {}, `${label}.answers`);
  const candidate = {
    output: sample.output === undefined ? undefined : toJson(sample.output, `${label}.output`),
    attachments: (sample.attachments ?? []).map(withBytes).map(toFilePart),
    answers: isObject(answers) ? answers : {},
  };
  const around = surroundings({ ...options, env: { ...options.env, ...sample.env } });
  const { signal } = new AbortController();

  // Every check runs, a `once` check too, and one that throws is not tried again.
  const judge: Trial["judge"] = async (draft) => {
    const threw = new Set<string>();
    const checks = Object.entries(skill.checks).map(([name, declared]) => {
      const asked = async (context: CheckContext): Promise<boolean | string | Unsure> => {
        try {
          return await declared(context);
        } catch (error) {
          threw.add(name);
          return `The check threw: ${summarizeError(error).message}`;
        }
      };
      return [name, check(asked, { ...optionsOf(declared), once: false })];
    });
    const watched = { ...skill, checks: Object.fromEntries(checks), approval: undefined };
    const subject: Case = { ...around, skill: watched, message, download, signal };
    const { findings, digest } = await examine(subject, draft);
    return { findings: findings.filter(({ passed }) => !passed), threw, digest };
  };
  return { label, sample, candidate, judge };
}

/** A sample that is kept as JSON has its files in base64. */
function withBytes(file: SampleFile): Attachment {
  if (!("base64" in file)) return file;
  return { filename: file.filename, mediaType: file.mediaType, bytes: fromBase64(file.base64) };
}

async function tryDamage(trials: Trial[]): Promise<Proof> {
  const proof: Proof = { tried: 0, missed: [] };
  for (const { label, sample, candidate: good, judge } of trials) {
    const request = sample.input ?? sample.text;
    const input = request === undefined ? undefined : toJson(request, "input");
    const intact = await judge(good);
    for (const { candidate, ...what } of damage(good, input)) {
      const { findings, digest } = await judge(candidate);
      // The schema has undone it, as by filling in a default.
      if (digest === intact.digest) continue;
      proof.tried++;
      // A warning stops nothing.
      if (findings.some(({ effect }) => effect !== "warn")) continue;
      const warned = findings.length > 0 && { warned: findings.map((found) => found.check) };
      proof.missed.push({ sample: label, ...what, output: candidate.output, ...warned });
    }
  }
  return proof;
}
