/** What authors write, and the definitions that Waybill makes of it. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Duration } from "../lib/duration.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import type { Message } from "../protocol/types.ts";
import type {
  Attachment,
  AttemptContext,
  Partner,
  Schema,
  Spend,
  TaskContext,
  TaskFile,
} from "./context.ts";

/** What a check sees. All of it is frozen, and `output` is exactly what would be released. */
export interface CheckContext<Input = unknown, Output = unknown> {
  readonly input: Input;
  readonly text: string;
  readonly files: readonly TaskFile[];
  /** The partner's answers, by question name. */
  readonly answers: Readonly<Record<string, unknown>>;
  readonly output: Output;
  readonly attachments: readonly TaskFile[];
  readonly partner: Partner;
  readonly env: Cloudflare.Env;
  readonly signal: AbortSignal;
}

/** Only `true` passes. A string says what is wrong, to the next attempt and to the record. */
export type Check<Input = unknown, Output = unknown> = (
  context: CheckContext<Input, Output>,
) => boolean | string | Promise<boolean | string>;

/** A request with a result that is known to be good or bad. */
export interface Sample<Input = unknown, Output = unknown> {
  name?: string;
  input?: Input;
  text?: string;
  files?: Attachment[];
  answers?: Record<string, Json>;
  output?: Output;
  attachments?: Attachment[];
  /** Variables that the checks see for this sample, such as a made-up secret. */
  env?: Record<string, Json>;
}

export interface Samples<Input = unknown, Output = unknown> {
  good: Sample<Input, Output>[];
  /** A bad sample may name the check that must refuse it. */
  bad: (Sample<Input, Output> & { fails?: string })[];
}

type Parsed<S> = S extends Schema ? StandardSchemaV1.InferOutput<S> : undefined;
type Unparsed<S> = S extends Schema ? StandardSchemaV1.InferInput<S> : undefined;
// biome-ignore lint/suspicious/noConfusingVoidType: without an output schema, `run` returns nothing.
type Returned<S> = S extends Schema ? StandardSchemaV1.InferInput<S> : void;

export interface SkillOptions<I extends Schema | undefined, O extends Schema | undefined> {
  description: string;
  /** Default: the skill's id. */
  name?: string;
  /** Default: the skill's id. */
  tags?: string[];
  examples?: string[];
  /** A string schema reads the text; any other reads the data. Without it, any message will do. */
  input?: I;
  /** A string leaves as text and anything else as data. Without it, only attachments leave. */
  output?: O;
  /** Media types of the files that it takes, wildcards allowed. Default: none. */
  accepts?: string[];
  /** The work. It is replayed from the top, so effects and randomness go inside steps. */
  run(
    task: TaskContext<Parsed<NoInfer<I>>>,
    attempt: AttemptContext,
  ): Returned<NoInfer<O>> | Promise<Returned<NoInfer<O>>>;
  /** What a result must pass before it leaves, by name. `{}` says "the schema only". */
  checks: Record<string, Check<Parsed<NoInfer<I>>, Parsed<NoInfer<O>>>>;
  /** How many candidates to try. Default 3. */
  attempts?: number;
  /** `"hold"` hands a task that has used its attempts to an operator. Default `"fail"`. */
  onFailure?: "fail" | "hold";
  /** People sign off after the checks have passed. */
  approval?: {
    /** Whether this candidate needs approval. Anything but `false` says yes. Default: always. */
    when?(
      context: CheckContext<Parsed<NoInfer<I>>, Parsed<NoInfer<O>>>,
    ): boolean | Promise<boolean>;
    /** How many different operators. Default 1. */
    approvers?: number;
    /** How long they have before the task fails. Default: until its deadline. */
    within?: Duration;
  };
  /** For `proveChecks`. */
  samples?: Samples<Unparsed<NoInfer<I>>, Unparsed<NoInfer<O>>>;
  limits?: {
    /** From the first message to a terminal state. Default `"7 days"`. */
    deadline?: Duration;
    /** For one pass through `run` and the gate. Default `"15 minutes"`. */
    running?: Duration;
    /** Default 1,000. */
    steps?: number;
    /** Default 10. */
    questions?: number;
    /** Default 20. */
    delegations?: number;
    spend?: Spend;
  };
  /** Raise it when tasks in flight must not resume on the new code. Default 1. */
  version?: number;
  /** Only for partners that are granted it by name. */
  private?: boolean;
  /** `"message"` answers with a direct A2A Message. Such a skill cannot wait. */
  reply?: "task" | "message";
}

/** A skill, as `skill()` returns it. */
export interface Skill<
  I extends Schema | undefined = Schema | undefined,
  O extends Schema | undefined = Schema | undefined,
> {
  readonly options: SkillOptions<I, O>;
}

/** A skill with its schemas' types erased, so that different skills fit in one record. */
export interface AnySkill {
  readonly options: { description: string };
}

export interface RouteContext {
  message: Message;
  partner: Partner;
  /** The skills that this partner may use. */
  skills: { id: string; name: string; description: string; tags: string[] }[];
  env: Cloudflare.Env;
}

export interface AgentOptions {
  name: string;
  description: string;
  version: string;
  skills: Record<string, AnySkill>;
  provider?: { organization: string; url: string };
  documentationUrl?: string;
  /** How long finished tasks are kept. Default `"90 days"`. */
  retention?: Duration;
  /** Picks the skill for a message that names none. */
  route?(context: RouteContext): string | undefined | Promise<string | undefined>;
}

/** A schema with its JSON Schema. `isText` says that it describes a string. */
export interface Shape {
  schema: Schema;
  jsonSchema: JsonObject;
  isText: boolean;
}

/** A skill that has been validated, with its defaults filled in and durations in milliseconds. */
export interface SkillDefinition {
  id: string;
  name: string;
  description: string;
  tags: string[];
  examples: string[];
  input: Shape | undefined;
  output: Shape | undefined;
  accepts: string[];
  run(task: TaskContext, attempt: AttemptContext): unknown;
  checks: Record<string, Check>;
  attempts: number;
  onFailure: "fail" | "hold";
  approval:
    | { when(context: CheckContext): unknown; approvers: number; within: number | undefined }
    | undefined;
  samples: Samples | undefined;
  limits: {
    deadline: number;
    running: number;
    steps: number;
    questions: number;
    delegations: number;
    spend: Spend;
  };
  version: number;
  private: boolean;
  reply: "task" | "message";
}

export interface AgentDefinition extends Omit<AgentOptions, "skills" | "retention"> {
  skills: ReadonlyMap<string, SkillDefinition>;
  retention: number;
}
