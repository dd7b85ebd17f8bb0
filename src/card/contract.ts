import { formatDuration } from "../lib/duration.ts";
import type { JsonObject } from "../lib/json.ts";
import type { SkillDefinition } from "../skill/types.ts";

/** What a partner can hold a skill to. The card carries its digest, under the card's signature. */
export interface Contract {
  skill: string;
  name: string;
  description: string;
  version: number;
  /** A JSON Schema. Without one, the skill takes any message. */
  input?: JsonObject;
  /** A JSON Schema. Without one, the result is only files. */
  output?: JsonObject;
  /** The media types of the files that it takes. */
  accepts: string[];
  /** The names of the checks that every result has passed. */
  checks: string[];
  /** How long a task can take at most, such as `"7 days"`. */
  deadline: string;
  /** Whether a send is answered with a task or with a direct message. */
  reply: "task" | "message";
}

export function contractOf(skill: SkillDefinition): Contract {
  return {
    skill: skill.id,
    name: skill.name,
    description: skill.description,
    version: skill.version,
    ...(skill.input && { input: skill.input.jsonSchema }),
    ...(skill.output && { output: skill.output.jsonSchema }),
    accepts: skill.accepts,
    checks: Object.keys(skill.checks),
    deadline: formatDuration(skill.limits.deadline),
    reply: skill.reply,
  };
}

export function contractUrl(origin: string, skillId: string): string {
  return `${origin}/contracts/${encodeURIComponent(skillId)}.json`;
}
