/**
 * A batch's schemas. They show the item's in the contract, and judge only what is around the
 * items: each of those is judged alone, by its own skill.
 */
import * as z from "zod";
import type { JsonObject } from "../lib/json.ts";
import { moveSchema } from "../lib/schema-refs.ts";
import { MAX_ITEMS } from "./batch-plan.ts";
import type { Schema } from "./context.ts";
import { isSchema, shapeOf } from "./shape.ts";

/** Where an item's schema stands if it has references into itself. */
const ITEM = "#/$defs/item";

export function batchInput(itemInput: Schema | undefined): Schema {
  const items = z
    .array(z.unknown())
    .max(MAX_ITEMS, `a batch takes ${MAX_ITEMS} items at most; split it`);
  return aroundItem(z.object({ items }), itemInput, "input", (item) => ({
    type: "object",
    properties: {
      items: {
        type: "array",
        maxItems: MAX_ITEMS,
        items: {
          anyOf: [item, { description: "Any other item fails alone." }],
        },
      },
    },
    required: ["items"],
  }));
}

export function batchOutput(itemOutput: Schema | undefined): Schema {
  const [text, count] = [{ type: "string" }, { type: "integer", minimum: 0 }];
  const around = z.object({ completed: z.int(), failed: z.int(), items: z.array(z.unknown()) });
  return aroundItem(around, itemOutput, "output", (item) => ({
    type: "object",
    properties: {
      completed: count,
      failed: count,
      items: {
        type: "array",
        description: "In the order sent. If the result would pass 10 MiB, get each by its taskId.",
        items: {
          type: "object",
          properties: {
            taskId: text,
            output: item,
            attachments: { type: "array", items: { type: "object" } },
            receipt: text,
            failure: {
              type: "object",
              properties: { kind: text, message: text },
              required: ["kind", "message"],
            },
          },
        },
      },
    },
    required: ["completed", "failed", "items"],
  }));
}

/** A schema that validates with `validator`, and whose JSON Schema `describe` builds around the item's. */
function aroundItem(
  validator: z.ZodType,
  itemSchema: Schema | undefined,
  side: "input" | "output",
  describe: (item: JsonObject) => JsonObject,
): Schema {
  const jsonSchema = (): JsonObject => {
    const own = isSchema(itemSchema) ? shapeOf(itemSchema, side).jsonSchema : {};
    const item = moveSchema(own, (pointer) => `${ITEM}${pointer}`);
    const hasReferences = JSON.stringify(item).includes('"$ref"');
    return {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      ...(hasReferences ? { ...describe({ $ref: ITEM }), $defs: { item } } : describe(item)),
    };
  };
  const { validate } = validator["~standard"];
  return {
    "~standard": {
      version: 1,
      vendor: "waybill",
      validate,
      jsonSchema: { input: jsonSchema, output: jsonSchema },
    },
  };
}
