/** A whole page, and the headers under which it can run no script and load nothing. */
import { raw } from "hono/html";
import { fromBase64, toBase64 } from "../../lib/bytes.ts";
import { sha256 } from "../../lib/digest.ts";
import { type Content, html, INVISIBLE } from "./html.ts";
import { STYLE } from "./style.ts";

const MARK = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" aria-hidden="true"><rect width="24" height="24" rx="6" fill="#14705f"/><path d="m5 10 3.5 6 3.5-6 3 6 4.5-9" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

export const LOGO: Content = raw(MARK);

const PRIVATE = {
  "Cache-Control": "no-store",
  "X-Content-Type-Options": "nosniff",
  "Cross-Origin-Resource-Policy": "same-origin",
  // With "no-referrer", a browser would give our own forms the origin "null".
  "Referrer-Policy": "same-origin",
};

interface Reply {
  status?: number | undefined;
  refreshSeconds?: number | undefined;
  /** A browser holds a form's redirects to `form-action` too, and Access's lead to other sites. */
  isBehindAccess?: boolean;
}

export function respond(
  title: string,
  body: Content,
  { status = 200, refreshSeconds, isBehindAccess }: Reply = {},
): Response {
  const styleHash = toBase64(fromBase64(sha256(STYLE)));
  const page = html`<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1"><title>${title}</title>
${refreshSeconds && html`<meta http-equiv="refresh" content="${refreshSeconds}">`}
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(MARK)}">
<style>${raw(STYLE)}</style></head><body>${body}</body></html>`;
  return new Response(String(page), {
    status,
    headers: {
      ...PRIVATE,
      "Content-Type": "text/html; charset=utf-8",
      "Content-Security-Policy":
        `default-src 'none'; style-src 'sha256-${styleHash}'; img-src data:; ` +
        `form-action ${isBehindAccess ? "*" : "'self'"}; base-uri 'none'; frame-ancestors 'none'`,
    },
  });
}

/** A download, which a browser never renders. */
export function attachment(
  body: string | Uint8Array,
  filename: string,
  mediaType = "application/octet-stream",
): Response {
  // A right-to-left override would disguise the extension.
  const name = encodeURIComponent(filename.slice(-200).replace(INVISIBLE, "_"));
  return new Response(body, {
    headers: {
      ...PRIVATE,
      "Content-Type": mediaType,
      "Content-Disposition": `attachment; filename*=UTF-8''${name.replace(/['()*]/g, "_")}`,
      "Content-Security-Policy": "default-src 'none'; sandbox",
    },
  });
}
