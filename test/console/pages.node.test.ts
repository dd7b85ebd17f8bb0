import { calculateJwkThumbprint, type JWK } from "jose";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Json } from "../../src/lib/json.ts";
import { Partner, resultOf } from "../support/client.ts";
import { startReceiver } from "../support/receiver.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";
import { freshSettings } from "../support/settings.ts";
import { until } from "../support/until.ts";
import { ENTRY, type Page, signIn, taskPath, Visitor } from "./visitor.ts";

let runtime: Runtime;
let partner: Partner;
let root: Visitor;
beforeAll(async () => {
  runtime = await startRuntime({ entry: ENTRY });
  partner = await runtime.admin.addPartner();
  root = await signIn(runtime.admin);
});
afterAll(() => runtime.stop());

/** Sends drafts for review, and opens the task's page once it shows `text`. */
async function review(
  drafts: Json[],
  text = "Your decision",
  file?: string,
): Promise<[Page, string]> {
  const task = await partner.start({ skill: "review", data: { drafts, ...(file && { file }) } });
  return [await root.see(taskPath(partner, task), text), task.id];
}

describe("a reviewer", () => {
  test("goes from the inbox to the candidate, its verdicts and its changes, and approves", async () => {
    const own = await runtime.admin.addPartner();
    const reviewer = await runtime.admin.addOperator("reviewer");
    const visitor = await signIn(reviewer);
    const drafts = [
      { title: "Same", body: "a bad day out" },
      { title: "Same", body: "a fine day out" },
    ];
    const { id } = await own.start({ skill: "review", text: "Be brief.", data: { drafts } });
    const inbox = await visitor.see(`/admin?partner=${own.id}&kind=`, "waits for approval");
    const page = await visitor.open(inbox.href("A result waits for approval."));
    expect(page.all("h2").slice(0, 4)).toEqual([
      "Request",
      "Candidate, attempt 2",
      "Checks",
      "Changes since attempt 1",
    ]);
    expect(page.all("section")[0]).toContain("Be brief.");
    expect(page.all("section")[2]).toContain("Passedis not bad");
    expect(page.all("section")[3]).toContain("Failedis not badFound in:");
    expect([page.all("del"), page.all("ins")]).toEqual([["bad"], ["fine"]]);

    await visitor.press(page, "Approve", { note: "Reads well" });
    expect(resultOf(await own.waitFor(id, "COMPLETED"))).toEqual(drafts[1]);
    const after = await visitor.open(page.url.href);
    expect(after.text).toMatch(
      new RegExp(`Request received.*${reviewer.id} approvedReads well.*Released`, "s"),
    );
    await visitor.see(`/admin?partner=${own.id}`, "Nothing waits here");
  });

  test("refuses with a note, and cannot approve the next draft from the old page", async () => {
    const [old, id] = await review(["first", "second"]);
    await root.press(old, "Refuse", { note: "Too short" });
    await until(async () => (await root.open(old.url.href)).text.includes("Candidate, attempt 2"));
    const stale = await root.press(old, "Approve");
    expect(stale.status).toBe(409);
    expect(stale.text).toMatch(/stale.*second.*operator approvalToo short/s);
    expect((await partner.get(id)).status.state).toBe("TASK_STATE_WORKING");
  });

  test("votes once where two must approve", async () => {
    const task = await partner.start({ skill: "countersign", text: "go" });
    const voted = await root.press(await root.see(taskPath(partner, task), "0 of 2"), "Approve");
    expect(voted.text).toContain("1 of 2 approvals: root.");
    expect(voted.all("button")).not.toContain("Approve");
    const second = await signIn(await runtime.admin.addOperator("reviewer"));
    await second.press(await second.open(taskPath(partner, task)), "Approve");
    await partner.waitFor(task.id, "COMPLETED");
  });

  test.each([
    ["Authorise", "COMPLETED"],
    ["Deny and reject the task", "REJECTED"],
    ["Cancel the task", "CANCELED"],
  ] as const)("settles an authorisation: %s", async (button, state) => {
    const task = await partner.send({ skill: "grant", text: "go" });
    await root.press(await root.open(taskPath(partner, task)), button);
    await partner.waitFor(task.id, state);
  });

  test("retries or fails a held task", async () => {
    const [page, id] = await review(["bad", "bad too", "good"], "No attempt passed");
    await root.press(page, "Try once more");
    await root.press(await root.see(page.url.href, "Your decision"), "Refuse");
    await root.press(await root.see(page.url.href, "No attempt passed"), "Fail the task");
    await partner.waitFor(id, "FAILED");
  });

  test("corrects a held result, and keeps what was typed after a slip", async () => {
    const [page, id] = await review([{ text: "bad\u202e\u{e0041}" }], "No attempt passed");
    const offered = page.all("textarea")[1] ?? "";
    expect(offered).toContain('"bad\\u202e\\udb40\\udc41"');
    const slip = await root.press(page, "Check this result", { output: '{"text": oops}' });
    expect(slip).toMatchObject({
      status: 400,
      text: expect.stringContaining("output: expected JSON"),
    });
    expect(slip.all("textarea")).toContain('\n{"text": oops}');
    await root.press(slip, "Check this result", { output: offered.replace("bad", "good") });
    await root.press(await root.see(page.url.href, "Your decision"), "Approve");
    expect(resultOf(await partner.waitFor(id, "COMPLETED"))).toEqual({
      text: "good\u202e\u{e0041}",
    });
  });

  test("corrects text as text, and a correction that fails a check is held again", async () => {
    const { id } = await partner.start({ skill: "memo", text: "go" });
    const page = await root.see(taskPath(partner, { id }), "No attempt passed");
    await root.press(page, "Check this result", { output: "still bad" });
    const again = await root.see(page.url.href, "Found in: still bad");
    await root.press(await root.see(again.url.href, "No attempt passed"), "Check this result", {
      output: "\n1\n2",
    });
    expect(resultOf(await partner.waitFor(id, "COMPLETED"))).toBe("\n1\n2");
  });

  test("dismisses one dead letter, and replays the rest in order", async () => {
    await using hook = await startReceiver(410);
    const own = await runtime.admin.addPartner();
    const configuration = { taskPushNotificationConfig: { url: hook.url } };
    const path = taskPath(own, await own.send({ skill: "echo", text: "hello", configuration }));
    const page = await root.press(await root.see(path, "Replay all 3"), "Dismiss");
    expect(page.url.pathname).toBe(path);
    hook.behave(200);
    await root.press(page, "Replay all 2 dead letters, in order");
    const events = (await hook.waitFor(2)).map(({ body }) => Object.keys(JSON.parse(body)));
    expect(events).toEqual([["artifactUpdate"], ["statusUpdate"]]);
    await root.see(`/admin/deliveries?partner=${own.id}`, "Nothing undelivered");
  });

  test("sees a result once, though it left as data and as text", async () => {
    const text = JSON.stringify({ drafts: [{ title: "Only once" }] });
    const task = await partner.start({ skill: "review", text });
    await root.press(await root.see(taskPath(partner, task), "Your decision"), "Approve");
    expect((await partner.waitFor(task.id, "COMPLETED")).artifacts[0].parts).toHaveLength(2);
    const page = await root.see(taskPath(partner, task), "Released result");
    const shown = page.all("section").find((section) => section.startsWith("Released result"));
    expect(shown.match(/Only once/g)).toHaveLength(1);
  });

  test("restarts a task on its skill's new version, and dismisses one that kept crashing", async () => {
    await using own = await startRuntime({ entry: ENTRY });
    const sender = await own.admin.addPartner();
    const visitor = await signIn(own.admin);
    const changed = taskPath(sender, await sender.send({ skill: "grant", text: "go" }));
    const stalled = await sender.start({ skill: "stall", text: "go" });
    await until(async () => {
      await own.restart({ vars: { VERSION: "2" } });
      return (await sender.get(stalled.id)).status.state === "TASK_STATE_FAILED";
    }, "the task to be given up");
    const dismissed = await visitor.press(await visitor.open(taskPath(sender, stalled)), "Dismiss");
    expect(dismissed.all("button")).not.toContain("Dismiss");
    await visitor.press(await visitor.open(changed), "Authorise");
    await visitor.press(await visitor.see(changed, "Its skill has changed"), "Restart");
    await visitor.see(changed, "Released result");
    await visitor.see("/admin", "Nothing waits here");
  });
});

describe("nothing is hidden from a reviewer", () => {
  const mustConfirm = ({ elements }: Page): boolean =>
    elements.some(({ attribs }) => attribs.type === "checkbox" && "required" in attribs);

  test("invisible and reordering characters are named, in values and in keys", async () => {
    const [page] = await review([
      { "to\u200b": "\u202eecilA\u{e0041}\u00ad\ufe0f\u3164\0\r.\r\n€\t😀" },
    ]);
    expect(page.all("section")[1]).toContain(
      "to[U+200B][U+202E]ecilA[U+E0041][U+00AD][U+FE0F][U+3164][U+0000][U+000D].\r\n€\t😀",
    );
    expect(page.all("section")[1]).toContain("This holds invisible characters.");
    expect(page.text).not.toMatch(/[\u200b\u202e]/);
    expect(mustConfirm(page)).toBe(false);
  });

  test.each<[string, Json, RegExp]>([
    ["text", `${"x".repeat(100_000)}the catch`, /9 more characters not shown/],
    ["invisible text", "\u200b".repeat(500_000), /49\d,\d+ more characters not shown/],
    ["list", Array.from({ length: 50_000 }, () => 0), /[\d,]+ more items not shown/],
    ["key", { ["k".repeat(200_000)]: "the catch" }, /100,000 more characters not shown/],
  ])("a huge %s is clipped visibly, and can be downloaded whole", async (_, draft, mark) => {
    const [page] = await review([draft]);
    expect(page.all("section")[1]).toMatch(mark);
    expect(mustConfirm(page)).toBe(true);
    const link = page.elements.findLast(({ attribs }) =>
      /download\/[\w-]{43}$/.test(attribs.href ?? ""),
    );
    const whole = await root.request(link?.attribs.href ?? "");
    expect(await whole.json()).toMatchObject({ output: draft });
  });

  test("a long record says how much of it is left out, and a huge request that it is", async () => {
    const long = await partner.start({ skill: "memo", text: "400" });
    const { text } = await root.see(taskPath(partner, long), "No attempt passed");
    expect(text).toMatch(/Line 1\..*… \d+ more not shown.*Line 400\..*Held for an operator/s);
    const huge = await partner.start({ skill: "memo", text: "x".repeat(9 * 1024 * 1024) });
    const page = await root.see(taskPath(partner, huge), "No attempt passed");
    expect(page.all("section")[0]).toBe("RequestToo large for this page. The export has it.");
  });

  test("a delegation that failed says why", async () => {
    const own = await runtime.admin.addPartner({ skills: ["stray"] });
    const page = await root.open(taskPath(own, await own.send({ text: "go" })));
    expect(page.text).toMatch(/Delegation “job” to no peer: failed.*no active peer "nobody"/s);
  });

  test("a deeply nested value is shown to its end", async () => {
    const [page] = await review([JSON.parse(`${"[".repeat(40)}"the catch"${"]".repeat(40)}`)]);
    expect(page.all("section")[1]).toContain("the catch");
  });

  test("an attachment is downloaded and never rendered, and only from the candidate shown", async () => {
    const [page] = await review(["one", "two"], "Your decision", 'a";\u202elmth.html');
    expect(mustConfirm(page)).toBe(true);
    const href = page.href('a";[U+202E]lmth.html');
    const file = await root.request(href);
    expect(await file.text()).toBe("<script>alert(1)</script>");
    expect(Object.fromEntries(file.headers)).toMatchObject({
      "content-type": "application/octet-stream",
      "content-disposition": "attachment; filename*=UTF-8''a%22%3B_lmth.html",
      "content-security-policy": "default-src 'none'; sandbox",
      "x-content-type-options": "nosniff",
    });
    await root.press(page, "Refuse");
    await root.see(page.url.href, "Candidate, attempt 2");
    expect((await root.open(href)).status).toBe(404);
  });
});

test("what partners, models, workers and peers write is text on every page", async () => {
  const WORDS = `"'></textarea></title><script>alert(1)</script><img src=x onerror=y>&amp;`;
  await using own = await startRuntime({ entry: ENTRY, vars: { DESCRIPTION: WORDS } });
  await using hook = await startReceiver(410);
  const sender = await own.admin.addPartner({ name: WORDS, metadata: { [WORDS]: WORDS } });
  const { key: token } = await own.admin.addPartner();
  await own.admin.call("POST", "/admin/api/peers", {
    id: "other",
    url: own.origin,
    token,
    tags: ["<img>"],
  });
  const visitor = await signIn(own.admin);
  const seen = async (path: string, text: string = WORDS): Promise<Page> => {
    const page = await visitor.see(path, text);
    const marks = page.elements.flatMap(({ name, attribs }) => [name, ...Object.keys(attribs)]);
    expect(
      marks.filter((name) => /^(script|img|src|on.+)$/.test(name)),
      path,
    ).toEqual([]);
    return page;
  };

  const configuration = { taskPushNotificationConfig: { url: `${hook.url}/'&amp;` } };
  const task = await sender.send({ skill: "tour", text: WORDS, configuration });
  const path = taskPath(sender, task);
  await sender.send({ taskId: task.id, text: WORDS });
  await seen("/admin");
  await visitor.press(await seen(path, `Authorise “authorize ${WORDS}”`), "Authorise", {
    note: WORDS,
  });
  await visitor.press(await seen(path, `Action: approve ${WORDS}`), "Approve", { note: WORDS });
  await seen("/admin/board");
  for (const [call, body] of [
    ["return", { reason: WORDS }],
    ["result", { output: WORDS }],
  ] as const) {
    const { claim } = await own.admin.call<{ claim: { id: string } }>(
      "POST",
      "/admin/api/board/claims",
      { queue: "tour" },
    );
    await seen("/admin/board", "rootLease ends");
    await own.admin.call("POST", `/admin/api/board/claims/${claim.id}/${call}`, body);
  }
  await sender.waitFor(task.id, "FAILED");
  expect((await seen(path, `Error: ${WORDS}`)).text).toContain(
    `“delegate ${WORDS}” to other: returned`,
  );

  // Hono takes an object with `isEscaped` for markup.
  const drafts = [{ [WORDS]: `bad ${WORDS}` }, { isEscaped: true, bad: [WORDS], toString: WORDS }];
  const held = await sender.start({ skill: "review", data: { drafts, file: "<img src=x>" } });
  await seen(taskPath(sender, held), "No attempt passed");

  for (const page of ["/", "/admin/overview", "/admin/partners", `/admin/partners/${sender.id}`])
    await seen(page);
  await seen("/admin/deliveries", "/'&amp;");
  await seen("/admin/peers", "<img>");
  await seen(`/admin/tasks?contextId=${encodeURIComponent(WORDS)}`, "No tasks here");
  await seen(`/admin/tasks?${encodeURIComponent("<img src=x>")}=1`, "<img src=x>");
  await seen(`/admin/sign-in?next=/admin/${encodeURIComponent('"><script>')}`, "Sign in");
});

describe("the lists", () => {
  test("filter tasks and keep the filter from page to page; the overview counts them", async () => {
    const own = await runtime.admin.addPartner();
    for (const text of ["one", "two", "three", " "]) await own.send({ skill: "echo", text });
    const first = await root.open(
      `/admin/tasks?partner=${own.id}&state=completed&skill=&pageSize=2`,
    );
    const second = await root.open(`/admin/tasks${first.href("Next page →")}`);
    const rows = [...first.all("tr").slice(1), ...second.all("tr").slice(1)];
    expect(rows).toEqual(Array(3).fill(expect.stringContaining("Completed")));
    expect(new Set(rows).size).toBe(3);
    expect(second.text).not.toContain("Next page");

    const overview = await root.open(`/admin/overview?partner=${own.id}&days=2`);
    expect(overview.text).toContain("Tasks4Completed3Failed1Open0");
    expect(overview.text).toContain("is not emptyecho1");
    expect(overview.text).toContain("echotokens4,800");
    const charts = overview.elements.filter(({ attribs }) => attribs.role === "img");
    expect(charts.map(({ attribs }) => attribs["aria-label"])).toEqual([
      expect.stringContaining("by outcome"),
      expect.stringContaining("Time from request to release"),
    ]);
    expect(overview.all("table")).toHaveLength(2);
  });

  test("say what is wrong with an address", async () => {
    expect(await root.open("/admin/tasks?since=soon")).toMatchObject({
      status: 400,
      text: expect.stringContaining("since: expected a date"),
    });
    for (const path of ["/admin/partners/nobody", taskPath(partner, { id: "0-1-ff" })]) {
      expect((await root.open(path)).status).toBe(404);
    }
  });
});

describe("an admin", () => {
  test("adds a partner, changes its key and suspends it", async () => {
    const list = await root.open("/admin/partners");
    const slip = await root.press(list, "Add partner", { id: "no spaces", name: "Shop" });
    expect(slip).toMatchObject({
      status: 400,
      text: expect.stringContaining("id: expected 1 to 64"),
    });
    const added = await root.press(slip, "Add partner", { id: "shop", "skill:wholesale": "on" });
    const holder = (page: Page): Partner =>
      new Partner(partner.target, { ...partner, key: page.all("pre")[2] ?? "" });
    expect(resultOf(await holder(added).send({ text: "price?" }))).toBe("half price");
    const { keys } = await partner.call<{ keys: [JWK] }>("GET", "/.well-known/jwks.json");
    expect(added.all("pre").at(-1)).toBe(await calculateJwkThumbprint(keys[0]));
    expect((await root.open("/admin/tasks")).all("option")).toContain("shop");

    const account = await root.open(added.href("shop"));
    expect(account.all("h1")).toEqual(["Shop"]);
    expect(account.text).not.toContain(holder(added).key);
    const rotated = holder(await root.press(account, "Add a key"));
    await root.press(account, "Revoke");
    await expect(holder(added).send({ text: "price?" })).rejects.toMatchObject({ status: 401 });
    const suspended = await root.press(account, "Suspend");
    await expect(rotated.send({ text: "price?" })).rejects.toMatchObject({ status: 403 });
    await root.press(suspended, "Resume");
    expect(resultOf(await rotated.send({ text: "price?" }))).toBe("half price");
    expect((await root.press(account, "Replace the webhook secret")).all("pre")[2]).toMatch(
      /^whsec_/,
    );
  });

  test("erases a task, which leaves only who did it", async () => {
    const page = await root.open(
      taskPath(partner, await partner.send({ skill: "echo", text: "private" })),
    );
    expect(page.text).toContain("private");
    const erased = await root.press(page, "Erase the task", { note: "On request" });
    expect(erased.text).toContain("Erased by rootOn request");
    expect(erased.text).not.toContain("private");
  });

  test("adds a peer, accepts its changed card by the right fingerprint only, and removes it", async () => {
    await using peer = await startRuntime({ entry: ENTRY });
    const typed = { id: "lingua", url: peer.origin, token: "the-peers-secret", tags: "nl, de" };
    const none = await root.see("/admin/peers", "No peers yet");
    const slip = await root.press(none, "Add peer", { ...typed, fingerprint: "short" });
    expect(slip.status).toBe(400);
    expect(JSON.stringify(slip.elements.map(({ attribs }) => attribs))).not.toContain(typed.token);
    const added = await root.press(slip, "Add peer", { token: typed.token, fingerprint: "" });
    expect(added.text).toMatch(/lingua Active.*Tagsnl, de.*Credentialtoken/s);

    await peer.restart({ vars: { WAYBILL_KEYS: (await freshSettings()).WAYBILL_KEYS } });
    const stopped = await root.press(added, "Read its card again");
    expect(stopped.text).toContain("lingua Stopped");
    const inbox = await root.see("/admin", "The peer lingua is not called");
    expect(inbox.href("accepts its new card")).toBe("/admin/peers");
    const wrong = await root.press(stopped, "Accept the new card", { fingerprint: "x".repeat(43) });
    expect(wrong.text).toContain("lingua Stopped");
    const fingerprint = (await new Visitor(peer.origin).open("/")).all("code").at(-1) ?? "";
    const accepted = await root.press(stopped, "Accept the new card", { fingerprint });
    expect(accepted.text).toContain("lingua Active");
    expect((await root.open("/admin")).text).not.toContain("lingua");
    expect((await root.press(accepted, "Remove")).text).toContain("No peers yet");
  });
});
