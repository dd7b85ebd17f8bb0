import { Hono } from "hono";
import { listOf } from "../../lib/list.ts";
import { parseWith } from "../../protocol/validate.ts";
import { PageQuery } from "../../service/admin/fields.ts";
import {
  AddOperatorRequest,
  addOperator,
  ChangeOperatorRequest,
  changeOperator,
  listOperators,
  replaceOperatorToken,
  revokeOperator,
} from "../../service/admin/operators.ts";
import type { OperatorAccount } from "../../store/directory/operators.ts";
import { redirect } from "../done.ts";
import { listPage, nextPage } from "../list.ts";
import { actor, type ConsoleEnv, formOf, requestIdOf, trimmed, type Visit } from "../request.ts";
import { secretsPage } from "../secrets.ts";
import { actions, badge, card, columns, empty, facts, link, small } from "../view/elements.ts";
import { label } from "../view/format.ts";
import {
  button,
  type Choice,
  type Controls,
  foldedForm,
  hidden,
  type Sheet,
  twoStep,
} from "../view/forms.ts";
import type { Content, Html } from "../view/html.ts";

const PATH = "/admin/operators";
const ROLES = ["reviewer", "admin", "worker"].map((role): Choice => [role, label(role)]);

export const operatorRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .basePath("/operators")
  .get("/", operatorsPage)
  .post("/", async (c) => {
    const typed = formOf(c);
    const { id, role, email, partners } = trimmed(typed);
    const requestId = requestIdOf(c);
    const request = { id, name: typed.name, role, email, partners: listOf(partners), requestId };
    return showToken(c, await addOperator(...actor(c), parseWith(AddOperatorRequest, request)));
  })
  .post("/:id", async (c) => {
    const typed = formOf(c);
    const { email = null, partners } = trimmed(typed);
    const all = { name: typed.name, email, partners: listOf(partners) ?? null };
    // Only what was edited, so that a colleague's change to the rest is not undone.
    const change = Object.fromEntries(
      Object.entries(all).filter(([field]) => typed[field] !== typed[`was:${field}`]),
    );
    await changeOperator(...actor(c), c.req.param("id"), parseWith(ChangeOperatorRequest, change));
    return redirect(c, "save");
  })
  .post("/:id/token", async (c) => {
    const requestId = requestIdOf(c);
    return showToken(c, await replaceOperatorToken(...actor(c), c.req.param("id"), { requestId }));
  })
  .post("/:id/revoke", async (c) => {
    await revokeOperator(...actor(c), c.req.param("id"));
    return redirect(c, "revoke");
  });

function operatorsPage(c: Visit): Promise<Response> {
  const { sheet } = c.var;
  return listPage(c, {
    section: "Operators",
    lead: "The people who run this agent. Give each their own, so that the record says who decided.",
    schema: PageQuery,
    filters: {},
    async draw(query) {
      const { operators, nextPageToken } = await listOperators(...actor(c), query);
      return [
        actions(
          foldedForm(sheet, "Add an operator", PATH, (controls) => [
            columns(
              controls.input("Id (permanent)", "id", { isRequired: true }),
              controls.select("Role", "role", ROLES),
            ),
            settings(controls),
            button("Add operator", "primary"),
          ]),
        ),
        operators.length > 0
          ? operators.map((operator) =>
              operatorCard(sheet, operator, operator.id === c.var.operator.id),
            )
          : empty("No operators yet", "So far, only the root token signs in."),
        nextPage(c, nextPageToken),
      ];
    },
  });
}

function operatorCard(sheet: Sheet, operator: OperatorAccount, isOwn: boolean): Html {
  const { id, name, role, email, partners, queues, revokedAt } = operator;
  const path = `${PATH}/${id}`;
  return card(
    [name, " ", revokedAt ? badge("Revoked", "plain") : badge(label(role), "good")],
    [
      facts({
        Id: id,
        "E-mail": email,
        Partners: role === "reviewer" && (partners?.join(", ") ?? "All"),
        Queues: queues?.join(", "),
      }),
      !revokedAt &&
        actions(
          foldedForm(sheet, "Change", path, (controls) => [
            settings(controls, operator),
            button("Save", "primary"),
          ]),
          // Either would end this sign-in half way, and a new token could go unseen.
          isOwn
            ? small(
                "This is you. Replace or revoke your own token with the command, or ask another admin.",
              )
            : [
                twoStep(
                  sheet,
                  "Replace the token",
                  "The old one stops working at once.",
                  `${path}/token`,
                ),
                twoStep(
                  sheet,
                  "Revoke",
                  "This is final: they can no longer sign in, and their open votes no longer count.",
                  `${path}/revoke`,
                ),
              ],
        ),
    ],
  );
}

function settings({ input }: Controls, operator?: OperatorAccount): Content {
  const [name, email, partners] = [operator?.name, operator?.email, operator?.partners?.join(", ")];
  return [
    hidden({ "was:name": name, "was:email": email, "was:partners": partners }),
    columns(
      input("Name", "name", { value: name }),
      input("E-mail, to sign in through Cloudflare Access", "email", {
        type: "email",
        value: email,
      }),
    ),
    (operator?.role ?? "reviewer") === "reviewer" &&
      input("Limit a reviewer to these partners", "partners", {
        value: partners,
        hint: "Their ids, with commas between. Empty means all.",
      }),
  ];
}

function showToken(
  c: Visit,
  made: { operator: OperatorAccount; token: string },
): Promise<Response> {
  const { name } = made.operator;
  const lead = link(PATH, "Back to the operators");
  return secretsPage(c, { section: "Operators", title: name, lead }, name, {
    Console: `${c.env.origin}/admin`,
    Token: made.token,
  });
}
