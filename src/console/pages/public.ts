/** The page for a partner's engineer. It says nothing that the card and the contracts do not. */
import { contractOf, contractUrl } from "../../card/contract.ts";
import { JWKS_PATH } from "../../card/signed.ts";
import { fingerprint } from "../../keys/fingerprint.ts";
import { randomHex } from "../../lib/bytes.ts";
import { isObject, type Json } from "../../lib/json.ts";
import type { Service } from "../../service/service.ts";
import { skillsFor } from "../../skill/define.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import { LOGO, respond } from "../view/document.ts";
import { badge, card, code, columns, empty, facts, fold, link, small } from "../view/elements.ts";
import { type Content, type Html, html } from "../view/html.ts";

export async function publicPage({ agent, origin, keys }: Service): Promise<Response> {
  const skills = skillsFor(agent);
  const prints = await Promise.all((await keys()).jwks.keys.map(fingerprint));
  const address = (path: string): Html => code(origin + path);
  const cardPath = "/.well-known/agent-card.json";
  const { provider, documentationUrl } = agent;
  return respond(
    agent.name,
    html`<main class="public"><header><h1>${agent.name}</h1><p>${agent.description}</p></header>
${facts({
  Version: agent.version,
  "Run by": provider && link(provider.url, provider.organization),
  Protocol: "A2A 1.0 and 0.3",
  "Signed card": link(cardPath, "agent-card.json"),
  Documentation: documentationUrl && link(documentationUrl, documentationUrl),
})}
<h2>Skills</h2>${
      skills.length > 0
        ? skills.map((skill, at) => skillCard(skill, origin, at === 0))
        : empty("No public skills", "With your key, the extended card lists those granted to you.")
    }
<h2>Connect</h2>${columns(
      card("1. Get a key", [
        html`<p>Ask whoever runs this agent, and send it as ${code("Authorization: Bearer")}.
Or trade it for an OAuth token, or have your own identity provider registered.</p>`,
        facts({ "Client credentials": address("/oauth/token") }),
      ]),
      card("2. Send a task", [
        html`<p>Give any A2A client the card. The same ${code("messageId")} always gives the same
task, so it is safe to retry.</p>`,
        facts({ "JSON-RPC and HTTP+JSON": address("/a2a"), "A2A 0.3": address("/a2a/v0.3") }),
      ]),
    )}${columns(
      card(
        "3. Follow it",
        html`<p>Wait for the reply, stream it, poll, or give a webhook. A task may stop to ask you
a question. It ends by its deadline.</p>`,
      ),
      card("4. Check the receipt", [
        html`<p>A result leaves only once it has passed its checks, with a receipt signed by one of
${link(JWKS_PATH, "these keys")}.</p>`,
        facts({ Fingerprints: code(prints.join(" ")) }),
      ]),
    )}
<footer class="brand">${LOGO}${small(["Published with Waybill · ", link("/admin", "Console")])}</footer></main>`,
  );
}

function skillCard(skill: SkillDefinition, origin: string, isFirst: boolean): Html {
  const { name, description, input, output, accepts, checks, deadline, version } =
    contractOf(skill);
  return card(name, [
    html`<p>${description}</p>`,
    columns(
      html`<div>${small("You send")}${fieldsOf(input) ?? "Any message"}</div>`,
      html`<div>${small("You get")}${fieldsOf(output) ?? "Files"}</div>`,
    ),
    facts({
      "Every result has passed":
        checks.length > 0 &&
        html`<div class="row">${checks.map((check) => badge(check, "good"))}</div>`,
    }),
    facts({
      Id: code(skill.id),
      Version: version,
      Deadline: deadline,
      Files: accepts.join(", "),
      Contract: link(contractUrl(origin, skill.id), `${skill.id}.json`),
    }),
    fold("Try it", html`<pre>${curlFor(skill, origin)}</pre>`, isFirst),
  ]);
}

/** The top level of a JSON Schema. The contract has the rest. */
function fieldsOf(schema: Json | undefined): Content {
  if (!isObject(schema)) return undefined;
  const { properties, required } = schema;
  if (!isObject(properties)) return typeOf(schema);
  return Object.entries(properties).map(([name, field]) => {
    const isRequired = Array.isArray(required) && required.includes(name);
    const note = isObject(field) && typeof field.description === "string" && field.description;
    return html`<p class="row">${code(name)}${small([typeOf(field), !isRequired && ", optional", note && `. ${note}`])}</p>`;
  });
}

function typeOf(schema: Json): string {
  if (!isObject(schema)) return "JSON";
  if (Array.isArray(schema.enum)) return schema.enum.map((one) => JSON.stringify(one)).join(" | ");
  if (schema.type === "array" && schema.items) return `array of ${typeOf(schema.items)}`;
  return String(schema.type ?? "JSON");
}

function curlFor(skill: SkillDefinition, origin: string): string {
  const isText = !skill.input || skill.input.isText;
  const text = skill.examples.find((example) => isText || /^\s*[[{]/.test(example));
  const message = {
    messageId: `first-${randomHex(4)}`,
    role: "ROLE_USER",
    metadata: { skillId: skill.id },
    parts: [partOf(text ?? "…", isText)],
  };
  return `curl ${origin}/a2a/message:send -H "Authorization: Bearer $KEY" \\
  -H "Content-Type: application/json" -H "A2A-Version: 1.0" -d @- <<'END'
${JSON.stringify({ message })}
END`;
}

function partOf(text: string, isText: boolean): Json {
  try {
    return isText ? { text } : { data: JSON.parse(text) };
  } catch {
    return { data: { "…": "your input" } };
  }
}
