/** Spans, through the platform's tracing. They cost next to nothing while it is off. */

/** Ids, the author's own names, and numbers: never a payload, a secret or an error's message. */
export type Attributes = Record<string, string | number | boolean | undefined>;

export type SpanName = "pass" | "step" | "check" | "delivery";

/** Adds what is only known later, such as an outcome. */
export type Annotate = (attributes: Attributes) => void;

export type Tracer = Pick<Tracing, "startActiveSpan" | "getActiveSpan">;

let tracer: Tracer | undefined;

/** The platform has one tracer for an isolate. Plain Node has none. */
export function traceWith(platformTracer: Tracer | undefined): void {
  tracer = platformTracer;
}

function ignore(): void {}

/** Runs `work` in the span `waybill.NAME`, which ends when that has settled. */
export function span<T>(
  name: SpanName,
  attributes: Attributes,
  work: (annotate: Annotate) => Promise<T>,
): Promise<T> {
  // Even a span that nobody records has its cost, so steps and checks follow their pass.
  // The others cannot follow what is active: an ended span says that it is not traced.
  const isInPass = name === "step" || name === "check";
  if (!tracer || (isInPass && !tracer.getActiveSpan()?.isTraced)) return work(ignore);
  // Not `enterSpan`, which may record the message and stack of what `work` throws.
  return tracer.startActiveSpan(`waybill.${name}`, (current) =>
    current.isTraced ? record(current, attributes, work) : work(ignore),
  );
}

async function record<T>(
  current: Span,
  attributes: Attributes,
  work: (annotate: Annotate) => Promise<T>,
): Promise<T> {
  const annotate: Annotate = (more) => {
    for (const [key, value] of Object.entries(more)) {
      if (value !== undefined) current.setAttribute(`waybill.${key}`, value);
    }
  };
  try {
    annotate(attributes);
    return await work(annotate);
  } catch (error) {
    current.setStatus({ code: "error" });
    throw error;
  } finally {
    current.end();
  }
}
