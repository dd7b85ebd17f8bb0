import ipaddr from "ipaddr.js";
import { parseUrl } from "../lib/url.ts";

/** Where a call may go, when somebody else chose its URL. */
export interface AddressRules {
  /** Lets loopback in, over plain HTTP too. */
  dev: boolean;
  /** If there are any, the only hosts allowed: `example.com`, or `*.example.com` for those under it. */
  hosts?: readonly string[];
}

/** Names that mean something only inside a network. */
const LOCAL_NAME = /^[^.]*$|\.(local|localdomain|internal|intranet|lan|home|corp|arpa|onion)$/;

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** The client runs in Node too, which can call an IP address. Node 20 has no `navigator`. */
export const IS_WORKER =
  typeof navigator !== "undefined" && navigator.userAgent === "Cloudflare-Workers";

/**
 * Why Waybill will not call a URL, or nothing if it will. The reason quotes only the host, since
 * a path or query may hold a secret.
 *
 * Names are not resolved here, where the answer could differ from the one that `fetch` gets: it is
 * Cloudflare's network that keeps a public name from leading to a private address.
 */
export function whyNotAllowed(url: string, rules: AddressRules): string | undefined {
  // Parsing turns every spelling of an address (decimal, hex, short, full-width) into one.
  const parsed = parseUrl(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol)) return "expected an absolute https:// URL";
  if (parsed.username || parsed.password) return "a URL may not hold a user name or password";
  const host = withoutRootDot(parsed.hostname);
  const reach = reachOf(host);
  if (reach === "loopback" && !rules.dev) {
    return `${host} is a loopback address, which only an agent with WAYBILL_DEV set will call`;
  }
  if (reach === "special") return `${host} is not a public address`;
  if (reach === "public" && IS_WORKER && ipaddr.isValid(literalOf(host))) {
    return `${host} is an IP address, which a Worker cannot call; use a host name`;
  }
  if (reach === "public" && parsed.protocol !== "https:") return "expected https://, not http://";
  if (rules.hosts?.length && !rules.hosts.some((allowed) => matches(allowed, host))) {
    return `${host} is not one of the allowed hosts (${rules.hosts.join(", ")})`;
  }
  return undefined;
}

export function isLoopback(url: string): boolean {
  return reachOf(withoutRootDot(parseUrl(url)?.hostname ?? "")) === "loopback";
}

function reachOf(host: string): "public" | "loopback" | "special" {
  const literal = literalOf(host);
  if (!ipaddr.isValid(literal)) {
    if (host === "localhost" || host.endsWith(".localhost")) return "loopback";
    return LOCAL_NAME.test(host) ? "special" : "public";
  }
  const address = ipaddr.parse(literal);
  const range = address.range();
  if (range === "loopback") return "loopback";
  const isGlobal = address.kind() === "ipv4" || address.match(GLOBAL_IPV6);
  return range === "unicast" && isGlobal ? "public" : "special";
}

function literalOf(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}

function matches(allowed: string, host: string): boolean {
  const name = withoutRootDot(allowed.toLowerCase());
  return name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name;
}

function withoutRootDot(host: string): string {
  return host.replace(/\.+$/, "");
}
