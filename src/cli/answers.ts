/** Answers to an agent's questions: from `--answer`, and then from the person at the terminal. */
import type { PeerQuestion } from "../client/index.ts";
import { isObject, type Json } from "../lib/json.ts";
import { describesText } from "../skill/shape.ts";
import type { Terminal } from "./terminal.ts";
import { parseJson } from "./values.ts";

/** Nothing if no answer is left and there is nobody to ask. */
export async function answerTo(
  question: PeerQuestion,
  given: string[],
  terminal: Terminal,
): Promise<Json | undefined> {
  const { text, data, schema, refused } = question;
  if (refused) terminal.remark(`The answer was refused: ${refused}`, "red");
  else {
    for (const line of text.split(/\r?\n/)) terminal.remark(`? ${line}`, "yellow");
    if (data !== undefined) terminal.remark(`? ${JSON.stringify(data)}`, "dim");
  }

  const next = given.shift();
  if (next !== undefined) return readAs(next, schema);
  if (!isObject(schema?.properties)) return ask("Answer", schema, terminal);

  const fields: [string, Json][] = [];
  for (const [name, field] of Object.entries(schema.properties)) {
    const value = await ask(name, field, terminal);
    if (value === undefined) return undefined;
    const isRequired = Array.isArray(schema.required) && schema.required.includes(name);
    if (value !== "" || isRequired) fields.push([name, value]);
  }
  return Object.fromEntries(fields);
}

async function ask(label: string, schema: unknown, terminal: Terminal): Promise<Json | undefined> {
  const { enum: choices, type } = isObject(schema) ? schema : { enum: undefined, type: undefined };
  const hint = Array.isArray(choices) ? choices.join(", ") : type !== "string" && type;
  const typed = await terminal.prompt(`${label}${hint ? ` (${hint})` : ""}:`);
  return typed === undefined ? undefined : readAs(typed, schema);
}

/** Text stays text where text is wanted. Anything else is read as JSON, if it is that. */
function readAs(text: string, schema: unknown): Json {
  return !schema || describesText(schema) ? text : (parseJson(text, "answer") ?? text);
}
