import { describe, expect, test } from "vitest";
import { whyNotAllowed } from "../../src/net/address.ts";
import { GuardError, guardedFetch, readCapped } from "../../src/net/fetch.ts";
import { startReceiver } from "../support/receiver.ts";

const words = (list: string): string[] => list.trim().split(/\s+/);

// The rules are a pure function: nothing here is called.
describe("which addresses may be called", () => {
  const loopback = words(`
    localhost LOCALHOST. app.localhost ｌｏｃａｌｈｏｓｔ 127.0.0.1 127.1 127.0.0.1. 127.255.0.9 2130706433
    0x7f000001 0177.0.0.1 0x7f.1 %31%32%37.0.0.1 １２７。０。０。１ [::1] [0:0:0:0:0:0:0:1]`);
  const special = words(`
    0 0.0.0.0 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 3232235777 169.254.0.1 100.64.0.1
    192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [fe80::1] [fd00::1] [ff02::1]
    [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [2001::1]
    [2001:db8::1] [4000::1] intranet database. printer.local db.internal DB.Internal. router.home.arpa`);

  test("loopback, in any spelling, only in development", () => {
    for (const host of loopback) {
      expect(whyNotAllowed(`https://${host}/`, { dev: false }), host).toContain("loopback");
      expect(whyNotAllowed(`http://${host}:8080/`, { dev: true }), host).toBeUndefined();
    }
  });

  test("no private or special address, not even in development or when listed", () => {
    for (const host of special) {
      expect(whyNotAllowed(`https://${host}/`, { dev: true, hosts: [host] }), host).toContain(
        "not a public address",
      );
    }
  });

  test("a public host, over HTTPS only", () => {
    for (const host of words(
      "shop.example localhost.example.com bücher.example:8443 172.32.0.1 [2a00::1]",
    )) {
      expect(whyNotAllowed(`https://${host}/hook?a=b`, { dev: false }), host).toBeUndefined();
      expect(whyNotAllowed(`http://${host}/`, { dev: true }), host).toContain("expected https://");
    }
  });

  test.each([
    "",
    "not a url",
    "/hook",
    "shop.example/hook",
    "ftp://shop.example",
    "file:///a",
    "data:,a",
  ])("%j is no target", (url) =>
    expect(whyNotAllowed(url, { dev: true })).toBe("expected an absolute https:// URL"),
  );

  test("no credentials in the URL, and none in the reason", () => {
    expect(whyNotAllowed("https://me:hunter2@shop.example/", { dev: false })).toBe(
      "a URL may not hold a user name or password",
    );
  });

  test("a list of hosts admits those and no look-alike", () => {
    const rules = { dev: true, hosts: ["Shop.example", "*.hooks.example"] };
    const allowed = (host: string): boolean => !whyNotAllowed(`https://${host}/`, rules);
    const good = words("shop.example SHOP.example.:8443 a.hooks.example a.b.hooks.example");
    const bad = words(
      "www.shop.example myshop.example shop.example.evil.example hooks.example evilhooks.example localhost",
    );
    expect([...good, ...bad].filter(allowed)).toEqual(good);
  });
});

describe("the guarded fetch", () => {
  test("makes no call that the rules forbid", async () => {
    await using server = await startReceiver();
    await expect(guardedFetch(server.url, {}, { dev: false })).rejects.toThrow(GuardError);
    expect(server.requests).toEqual([]);
    expect((await guardedFetch(server.url, {}, { dev: true })).status).toBe(200);
  });

  test("follows no redirect, even when asked to", async () => {
    await using server = await startReceiver({ status: 307, headers: { location: "/next" } });
    expect((await guardedFetch(server.url, { redirect: "follow" }, { dev: true })).status).toBe(
      307,
    );
    expect(server.requests).toHaveLength(1);
  });

  test("reads a body up to the cap, and hangs up on an endless one", async () => {
    expect(await readCapped(new Response("abc"), 3)).toEqual(new Uint8Array([97, 98, 99]));
    expect(await readCapped(new Response(null), 3)).toHaveLength(0);
    let canceled = false;
    const endless = new ReadableStream({
      pull: (controller) => controller.enqueue(new Uint8Array(100)),
      cancel() {
        canceled = true;
      },
    });
    await expect(readCapped(new Response(endless), 1000)).rejects.toThrow("larger than 1000 bytes");
    expect(canceled).toBe(true);
  });
});
