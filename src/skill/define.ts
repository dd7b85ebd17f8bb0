/** Turns what an author wrote into definitions, or throws an error that names the mistake. */
import * as z from "zod";
import { MiB } from "../lib/bytes.ts";
import { DURATION_HINT, parseDuration } from "../lib/duration.ts";
import { SetupError, summarizeError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { JURISDICTIONS } from "../lib/platform.ts";
import { BATCH_PLAN, type BatchPlan } from "./batch-plan.ts";
import { standingOf } from "./check.ts";
import type { Schema } from "./context.ts";
import { callable, parseOptions } from "./options.ts";
import { isSchema, SCHEMA_HINT, shapeOf } from "./shape.ts";
import type {
  AgentDefinition,
  AgentOptions,
  AnyCheck,
  AnySkill,
  CheckContext,
  OlderInputs,
  OlderVersion,
  Protocol,
  Samples,
  Shape,
  Skill,
  SkillDefinition,
  SkillOptions,
} from "./types.ts";

/** The names under which the gate reports its own findings. */
export const GATE_CHECKS = {
  schema: "output schema",
  accept: "acceptance condition",
  outputModes: "accepted output modes",
  approval: "operator approval",
} as const;

/**
 * Declares one thing that the agent can do: its contract, its work and its checks.
 *
 * @example
 * const shout = skill({
 *   description: "Repeats a text in capitals.",
 *   input: z.string(),
 *   output: z.string(),
 *   run: (task) => task.input.toUpperCase(),
 *   checks: { "says something": ({ output }) => output.trim() !== "" },
 * });
 */
export function skill<
  I extends Schema | undefined = undefined,
  O extends Schema | undefined = undefined,
  Older extends OlderInputs = OlderInputs,
>(options: SkillOptions<I, O, Older>): Skill<I, O> {
  // Validated by `agent()`, which knows the id to name in an error.
  return { options: options as SkillOptions<I, O> };
}

const words = z.string().trim().min(1, "must not be empty");
const count = z.int().min(0);
const link = z.url({ protocol: /^https?$/ });
const duration = z.unknown().transform((value, context) => {
  const milliseconds = parseDuration(value);
  if (milliseconds) return milliseconds;
  context.addIssue(DURATION_HINT);
  return z.NEVER;
});

function shape(side: "input" | "output"): z.ZodType<Shape> {
  return z.custom<Schema>(isSchema, SCHEMA_HINT).transform((schema, context) => {
    try {
      return shapeOf(schema, side);
    } catch (error) {
      context.addIssue(`a contract needs its JSON Schema: ${summarizeError(error).message}`);
      return z.NEVER;
    }
  });
}

const skillOptions = z.strictObject({
  description: words,
  name: words.optional(),
  tags: z.array(words).default([]),
  examples: z.array(words).default([]),
  input: shape("input").optional(),
  output: shape("output").optional(),
  accepts: z
    .array(z.string().regex(/^(\*\/\*|[\w.+-]+\/(\*|[\w.+-]+))$/, 'expected a type like "image/*"'))
    .default([]),
  run: callable<SkillDefinition["run"]>(),
  checks: z.record(
    z.string(),
    callable<AnyCheck>(),
    'expected checks by name; {} says "schema only"',
  ),
  reference: callable<SkillDefinition["reference"]>().optional(),
  attempts: count.min(1).default(3),
  onFailure: z.enum(["fail", "hold"]).default("fail"),
  onError: z.enum(["fail", "hold"]).default("fail"),
  concurrency: count.min(1).optional(),
  approval: z
    .strictObject({
      when: callable<(context: CheckContext) => unknown>().optional(),
      approvers: count.min(1).default(1),
      within: duration.optional(),
    })
    .optional(),
  samples: z
    .custom<Samples>(
      (value) => isObject(value) && Array.isArray(value.good) && Array.isArray(value.bad),
      "expected { good: [...], bad: [...] }",
    )
    .optional(),
  limits: z
    .strictObject({
      deadline: duration.prefault("7 days"),
      running: duration.prefault("15 minutes"),
      outage: duration.prefault("1 hour"),
      steps: count.default(1000),
      questions: count.default(10),
      delegations: count.default(20),
      spend: z.record(z.string(), z.number().min(0)).default({}),
    })
    .prefault({}),
  version: count.default(1),
  older: z
    .record(
      z.string(),
      z.strictObject({ input: shape("input"), upgrade: callable<OlderVersion["upgrade"]>() }),
    )
    .default({}),
  fromText: callable<SkillDefinition["fromText"]>().optional(),
  private: z.boolean().default(false),
  reply: z.enum(["task", "message"]).default("task"),
});

const agentOptions = z.strictObject({
  name: words,
  description: words,
  version: words,
  skills: z
    .record(z.string(), z.custom<AnySkill>())
    .refine((skills) => Object.keys(skills).length > 0, "an agent needs at least one skill"),
  provider: z.strictObject({ organization: words, url: link }).optional(),
  documentationUrl: link.optional(),
  retention: duration.prefault("90 days"),
  route: callable<AgentOptions["route"]>().optional(),
  files: callable<AgentOptions["files"]>().optional(),
  maxFileSize: count.min(1).default(1024 * MiB),
  jurisdiction: z.enum(JURISDICTIONS).optional(),
  protocols: z
    .array(
      z.custom<Protocol>(
        (value) => isObject(value) && typeof value.routes === "function",
        "expected mcp() or rest(), with the parentheses",
      ),
    )
    .refine(
      (protocols) => new Set(protocols.map(({ name }) => name)).size === protocols.length,
      "each may be given once",
    )
    .default([]),
});

export function defineSkill(
  id: string,
  declared: AnySkill,
  skills: Record<string, AnySkill> = {},
): SkillDefinition {
  const subject = `Skill ${JSON.stringify(id)}`;
  const mistake = (text: string): SetupError => new SetupError(`${subject}, ${text}`);
  if (!/^[a-z0-9][\w-]{0,63}$/i.test(id)) {
    throw mistake("id: it stands in URLs, so use up to 64 letters, digits, - and _");
  }
  if (!isObject(declared?.options)) throw mistake("options: wrap them in skill({ ... })");
  const { name, tags, input, output, approval, samples, older, ...rest } = parseOptions(
    subject,
    skillOptions,
    declared.options,
  );
  for (const taken of ["", ...Object.values(GATE_CHECKS)]) {
    if (taken in rest.checks) throw mistake(`checks: "${taken}" is not free; choose another name`);
  }
  const holds = (["onFailure", "onError"] as const).find((option) => rest[option] === "hold");
  const waits = approval ? "approval" : holds;
  if (rest.reply === "message" && waits) {
    throw mistake(`${waits}: a skill with reply: "message" cannot wait for an operator`);
  }
  const reviewed = Object.entries(rest.checks).find(([, one]) => standingOf(one) === "reviewable");
  if (rest.reply === "message" && reviewed) {
    throw mistake(
      `checks["${reviewed[0]}"]: a skill with reply: "message" cannot wait for a reviewer`,
    );
  }
  const earlier = Object.entries(older).map(([key, version]) => {
    if (!/^(0|[1-9]\d*)$/.test(key) || Number(key) >= rest.version) {
      throw mistake(
        `older: "${key}" is not a whole number below version, which is ${rest.version}`,
      );
    }
    return { ...version, version: Number(key) };
  });
  if (!input && earlier.length > 0) throw mistake("older: it upgrades to `input`, so add that");
  if (rest.fromText && (!input || input.isText)) {
    throw mistake("fromText: it makes data of prose, so it needs an `input` that is not a string");
  }
  return {
    ...rest,
    older: earlier.toSorted((a, b) => b.version - a.version),
    id,
    name: name ?? id,
    tags: tags.length > 0 ? tags : [id],
    input,
    output,
    samples,
    batch: defineBatch(declared, skills, mistake),
    approval: approval && {
      when: approval.when ?? ((): boolean => true),
      approvers: approval.approvers,
      within: approval.within,
    },
  };
}

function defineBatch(
  declared: AnySkill,
  skills: Record<string, AnySkill>,
  mistake: (text: string) => SetupError,
): SkillDefinition["batch"] {
  const plan: BatchPlan<AnySkill> | undefined = Reflect.get(declared, BATCH_PLAN);
  if (!plan) return undefined;
  const named = Object.entries(skills);
  // `waybill/testing` runs a skill without an agent.
  const id = named.length === 0 ? "item" : named.find(([, one]) => one === plan.item)?.[0];
  if (id === undefined) {
    throw mistake("batch: its items are tasks, so add their skill to `skills` too");
  }
  return { ...plan, item: defineSkill(id, plan.item) };
}

export function defineAgent(options: AgentOptions): AgentDefinition {
  const { skills, ...rest } = parseOptions("Agent", agentOptions, options);
  if (options.maxFileSize !== undefined && !rest.files) {
    throw new SetupError("Agent, maxFileSize: it limits what is stored in `files`, so add that");
  }
  const defined = Object.entries(skills).map(([id, declared]) => defineSkill(id, declared, skills));
  return { ...rest, skills: new Map(defined.map((definition) => [definition.id, definition])) };
}

/** The skills of a partner with these grants. Without grants: every public one. */
export function skillsFor(agent: AgentDefinition, granted?: readonly string[]): SkillDefinition[] {
  return [...agent.skills.values()].filter(({ id, private: hidden }) =>
    granted ? granted.includes(id) : !hidden,
  );
}
