/**
 * What one side of a call between a Worker and its objects is running. For a while after a deploy
 * the two can differ, and the platform does not say which is the newer.
 */
import { createHash } from "node:crypto";
import { contractOf } from "../card/contract.ts";
import { publicKeysOf } from "../keys/keyring.ts";
import { readSettings } from "../lib/settings.ts";
import type { AgentDefinition, SkillDefinition } from "../skill/types.ts";

/** It crosses RPC as JSON, between releases too: add to it, and change nothing. */
interface Build {
  version: string;
  /** By id: the skill's version, and a digest of what it takes and promises. */
  skills: Record<string, [version: number, terms: string]>;
  /** The signing keys that it publishes, the one that it signs with first. */
  keys: string[];
}

const known = new WeakMap<AgentDefinition, { keys: unknown; build: string }>();

/** Equal texts are equal builds. */
export function buildOf(agent: AgentDefinition, env: unknown): string {
  const { keys } = readSettings(env);
  const last = known.get(agent);
  if (last && last.keys === keys) return last.build;
  const skills = [...agent.skills.values()].map((one) => [one.id, [one.version, termsOf(one)]]);
  const build = JSON.stringify({
    version: agent.version,
    skills: Object.fromEntries(skills),
    keys: publicKeysOf(keys).map(shortDigest),
  } satisfies Build);
  known.set(agent, { keys, build });
  return build;
}

/** Equal for builds whose skills have the same versions. */
export function versionsIn(build: string | undefined): string {
  const { skills = {} }: Partial<Build> = JSON.parse(build ?? "{}");
  return Object.entries(skills)
    .map(([id, [version]]) => `${id}@${version}`)
    .join();
}

/**
 * A schema's `default` may come from a function, and so differ between two isolates of one build.
 * Neither would ever catch up with the other.
 */
function termsOf(skill: SkillDefinition): string {
  const { name: _, description: __, ...terms } = contractOf(skill);
  return shortDigest(JSON.stringify(terms, (key, value) => (key === "default" ? null : value)));
}

function shortDigest(text: string): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, 8);
}

export interface Skew {
  /** The caller has something that the object lacks. */
  isBehind: boolean;
  /** The two would sign with different keys. */
  signsOtherwise: boolean;
  /** The caller has a newer key, and no longer publishes the one that the object signs with. */
  isKeyWithdrawn: boolean;
}

/** How an object's build stands to its caller's. Where neither is plainly newer, it is behind. */
export function skewOf(object: string, caller: string): Skew {
  const own: Build = JSON.parse(object);
  const theirs: Build = JSON.parse(caller);
  const [ownKey = "", theirKey = ""] = [own.keys[0], theirs.keys[0]];
  const lacksKey = !own.keys.includes(theirKey);
  const lacksSkill = Object.entries(theirs.skills).some(([id, [version, terms]]) => {
    const [ownVersion, ownTerms] = (Object.hasOwn(own.skills, id) && own.skills[id]) || [-1, ""];
    return ownVersion === version ? ownTerms !== terms : ownVersion < version;
  });
  const isOlder = own.version.localeCompare(theirs.version, "en", { numeric: true }) < 0;
  return {
    isBehind: lacksKey || lacksSkill || isOlder,
    signsOtherwise: ownKey !== theirKey,
    isKeyWithdrawn: lacksKey && !theirs.keys.includes(ownKey),
  };
}
