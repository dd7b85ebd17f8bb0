/**
 * An agent in the EU, on a platform that notes how it is asked for each object. Local workerd has no
 * jurisdictions. GET /noted gives the notes.
 */
import { DurableObject, exports, tracing, waitUntil } from "cloudflare:workers";
import { httpBackend, skill } from "waybill";
import * as z from "zod";
import { createAgent } from "../../src/agent.ts";
import { OBJECT_NAMES } from "../../src/lib/platform.ts";
import { traceWith } from "../../src/lib/trace.ts";

const noted = { objects: [] };

const namespace = (className, jurisdiction) => ({
  jurisdiction: (name) => namespace(className, name),
  getByName(name, placement) {
    noted.objects.push({ className, name, jurisdiction, ...placement });
    return exports[className].getByName(name, placement);
  },
});

traceWith(tracing);

const namespaces = Object.fromEntries(OBJECT_NAMES.map((name) => [name, namespace(name)]));
const app = createAgent(
  { DurableObject, exports: namespaces, waitUntil },
  {
    name: "Placed",
    description: "Stays in the EU.",
    version: "1.0.0",
    jurisdiction: "eu",
    skills: {
      relay: skill({
        description: "Asks its back end.",
        input: z.string(),
        output: z.string(),
        run: httpBackend((env) => ({ url: env.BACKEND_URL, token: "token" })),
        checks: { loud: ({ output }) => output.endsWith("!") || `${output} is too quiet.` },
      }),
    },
  },
);

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default {
  fetch: (request, env) =>
    request.url.endsWith("/noted") ? Response.json(noted) : app.fetch(request, env),
};
