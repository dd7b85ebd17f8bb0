import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { tokenize } from "../../src/checks/html.ts";
import {
  addsUp,
  keepsTerms,
  noNewLinks,
  noSecrets,
  sameHtml,
  sameNumbers,
} from "../../src/checks/index.ts";
import { generateKeys } from "../../src/keys/generate.ts";
import type { TaskFile } from "../../src/skill/context.ts";
import type { Check, CheckContext } from "../../src/skill/types.ts";

async function judge(
  check: Check,
  input: unknown,
  output: unknown,
  more: Partial<CheckContext> = {},
): Promise<boolean | string> {
  const partner = { id: "shop", name: "Shop", metadata: {} };
  const { signal } = new AbortController();
  const rest = { text: "", files: [], answers: {}, attachments: [], env: {}, partner, signal };
  return check({ ...rest, input, output, ...more });
}

function file(content: string | Uint8Array, mediaType = "text/plain"): TaskFile {
  return { filename: "notes.txt", mediaType, bytes: async () => Buffer.from(content) };
}

describe("fields", () => {
  test("each field of the result is compared with its namesake, item by item", async () => {
    const input = { title: "2 lampen", specs: [{ text: "40 W" }, { text: "3 m" }], id: "77" };
    const output = { title: "2 Lampen", specs: [{ text: "3 W" }, { text: "40 m" }] };
    expect(await judge(sameNumbers(), input, output)).toMatch(
      /^result\.specs\[0\]\.text lacks.*\nresult\.specs\[1\]\.text lacks/,
    );
    expect(await judge(sameNumbers({ fields: ["title"] }), input, output)).toBe(true);
  });

  test("a dropped item and an invented field are both found", async () => {
    expect(await judge(sameNumbers(), { a: ["1", "2"] }, { a: ["1"] })).toContain("result.a[1]");
    expect(await judge(sameHtml(), { a: "x" }, { a: "y", b: "<b>" })).toContain("result.b");
  });

  test("fields with other names are paired by path or by function", async () => {
    const byPath = sameNumbers({ fields: [{ input: "lines.text", output: "summary" }] });
    const input = { lines: [{ text: "1 cup" }, { text: "2 eggs" }] };
    expect(await judge(byPath, input, { summary: "2 and 1" })).toBe(true);
    expect(await judge(byPath, input, { summary: "2 and 3" })).toContain("result.summary");
    const byBrief = sameNumbers({ fields: [{ input: ({ text }) => text, output: "summary" }] });
    expect(await judge(byBrief, {}, { summary: "5" }, { text: "five is 5" })).toBe(true);
  });

  test("a check with nothing to compare says so instead of passing", async () => {
    const check = keepsTerms({ terms: ["AB-12"] });
    await expect(judge(check, { body: "AB-12" }, { summary: "" })).rejects.toThrow("fields:");
    await expect(judge(check, { body: "AB-12" }, "")).rejects.toThrow("fields:");
  });
});

describe("sameHtml", () => {
  test.each([
    ["other words", "<p>Een <b>rode</b> tas</p>", "<p><b>Rote</b> Tasche</p>"],
    ["words that cross an inline tag", "<b>a</b> b<br>\n<p>c</p>", "b <b>a</b><br><p>c</p>\n"],
    ["case, quotes and order", `<A HREF='/a' class=x>a</A >`, '<a class="x" href="/a">b</a>'],
    ["a void element's slash", "a<br>b", "c<br />d"],
    ["another spelling of an entity", '<a href="?a&amp;b">x</a>', '<a href="?a&#38;b">y</a>'],
    [
      "worded attributes",
      '<img alt="tas" lang="nl" src="a">',
      '<img alt="Tasche" lang="de" src="a">',
    ],
    ["a bracket in an attribute", '<p title="a > b">x</p>', '<p title="c > d">y</p>'],
    ["comparisons in prose", "1 < 2 &lt;b&gt;", "2 > 1 <"],
    ["the words of a textarea", "<textarea>tas</textarea>", "<textarea>Tasche</textarea>"],
    ["an untouched script", "<script>if (a<b) c()</script>a", "<script>if (a<b) c()</script>b"],
  ])("allows %s", async (_, input, output) => {
    expect(await judge(sameHtml(), input, output)).toBe(true);
  });

  test.each([
    ["a lost end tag", "<p>a</p><p>b</p>", "<p>a<p>b</p>"],
    ["a stray end tag", "<p>a</p>", "<p>a</p></div>"],
    ["another order", "<b>a</b><i>b</i>", "<i>b</i><b>a</b>"],
    ["a changed link", '<a href="/a">a</a>', '<a href="/b">a</a>'],
    ["a second link in one tag", '<a href="/a">a</a>', '<a href="/b" href="/a">a</a>'],
    ["an added handler", "<p>a</p>", "<p/onclick=go()>a</p>"],
    ["a quote that ends an attribute", '<img alt="a">', '<img alt="a" onerror="go()">'],
    ["an added script", "a", "a<script>go()</script>"],
    ["a changed script", "<script>a()</script>", "<script>b()</script>"],
    ["a changed style", "<style>p{}</style>", "<style>*{display:none}</style>"],
    ["tags put in a comment", "<b>a</b>", "<!--<b>a</b>-->"],
    ["a changed comment", "<!-- a -->", "<!--[if IE]><script>go()</script><![endif]-->"],
    ["an open comment", "a", "a<!--"],
    ["escaped tags", "<b>a</b>", "&lt;b&gt;a&lt;/b&gt;"],
    ["text that becomes a tag", "&lt;b&gt;", "<b>"],
    ["an unfinished tag", "<p>a</p>", "<p>a</p><img src=x onerror=go() "],
    ["an unfinished tag name", "a", "a<script"],
    ["an unfinished end tag", "<p>a</p>", "<p>a</p "],
    [
      "a tag in an SVG title",
      "<svg><title>a</title></svg>",
      "<svg><title><img src=x></title></svg>",
    ],
    ["a tag in a worded attribute", '<p title="a">', '<p title="</noscript><img src=x>">'],
    ["a tag in CDATA", "a", "<![CDATA[><img src=x>]]>"],
    ["an emptied element", "<ul><li>a</li><li>b</li></ul>", "<ul><li>a b</li><li> </li></ul>"],
    ["an element of invisible words", "<b>a</b> b", "<b>&#8203;</b> b"],
    ["a lost line", "<p>a<br>b</p>", "<p>a<br></p>"],
    ["lost words beside an image", "<li>a <img src=a></li>", "<li><img src=a></li>"],
    ["lost words after the last tag", "<h2>a</h2>b", "<h2>a</h2>"],
    ["a preamble", "<p>a</p>", "Here is the translation: <p>a</p>"],
    ["a closing remark", "<p>a</p>", "<p>a</p> Anything else?"],
    ["a code fence", "<p>a</p>", "```html\n<p>a</p>\n```"],
    ["an emptied description", '<img alt="tas">', '<img alt="">'],
  ])("refuses %s", async (_, input, output) => {
    expect(await judge(sameHtml(), input, output)).toBeTypeOf("string");
  });

  test("says which tag is wrong, and where", async () => {
    expect(await judge(sameHtml(), { d: "<p><b>rood</b></p>" }, { d: "<p><b>rot</p>" })).toBe(
      'result.d has "</p>" where the input has "</b>" (tag 3, after "rot"). ' +
        "Keep the input's markup, and change only the words.",
    );
  });

  test("lets the attributes that it is told of change", async () => {
    const pair = ['<p data-tip="tas">a</p>', '<p data-tip="Tasche">b</p>'] as const;
    expect(await judge(sameHtml(), ...pair)).toBeTypeOf("string");
    expect(await judge(sameHtml({ translatable: ["data-Tip"] }), ...pair)).toBe(true);
  });
});

describe("keepsTerms", () => {
  const keeps = (term: string, before: string, after: string): Promise<boolean | string> =>
    judge(keepsTerms({ terms: "codes" }), { codes: [term, ""], text: before }, { text: after });

  test.each([
    "(AB-12).",
    "AB-12-Adapter",
    "_AB-12_",
    "AB-12²",
    "<p>Modell</p><p>AB-<b>12</b></p><p>3</p>",
    "AB&#45;12",
    "型号AB-12的",
    '<img alt="AB-12">',
    "x<y AB-12 y>x",
  ])("finds AB-12 in %s", async (output) => {
    expect(await keeps("AB-12", "Model AB-12", output)).toBe(true);
  });

  test.each([
    "AB-123",
    "XAB-12",
    "AB-12-XL",
    "AB-12.5",
    "AB-12-b",
    "AB-12_B",
    "AB-12-XL-Adapter",
    "X-AB-12",
    "ab-12",
    "AB‑12",
    "АB-12",
    "<b>AB-12</b>3",
    "<!-- AB-12 -->",
    '<a href="/AB-12">hier</a>',
    "<script>AB-12</script>",
  ])("does not find AB-12 in %s", async (output) => {
    expect(await keeps("AB-12", "Model AB-12", output)).toContain('result.text lacks "AB-12"');
  });

  test("counts, so that one changed mention of two is found", async () => {
    expect(await keeps("AB-12", "AB-12 of AB-12", "AB-12 oder AB-13")).toContain("1 of the 2");
  });

  test("lets the input's own words join a term in a compound", async () => {
    expect(await keeps("USB-C", "USB-C naar HDMI", "USB-C-HDMI-Adapter")).toBe(true);
  });

  test("guards a term that the input has only inside a longer code", async () => {
    expect(await keeps("AB-12", "Maat AB-12-XL", "Größe AB-12-XL")).toBe(true);
    expect(await keeps("AB-12", "Maat AB-12-XL", "Größe AB-13-XL")).toContain('lacks "AB-12"');
  });

  test("asks nothing of a field that never had the term", async () => {
    expect(await keeps("AB-12", "Tas AB-123", "Tasche AB-123")).toBe(true);
  });

  test("takes terms as text, whatever their characters", async () => {
    expect(await keeps("C++ (R&D)", "<p>C++ (R&amp;D)</p>", "C++&nbsp;(R&D)")).toBe(true);
    expect(await keeps("A.1", "A.1", "AX1")).toBeTypeOf("string");
    expect(await keeps("Café", "Café", "Cafe\u0301")).toBe(true);
  });
});

describe("sameNumbers", () => {
  test.each([
    ["$1,299.50", "1.299,5 $"],
    ["1,299", "1 299"],
    ["1\u202f299,00", "1'299.–"],
    ["12,34,567", "1.234.567"],
    ["0.125 kg", ",125 kg"],
    ["size 38 100% cotton", "100 % Baumwolle, Größe 38"],
    ["10-20 cm", "10 bis 20 cm"],
    ["-5 °C", "−5 °C"],
    ["-5/-10", "-5 bis -10"],
    ['12"-15"', "12 bis 15 Zoll"],
    ["-€5", "-5 €"],
    ["€10-€20", "10 €–20 €"],
    ["-10...-5", "-10 bis -5"],
    ["±5", "+/-5"],
    ["05/03/2026", "5.3.2026"],
    ["14.30 uur", "14:30 Uhr"],
    ["1,2,3", "1, 2 und 3"],
    ["12 m2", "12 m²"],
    ["125", "١٢٥"],
    ["<h1>caf&#233; 5</h1>", '<h2 class="a1">Café 5</h2>'],
  ])("reads %s as %s", async (input, output) => {
    expect(await judge(sameNumbers(), input, output)).toBe(true);
  });

  test.each([
    ["1,5 kg", "15 kg"],
    ["1.500 W", "1,5 W"],
    ["2,50", "2,05"],
    ["100", "10"],
    ["-5 °C", "5 °C"],
    ['"-5"', '"5"'],
    ["**-5**", "**5**"],
    ["|-5|", "|5|"],
    ["≥-5", "≥5"],
    ["温度-5度", "温度5度"],
    ["$.99", "$99"],
    ["-.5", "5"],
    ["2 x 2", "2"],
    ["tas", "3 Taschen"],
    ["10²", "102"],
    ["<p>10<sup>2</sup></p>", "<p>102</p>"],
    ["020 1234567", "20 1234567"],
    ["90071992547409931", "90071992547409930"],
    ["<p>5</p>", "<p><!-- 5 --></p>"],
    ["if a<b then 5>c", "if a<b then 6>c"],
  ])("tells %s from %s", async (input, output) => {
    expect(await judge(sameNumbers(), input, output)).toBeTypeOf("string");
  });

  test("given the languages, knows a thousand from one", async () => {
    const check = sameNumbers({ locales: { input: "en", output: "de" } });
    expect(await judge(check, "1,500 W, USB 3.0, 2.125 m", "1.500 W, USB 3.0, 2,125 m")).toBe(true);
    expect(await judge(check, "1,500 W", "1,500 W")).toBe(
      `result lacks the input's "1,500" (1500) and adds "1,500" (1.5). ` +
        "Use the input's numbers, in digits and not converted.",
    );
  });

  test("agrees with Intl about any number in any of these languages", async () => {
    const locale = fc.constantFrom("en", "de", "nl", "fr", "de-CH", "en-IN", "sv", "es");
    const amount = fc.integer({ min: -1e12, max: 1e12 });
    const property = fc.asyncProperty(locale, locale, amount, async (input, output, count) => {
      const check = sameNumbers({ locales: { input, output } });
      const write = (n: number, language: string): string => (n / 1000).toLocaleString(language);
      expect(await judge(check, write(count, input), write(count, output))).toBe(true);
      expect(await judge(check, write(count, input), write(count + 1, output))).not.toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("a number in a field is not read as text", async () => {
    expect(await judge(sameNumbers(), { kg: 1.234 }, { kg: 1234 })).toBeTypeOf("string");
  });

  test("a summary may omit numbers but not add them", async () => {
    expect(await judge(sameNumbers({ mayOmit: true }), "1, 2 or 3", "2, yes 2")).toBe(true);
    expect(await judge(sameNumbers({ mayOmit: true }), "1, 2 or 3", "4")).toContain('adds "4"');
  });
});

describe("noNewLinks", () => {
  const input = 'See <a href="https://www.shop.nl/a?b=1&amp;c=2">this</a> or mail Info@shop.nl.';

  test.each([
    "Siehe https://shop.nl/a?b=1&c=2.",
    "(HTTPS://SHOP.NL/a?b=1&c=2)",
    "[hier](https://shop.nl/a?b=1&c=2)",
    "Für shop.nl-Kunden, die info@shop.nl-Adresse",
    "https://shop.nl/a?b=1&c=2—siehe dort",
    "Art.nr. 6, 5 pcs@12.99, Tel:020-1234567",
    '<svg xmlns="http://www.w3.org/2000/svg"></svg>',
    "https://shop.nl/a?b=1&c=2を見て https://shop.nl…",
    '<a href="mailto:info@shop.nl">Mail</a> <a href="#top">hoch</a>',
    "z.B. Node.js, manual.pdf, README.md, v1.2.3.4, 3.5mm, d.h. Ende.Es geht, Data: 5, Tel: 1",
  ])("allows %s", async (output) => {
    expect(await judge(noNewLinks(), input, output)).toBe(true);
  });

  test.each([
    "https://shop.nl/other",
    "https://shop.nl/a?b=1&c=2&leak=3",
    "https://shop.nl.other.example/a",
    "https://shop.nl@other.example",
    "my-shop.nl",
    "shоp.nl",
    "Other.Com",
    "OTHER.DE",
    "www.other.gallery",
    "other.gallery/offer",
    "other\u200b.com",
    "other&#46;com",
    "<p>oth<b>er.c</b>om</p>",
    "sales@shop.nl",
    "<b>a</b> <https://other.gallery>",
    "192.0.2.1/login",
    "![](//other.gallery/p.png)",
    "[shop.nl](/elsewhere)",
    '<a href="java&#9;script:go()">a</a>',
    '<a href="mailto:info@shop.nl?bcc=x@other.gallery">a</a>',
    '<img srcset="https://shop.nl 1x, //other.gallery/b 2x">',
    '<p style="background:url(//other.gallery/b)">a</p>',
    "<!-- https://other.gallery -->",
    "tel:+31201234567",
    "a.b.c.d.e.f.g.h.i.j.other.de",
    "Visit other.com.Then pay.",
    "[a]: //other.gallery",
    "ｏｔｈｅｒ．ｃｏｍ",
    "öinfo@shop.nl",
  ])("refuses %s", async (output) => {
    expect(await judge(noNewLinks(), input, { a: [output] })).toMatch(/^result\.a\[0\] has "/);
  });

  test("knows the links of the brief, the answers and text files", async () => {
    const given = { text: "a.com", answers: { site: "b.com" }, files: [file("c.com")] };
    expect(await judge(noNewLinks(), {}, "a.com b.com c.com", given)).toBe(true);
  });

  test("reads keys and attachments", async () => {
    expect(await judge(noNewLinks(), "", { "other.com": 1 })).toContain("other.com");
    const attachments = [file("other.com"), { ...file(""), url: "https://files.example/a" }];
    expect(await judge(noNewLinks(), "", "", { attachments })).toMatch(/other\.com.*\n.*files/);
  });

  test.each([
    ["text/csv", (url: string) => `url,count\n${url},5\n"${url}";6`],
    ["application/json", (url: string) => JSON.stringify([`See:\n${url}\nThanks`])],
  ])("sees where a link ends in %s", async (type, write) => {
    const attachments = [file(write("https://shop.nl/a"), type)];
    expect(await judge(noNewLinks(), "https://shop.nl/a", "", { attachments })).toBe(true);
    expect(await judge(noNewLinks(), "https://shop.nl/b", "", { attachments })).toContain("/a");
  });

  test("allows a domain with its subdomains, and no lookalike", async () => {
    const check = noNewLinks({ allow: ["agency.com", "desk@mail.com"] });
    expect(await judge(check, "", "docs.agency.com/a x@agency.com desk@mail.com")).toBe(true);
    for (const output of ["myagency.com", "agency.com.other.com", "other@mail.com"]) {
      expect(await judge(check, "", output)).toContain(output);
    }
    expect(() => noNewLinks({ allow: ["https://agency.com/"] })).toThrow("domains");
  });
});

describe("addsUp", () => {
  const check = addsUp({ amounts: ["lines.amount", "tax"], total: "total" });
  const invoice = (amounts: unknown[], total: unknown, tax?: number): unknown => ({
    lines: amounts.map((amount) => ({ amount })),
    tax,
    total,
  });

  test.each([
    [[0.1, 0.2], 0.3],
    [[0.1, 0.2], 0.1 + 0.2],
    [["19.99", "-5.00"], "14.99"],
    [Array(100_000).fill(0.1), 10_000],
    [[123456789012.34, 0.01], 123456789012.35],
    [[], 0],
  ])("passes sum %#", async (amounts, total) => {
    expect(await judge(check, {}, invoice(amounts, total))).toBe(true);
  });

  test("finds one cent, in large sums too, and says what the total should be", async () => {
    expect(await judge(check, {}, invoice([0.1, 0.2], 0.37, 0.06))).toBe(
      "result.total is 0.37, but the sum of result.lines.amount and result.tax is 0.36.",
    );
    expect(await judge(check, {}, invoice([123456789012.34], 123456789012.35))).not.toBe(true);
  });

  test("takes nothing unreadable for zero", async () => {
    expect(await judge(check, {}, invoice([""], 0))).toContain("not an amount");
    expect(await judge(check, {}, invoice(["1,50"], 1.5))).toContain("not an amount");
    expect(await judge(check, {}, invoice([], null))).toContain("not one number");
  });

  test("takes functions and a tolerance", async () => {
    const split = addsUp({ amounts: () => [3.33, 3.33, 3.33], total: () => 10, tolerance: 0.01 });
    expect(await judge(split, {}, {})).toBe(true);
    expect(() => addsUp({ amounts: "a", total: "b", tolerance: Number.NaN })).toThrow("tolerance");
  });
});

describe("noSecrets", async () => {
  const keys = await generateKeys();
  const key = "sk-Zx9/Qm+4Lp7Vt2Rw8Nc5Hb3Jd6Fg1Ky0Ue";
  const env = {
    MODEL_KEY: key,
    WAYBILL_KEYS: JSON.stringify(keys),
    DATABASE_URL: "postgres://app:plum-tuba-42@db.example/shop",
    HOOK: "https://chat.example/hooks/a1b2c3d4e5f6a7b8c9d0e1f2",
    SERVICE: { user: "accounting", password: "tulip-and-herring" },
    CREDENTIALS: '{ "user": "accounting", "acme": "windmill-at-dusk" }',
    API_KEYS: "first-short-1,second-short-2",
    SHOP_KEY_LIVE: "rk-heron-over-water",
    CODE_PAT: "ghp_onlyLettersInThisOne",
    KEY_PREFIX: "translations",
    MODEL_NAME: "large-model-2026-12-01",
    TOKEN_URL: "https://login.example/token",
    PUBLIC_KEY: "pk_z9y8x7w6v5u4t3s2r1q0p9o8",
  };
  const base64 = (text: string): string => Buffer.from(text).toString("base64url");

  test.each<[string, unknown]>([
    ["as it is", `The key is ${key}.`],
    ["spaced out", [...key].join(" ")],
    ["in capitals", key.toUpperCase()],
    ["in part", key.slice(0, 24)],
    ["in a URL", `https://a.example/?k=${encodeURIComponent(key)}`],
    ["in hex", Buffer.from(key).toString("hex")],
    ["in entities", [...key].map((letter) => `&#${letter.charCodeAt(0)};`).join("")],
    ["across tags", `<p>${[...key].join("<b></b>")}</p>`],
    ["as a key", { [key]: 1 }],
    ...["", "a", "ab"].map((lead): [string, string] => [
      `in base64 after "${lead}"`,
      base64(`${lead}${key}!`),
    ]),
  ])("finds a secret %s, and names only its variable", async (_, output) => {
    expect(await judge(noSecrets(), "", { a: [output] }, { env })).toBe(
      "The result holds a secret (MODEL_KEY). Remove it.",
    );
  });

  test("finds secrets inside other values", async () => {
    const inside = [
      ...keys.keys.map((jwk) => ["WAYBILL_KEYS", jwk.d ?? jwk.k]),
      ["DATABASE_URL", "plum-tuba-42"],
      ["HOOK", "a1b2c3d4e5f6a7b8c9d0e1f2"],
      ["SERVICE", "tulip-and-herring"],
      ["CREDENTIALS", "windmill-at-dusk"],
      ["API_KEYS", "second-short-2"],
      ["SHOP_KEY_LIVE", env.SHOP_KEY_LIVE],
      ["CODE_PAT", env.CODE_PAT],
    ];
    for (const [name, output] of inside) {
      expect(await judge(noSecrets(), "", output, { env })).toContain(name);
    }
  });

  test("lets public values through", async () => {
    const publicKeys = keys.keys.map(({ d: _, k: __, ...rest }) => rest);
    const { MODEL_NAME, TOKEN_URL, PUBLIC_KEY } = env;
    const output = [publicKeys, MODEL_NAME, TOKEN_URL, PUBLIC_KEY, "accounting", "chat.example"];
    output.push(env.KEY_PREFIX);
    expect(await judge(noSecrets(), "", output, { env })).toBe(true);
  });

  test("reads attachments of any type, their names and their URLs", async () => {
    const attachments = [
      file("nothing"),
      file(Buffer.from(key, "utf16le"), "application/octet-stream"),
      { ...file(""), filename: key },
      { ...file(""), url: `https://files.example/?k=${key}` },
    ];
    const verdict = await judge(noSecrets(), "", "", { env, attachments });
    expect(
      String(verdict)
        .match(/Attachment \d/g)
        ?.join(),
    ).toBe("Attachment 2,Attachment 3,Attachment 4");
  });

  test("can be told of more secrets, and of fewer", async () => {
    const check = noSecrets({ also: async () => ["open sesame"], except: ["MODEL_KEY"] });
    expect(await judge(check, "", key, { env })).toBe(true);
    expect(await judge(check, "", "Open Sesame!", { env })).toContain("also[0]");
  });

  test("no other check quotes a result that holds one", async () => {
    const output = `<a href="https://other.example/${key}">${key}</a>`;
    for (const check of [sameHtml(), sameNumbers(), noNewLinks()]) {
      expect(await judge(check, "", output, { env })).toMatch(/^The details are withheld/);
    }
  });
});

test("whatever the text, no character escapes the tokens and it passes against itself", async () => {
  const piece = fc.constantFrom(
    ...`< > </ <!-- --> <![CDATA[ <a <script> </script> <title> " ' = / & &amp; &# ; . , : - @ ( ) ]( https:// a.com AB 0 1 500 ²`.split(
      " ",
    ),
    " ",
  );
  const checks = [sameHtml(), sameNumbers(), noNewLinks(), keepsTerms({ terms: ["AB"] })];
  const property = fc.asyncProperty(
    fc.array(piece, { maxLength: 30, size: "max" }),
    async (pieces) => {
      const text = pieces.join("");
      expect(
        tokenize(text)
          .map(({ source }) => source)
          .join(""),
      ).toBe(text);
      for (const check of checks) expect(await judge(check, text, text)).toBe(true);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
