import { Hono } from "hono";
import type { InboxItem } from "../../directory/inbox.ts";
import { parseWith } from "../../protocol/validate.ts";
import { RetryHeldRequest, retryHeld } from "../../service/admin/bulk.ts";
import { dismissUndelivered, InboxQuery, listInbox } from "../../service/admin/inbox.ts";
import { redirect } from "../done.ts";
import { anyOf, listPage, nextPage } from "../list.ts";
import { type Names, namesOf } from "../names.ts";
import { actor, type ConsoleEnv, formOf, queryOf, requestIdOf, type Visit } from "../request.ts";
import { actions, badge, empty, link, small, type Tone, table } from "../view/elements.ts";
import { count, label, when } from "../view/format.ts";
import { type Fields, hidden, twoStep } from "../view/forms.ts";
import { type Content, html } from "../view/html.ts";
import { partnerPath, shortId, taskPath, withQuery } from "../view/links.ts";

const TONES: Record<InboxItem["kind"], Tone> = {
  approval: "busy",
  held: "warn",
  error: "bad",
  authorization: "busy",
  version: "warn",
  crashed: "bad",
  "dead-letter": "bad",
  undelivered: "bad",
  peer: "warn",
  storage: "bad",
};

export const inboxRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get("/", inboxPage)
  .post("/partners/:partnerId/undelivered/:position/dismiss", async (c) => {
    await dismissUndelivered(...actor(c), c.req.param());
    return redirect(c, "dismiss");
  })
  .post("/inbox/retry", async (c) => {
    const { skill, partner, kind } = c.req.query();
    const requestId = requestIdOf(c);
    const request = { skill, partner, kind, until: formOf(c).until, requestId };
    const done = await retryHeld(...actor(c), parseWith(RetryHeldRequest, request));
    return redirect(c, done.remaining || done.skipped ? "retry-some" : "retry-all", done.retried);
  });

function inboxPage(c: Visit): Promise<Response> {
  return listPage(c, {
    section: "Inbox",
    lead: "All that waits for a person, oldest first.",
    schema: InboxQuery,
    filters: {
      kind: anyOf(Object.keys(TONES)),
      skill: anyOf(c.env.agent.skills.keys(), String),
      partner: "partner",
    },
    async draw(query) {
      const { items, nextPageToken } = await listInbox(...actor(c), query);
      const names = await namesOf(
        c,
        items,
        items.flatMap(({ approvedBy = [] }) => approvedBy),
      );
      const rows = items.map((item) => [
        titleOf(c, item),
        [badge(label(item.kind), TONES[item.kind]), marksOf(item, names, c.var.operator.id)],
        names.partner(item.partnerId),
        when(item.since),
        item.expiresAt && when(item.expiresAt),
      ]);
      return [
        retryForms(c, items),
        rows.length > 0
          ? table(["Item", "Kind", "Partner", "Since", "Expires"], rows)
          : empty(
              "Nothing waits here",
              "Results to approve, held tasks and notifications that never arrived come to the inbox.",
            ),
        nextPage(c, nextPageToken),
      ];
    },
  });
}

/** A link to an item's task carries the inbox's filter and the item's place in it. */
function itemPath(item: InboxItem, filter: Fields): string {
  return withQuery(taskPath(item), { ...filter, item: `${item.position}` });
}

function filterOf(c: Visit): Fields {
  const { kind, skill, partner } = queryOf(c);
  return { kind, skill, partner };
}

/**
 * A task page's links to the inbox and to its next item, or else its oldest, under the filter that
 * led there. They pass over this task's items and those that have this operator's vote.
 */
export async function onwardLinks(c: Visit, taskId: string): Promise<Content> {
  const filter = filterOf(c);
  const isNext = (item: InboxItem): boolean =>
    hasPage(item) && item.taskId !== taskId && !item.approvedBy?.includes(c.var.operator.id);
  const after = async (pageToken?: string): Promise<InboxItem | undefined> => {
    const { data } = InboxQuery.safeParse({ ...filter, pageToken, pageSize: 100 });
    return data && (await listInbox(...actor(c), data)).items.find(isNext);
  };
  const { item } = queryOf(c);
  const next = (item && (await after(item))) || (await after());
  return html`<p class="row">${
    next && html`<a class="button" rel="next" href="${itemPath(next, filter)}">Next item →</a>`
  }<a class="button" href="${withQuery("/admin", filter)}">Back to the inbox</a></p>`;
}

function titleOf(c: Visit, item: InboxItem): Content {
  const { peerId, taskId, reference, summary, skill } = item;
  if (peerId) {
    const accepting = link("/admin/peers", "accepts its new card");
    return [`The peer ${peerId} is not called until an admin `, accepting, "."];
  }
  if (!taskId) return summary;
  const title = reference ?? summary;
  const about = [reference && small(summary), small(`${skill} · ${shortId(taskId)}`)];
  if (hasPage(item)) return [link(itemPath(item, filterOf(c)), title), about];
  const path = `${partnerPath(item.partnerId)}/undelivered/${item.position}/dismiss`;
  const warning = "This is final: nothing else says that it never arrived.";
  return [title, about, actions(twoStep(c.var.sheet, "Dismiss", warning, path))];
}

/** A note of what never arrived outlives its task. */
function hasPage({ taskId, kind }: InboxItem): boolean {
  return !!taskId && kind !== "undelivered";
}

function marksOf(item: InboxItem, names: Names, me: string): Content {
  const { approvedBy = [], attemptsLeft, doubts } = item;
  const others = approvedBy.filter((id) => id !== me).map(names.operator);
  return [
    approvedBy.includes(me) && [" ", badge("You approved", "good")],
    doubts && [" ", badge(count(doubts.length, "doubt"), "warn"), small(doubts.join(", "))],
    others.length > 0 && small(`Approved by ${others.join(", ")}`),
    attemptsLeft !== undefined &&
      small(attemptsLeft > 0 ? `${count(attemptsLeft, "attempt")} left` : "Last attempt"),
  ];
}

/** One for each skill and kind of item on this page that can be retried. */
function retryForms(c: Visit, items: InboxItem[]): Content {
  const { partner } = filterOf(c);
  const whose = partner ? "of this partner" : "of every partner";
  const retryable = items.filter(({ actions }) => actions.some(({ name }) => name === "retry"));
  const groups = new Map(retryable.map((item) => [`${item.skill} ${item.kind}`, item]));
  const forms = [...groups.values()].map(({ skill, kind }) =>
    twoStep(
      c.var.sheet,
      `Retry all of ${skill} (${kind})`,
      `Every task of ${skill} that is in the inbox as “${label(kind)}” runs again, ${whose}.`,
      withQuery("/admin/inbox/retry", { skill, kind, partner }),
      () => hidden({ until: new Date().toISOString() }),
    ),
  );
  return forms.length > 0 && actions(forms);
}
