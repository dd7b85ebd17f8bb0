/** The platform's own tracing, for a workerd that is run directly. A tail Worker prints each event. */

const MARK = "traced ";

const TAIL_WORKER = `export default {
  tailStream: () => ({ event, spanContext }) => {
    const plain = (_, value) => (typeof value === "bigint" ? Number(value) : value);
    console.log("${MARK}" + JSON.stringify({ ...event, within: spanContext.spanId }, plain));
  },
};`;

export const TAIL_SERVICE = `(name = "tail", worker = (
      modules = [(name = "tail.js", esModule = ${JSON.stringify(TAIL_WORKER)})],
      compatibilityDate = "2026-12-01",
    ))`;

export interface TracedSpan {
  name: string;
  parent: string | undefined;
  attributes: Record<string, unknown>;
  /** All else that was recorded on it, such as a status or an exception. */
  events: { type: string }[];
}

/** The spans that have ended, in the order in which they began. */
export function spansIn(logs: string[]): TracedSpan[] {
  const spans = new Map<string, TracedSpan>();
  for (const line of logs.filter((one) => one.startsWith(MARK))) {
    const { within, ...event } = JSON.parse(line.slice(MARK.length));
    const span = spans.get(within);
    if (event.type === "spanOpen") {
      spans.set(event.spanId, { name: event.name, parent: span?.name, attributes: {}, events: [] });
    } else if (event.type === "attributes") {
      for (const { name, value } of event.info) if (span) span.attributes[name] = value;
    } else {
      span?.events.push(event);
    }
  }
  return [...spans.values()].filter(({ events }) =>
    events.some(({ type }) => type === "spanClose"),
  );
}
