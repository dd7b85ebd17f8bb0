/** Turns what an author wrote into definitions, or throws an error that names the mistake. */
import * as z from "zod";
import { DURATION_HINT, parseDuration } from "../lib/duration.ts";
import { SetupError, summarizeError } from "../lib/errors.ts";
import { formatPath, isObject } from "../lib/json.ts";
import type { Schema } from "./context.ts";
import { isSchema, SCHEMA_HINT, shapeOf } from "./shape.ts";
import type {
  AgentDefinition,
  AgentOptions,
  AnySkill,
  Check,
  CheckContext,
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
>(options: SkillOptions<I, O>): Skill<I, O> {
  // Validated by `agent()`, which knows the id to name in an error.
  return { options };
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

function callable<F>(): z.ZodType<F> {
  return z.custom<F>((value) => typeof value === "function", "expected a function");
}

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
  checks: z.record(z.string(), callable<Check>(), 'expected checks by name; {} says "schema only"'),
  attempts: count.min(1).default(3),
  onFailure: z.enum(["fail", "hold"]).default("fail"),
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
      steps: count.default(1000),
      questions: count.default(10),
      delegations: count.default(20),
      spend: z.record(z.string(), z.number().min(0)).default({}),
    })
    .prefault({}),
  version: count.default(1),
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
});

function parse<T>(subject: string, schema: z.ZodType<T>, options: unknown): T {
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  const mistakes = result.error.issues.map(
    ({ path, message }) => `${formatPath("", path) || "options"}: ${message}`,
  );
  throw new SetupError(`${subject}, ${mistakes.join("; ")}`);
}

export function defineSkill(id: string, declared: AnySkill): SkillDefinition {
  const subject = `Skill ${JSON.stringify(id)}`;
  const mistake = (text: string): SetupError => new SetupError(`${subject}, ${text}`);
  if (!/^[a-z0-9][\w-]{0,63}$/i.test(id)) {
    throw mistake("id: it stands in URLs, so use up to 64 letters, digits, - and _");
  }
  if (!isObject(declared?.options)) throw mistake("options: wrap them in skill({ ... })");
  const { name, tags, input, output, approval, samples, ...rest } = parse(
    subject,
    skillOptions,
    declared.options,
  );
  for (const taken of ["", ...Object.values(GATE_CHECKS)]) {
    if (taken in rest.checks) throw mistake(`checks: "${taken}" is not free; choose another name`);
  }
  if (rest.reply === "message" && (approval || rest.onFailure === "hold")) {
    const option = approval ? "approval" : "onFailure";
    throw mistake(`${option}: a skill with reply: "message" cannot wait for an operator`);
  }
  return {
    ...rest,
    id,
    name: name ?? id,
    tags: tags.length > 0 ? tags : [id],
    input,
    output,
    samples,
    approval: approval && {
      when: approval.when ?? ((): boolean => true),
      approvers: approval.approvers,
      within: approval.within,
    },
  };
}

export function defineAgent(options: AgentOptions): AgentDefinition {
  const { skills, ...rest } = parse("Agent", agentOptions, options);
  const defined = Object.entries(skills).map(([id, declared]) => defineSkill(id, declared));
  return { ...rest, skills: new Map(defined.map((definition) => [definition.id, definition])) };
}

/** The skills of a partner with these grants. Without grants: every public one. */
export function skillsFor(agent: AgentDefinition, granted?: readonly string[]): SkillDefinition[] {
  return [...agent.skills.values()].filter(({ id, private: hidden }) =>
    granted ? granted.includes(id) : !hidden,
  );
}
