import { expect, test } from "vitest";
import { agent, skill } from "waybill";
import * as z from "zod";

const sound = { description: "Does a thing.", run: () => {}, checks: {} };
const publish = (skills, more) =>
  agent({ name: "A", description: "B", version: "1", skills, ...more });

test("an agent loads in plain Node", () => {
  expect(Object.keys(publish({ thing: skill(sound) }).objects)).toHaveLength(3);
});

test.each([
  [{ checks: undefined }, /checks: expected checks by name; \{\} says "schema only"/],
  [{ checks: { short: true } }, /checks\.short: expected a function/],
  [{ checks: { "output schema": () => true } }, /checks: "output schema" is not free/],
  [{ description: " " }, /description: must not be empty/],
  [{ input: { type: "string" } }, /input: expected a Standard Schema/],
  [{ output: z.date() }, /output: a contract needs its JSON Schema: Date/],
  [{ attempts: 0 }, /attempts: /],
  [{ atempts: 2 }, /atempts/],
  [{ accepts: ["pdf"] }, /accepts\[0\]: expected a type like/],
  [{ limits: { deadline: "soon" } }, /limits\.deadline: expected a duration/],
  [{ limits: { running: 900 } }, /limits\.running: expected a duration/],
  [{ approval: { approvers: 0 } }, /approval\.approvers: /],
  [{ reply: "message", approval: {} }, /approval: a skill with reply: "message" cannot wait/],
])("a mistake in %o names the skill and the option", (mistake, advice) => {
  const define = () => publish({ thing: skill({ ...sound, ...mistake }) });
  expect(define).toThrow(advice);
  expect(define).toThrow(/^Skill "thing", /);
});

test("a mistake in the agent names the option", () => {
  expect(() => publish({})).toThrow(/skills: an agent needs at least one skill/);
  expect(() => publish({ "a/b": skill(sound) })).toThrow(/Skill "a\/b", id: /);
  expect(() => publish({ thing: sound })).toThrow(/wrap them in skill/);
  expect(() => publish({ thing: skill(sound) }, { retention: "long" })).toThrow(/retention: /);
});
