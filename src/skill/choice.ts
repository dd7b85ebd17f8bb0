/** Which skill a new task is for. */
import { clip } from "../lib/errors.ts";
import { covers } from "../lib/media-type.ts";
import { ApiError, invalidField } from "../protocol/errors.ts";
import type { Message } from "../protocol/types.ts";
import type { Partner } from "./context.ts";
import { skillsFor } from "./define.ts";
import { readRequest } from "./request.ts";
import type { AgentDefinition, SkillDefinition } from "./types.ts";

export interface Asking {
  message: Message;
  skillId: string | undefined;
  partner: Partner;
  granted: string[] | undefined;
  env: Cloudflare.Env;
}

/** A skill of this partner's that takes the message. It never guesses between two. */
export async function chooseSkill(
  agent: AgentDefinition,
  asking: Asking,
): Promise<SkillDefinition> {
  const { message, skillId, partner, env } = asking;
  const skills = skillsFor(agent, asking.granted);
  if (skills.length === 0) throw new ApiError("FORBIDDEN", "You have not been granted any skill.");
  const choices = (): string => `yours are: ${skills.map(({ id }) => id).join(", ")}`;

  const named =
    skillId ??
    (await agent.route?.({
      message,
      partner,
      env,
      skills: skills.map(({ id, name, description, tags }) => ({ id, name, description, tags })),
    }));
  const chosen = named ? skills.find(({ id }) => id === named) : skills.length === 1 && skills[0];
  if (chosen) {
    await readRequest(chosen, message);
    return chosen;
  }
  if (skillId !== undefined) {
    // A private skill looks like one that does not exist.
    if (agent.skills.get(skillId)?.private === false) {
      throw new ApiError("FORBIDDEN", `You have not been granted "${skillId}"; ${choices()}.`);
    }
    throw invalidField(
      "metadata.skillId",
      `there is no skill "${clip(skillId, 80)}"; ${choices()}`,
    );
  }

  // What `route` meant for another skill is not handed to one that happens to fit.
  const [fitting, ...others] = named ? [] : await skillsThatFit(skills, message);
  if (fitting && others.length === 0) return fitting;
  throw invalidField("metadata.skillId", `say which skill this message is for; ${choices()}`);
}

/** Those whose schema takes the message or, if none does and it holds no data, those without one. */
async function skillsThatFit(
  skills: SkillDefinition[],
  message: Message,
): Promise<SkillDefinition[]> {
  const fitting: SkillDefinition[] = [];
  for (const skill of skills) {
    try {
      await readRequest(skill, message);
      fitting.push(skill);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }
  const typed = fitting.filter(({ input }) => input);
  return typed.length > 0 || message.parts.some((part) => "data" in part) ? typed : fitting;
}

/** What clients of A2A's early days send in place of a media type. */
const SHORT_MODES = new Map([
  ["text", "text/*"],
  ["data", "application/json"],
  ["json", "application/json"],
  ["*", "*/*"],
]);

/** The caller's `acceptedOutputModes` as media ranges. Throws if the result could not fit them. */
export function admitOutputModes(
  { id, output }: SkillDefinition,
  accepted: string[] | undefined,
): string[] | undefined {
  if (!accepted?.length) return undefined;
  const modes = accepted.map((mode) => SHORT_MODES.get(mode.toLowerCase()) ?? mode);
  const gives = output?.isText ? "text/plain" : "application/json";
  if (!output || covers(modes, gives)) return modes;
  throw new ApiError(
    "CONTENT_TYPE_NOT_SUPPORTED",
    `configuration.acceptedOutputModes: the skill "${id}" gives ${gives}. Add that, or send none.`,
  );
}
