import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { batch, skill } from "waybill";
import * as z from "zod";
import { validateJson } from "../../src/lib/schema.ts";
import { moveSchema } from "../../src/lib/schema-refs.ts";
import { openApiDocument } from "../../src/rest/openapi.ts";
import { defineAgent } from "../../src/skill/define.ts";
import { sampleOf } from "../../src/skill/sample.ts";
import { shapeOf, takesText } from "../../src/skill/shape.ts";

describe("a batch whose items' schema has references", () => {
  const Tree = z.object({
    size: z.int().meta({ id: "Size" }),
    get branches() {
      return z.array(Tree);
    },
  });
  const one = skill({ description: "Grows.", input: Tree, output: Tree, run() {}, checks: {} });
  const skills = { one, many: batch(one) };
  const agent = defineAgent({ name: "A", description: "B", version: "1", skills });
  const many = agent.skills.get("many");

  test("keeps them in its contract and in the OpenAPI document", () => {
    const { components } = openApiDocument(agent, "https://a.example", [many]);
    const published = { $ref: "#/components/schemas/many.Output", components };
    const result = (size) => ({
      completed: 1,
      failed: 0,
      items: [{ output: { size: 1, branches: [{ size, branches: [] }] } }],
    });
    for (const schema of [many.output.jsonSchema, published]) {
      expect(validateJson(schema, result(2), "result")).toEqual([]);
      expect(validateJson(schema, result("2"), "result")).toMatchObject([
        { field: "result.items[0].output.branches[0].size" },
      ]);
    }
  });

  test("has a sample that its items' skill takes", () => {
    expect(sampleOf(many.input.jsonSchema)).toEqual({ items: [{ size: 1, branches: [] }] });
  });
});

test.each(["Code", "a/b", "a~b", "a b", "100%"])("a reference to %j is followed", (id) => {
  const described = (schema) => shapeOf(schema, "input").jsonSchema;
  const code = z.literal("AB").meta({ id });
  expect(sampleOf(described(z.object({ code })))).toEqual({ code: "AB" });
  expect(takesText(described(z.union([z.object({}), code])))).toBe(true);
});

test("a sample stays small where its schema asks for millions of values", () => {
  const list = (items) => ({ type: "array", minItems: 100, items });
  expect(JSON.stringify(sampleOf(list(list(list({ type: "null" }))))).length).toBeLessThan(100_000);
});

const name = fc.constantFrom("a", "$ref", "const", "constructor", "__proto__");
const { schema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom({}, { type: "string" }, { const: { $ref: "#" } }, { $ref: "#/$defs/a" }),
    fc.record(
      {
        type: fc.constantFrom("object", "array", "string", "integer", ["null", "string"]),
        $ref: fc.string({ unit: fc.constantFrom("#", "/", "$defs", "a", "~", "%"), maxLength: 5 }),
        $defs: fc.record({ a: tie("schema") }),
        properties: fc.dictionary(name, tie("schema"), { maxKeys: 2 }),
        required: fc.array(name, { maxLength: 2 }),
        items: tie("schema"),
        minItems: fc.integer({ min: -1, max: 3 }),
        anyOf: fc.array(tie("schema"), { maxLength: 2 }),
        allOf: fc.array(tie("schema"), { maxLength: 2 }),
      },
      { requiredKeys: [] },
    ),
  ),
}));

test("any schema has a sample, takes text or not, and can be moved and moved back", async () => {
  await fc.assert(
    fc.property(schema, (made) => {
      const given = JSON.parse(JSON.stringify(made));
      expect(sampleOf(given)).toBeDefined();
      expect(takesText(given)).toBeTypeOf("boolean");
      const moved = moveSchema(given, (pointer) => `#/x${pointer}`);
      const back = moveSchema(moved, (pointer) => `#${pointer.slice(2)}`);
      expect(JSON.stringify(back)).toBe(JSON.stringify(given));
    }),
    { seed: 18, numRuns: 200 },
  );
});
