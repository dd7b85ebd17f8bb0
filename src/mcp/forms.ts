/** A task's question as an elicitation, whose form can only be flat, and a filled form as its answer. */
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ElicitRequest,
  type ElicitRequestFormParams,
  type InputResponses,
  inputResponse,
  specTypeSchemas,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { isObject, type Json } from "../lib/json.ts";
import { invalidField } from "../protocol/errors.ts";
import { parseJsonText } from "../protocol/json.ts";
import type { Task } from "../protocol/types.ts";
import type { PlainTasks, Waiting } from "../service/plain/tasks.ts";
import type { PlainQuestion } from "../service/plain/view.ts";

type Fields = ElicitRequestFormParams["requestedSchema"];

interface Form {
  fields: Fields;
  /** What the person is told beside the question. */
  note?: string;
  answerIn(content: Record<string, Json>): Json | undefined;
}

const Declared = z.object({
  params: z.object({
    _meta: z.object({
      [CLIENT_CAPABILITIES_META_KEY]: z.object({ elicitation: z.looseObject({}) }),
    }),
  }),
});

/** Only a 2026 request declares this. A 2025 client does so at `initialize`, which is not kept. */
export function canFillForms(message: unknown): boolean {
  const { data } = Declared.safeParse(message);
  const modes = data?.params._meta[CLIENT_CAPABILITIES_META_KEY].elicitation;
  return modes !== undefined && ("form" in modes || !("url" in modes));
}

/** `objection` says why the last answer was refused. */
export function elicitationOf(question: PlainQuestion, objection?: string): ElicitRequest {
  const { fields, note } = formOf(question);
  const again = objection ?? (question.repeated && "That answer was not accepted.");
  const data = question.data !== undefined && JSON.stringify(question.data);
  const message = [again, question.text, data, note].filter(Boolean).join("\n\n");
  const params = { mode: "form", message, requestedSchema: fields } as const;
  return { method: "elicitation/create", params };
}

/** An accepted form answers the task, a declined one cancels it, and a dismissed one does nothing. */
export async function submitForm(
  tasks: PlainTasks,
  { taskId, question }: { taskId: string; question: PlainQuestion },
  responses: InputResponses | Record<string, unknown> | undefined,
  waiting: Waiting,
): Promise<Task | "dismissed" | "missing"> {
  const response = inputResponse(responses, question.id);
  if (response.kind !== "elicit") return "missing";
  if (response.action === "cancel") return "dismissed";
  if (response.action === "decline") return tasks.cancel(taskId);
  // The content came out of `JSON.parse`.
  const answer = formOf(question).answerIn((response.content ?? {}) as Record<string, Json>);
  if (answer === undefined) throw invalidField("answer", "is missing, or is not valid JSON");
  return tasks.answer(taskId, { ...waiting, parts: [{ data: answer }], questionId: question.id });
}

function formOf({ schema = { type: "string" } }: PlainQuestion): Form {
  const whole = isObject(schema.properties) && asFields(schema);
  if (whole) return { fields: whole, answerIn: (content) => content };
  const one = asFields({ type: "object", properties: { answer: schema }, required: ["answer"] });
  if (one) return { fields: one, answerIn: ({ answer }) => answer };
  return {
    fields: { type: "object", properties: { answer: { type: "string" } }, required: ["answer"] },
    note: `Answer with JSON that fits this schema: ${JSON.stringify(schema)}`,
    answerIn: ({ answer }) =>
      typeof answer === "string" ? parseJsonText(answer, "answer") : answer,
  };
}

/** The schema as a form, if it is flat. A rule that a form cannot show is left to the shard. */
function asFields(requestedSchema: object): Fields | undefined {
  const { validate } = specTypeSchemas.ElicitRequestFormParams["~standard"];
  const parsed = validate({ message: "", requestedSchema });
  if (parsed.issues) return undefined;
  const { type, properties, required } = parsed.value.requestedSchema;
  return { type, properties, ...(required && { required }) };
}
