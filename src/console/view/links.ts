/** The addresses of the console's pages, which mirror those of the operator API. */
import type { TaskRef } from "../../service/admin/tasks.ts";
import { link } from "./elements.ts";
import type { Html } from "./html.ts";

export function partnerPath(id: string): string {
  return `/admin/partners/${encodeURIComponent(id)}`;
}

export function taskPath({ partnerId, taskId }: TaskRef): string {
  return `${partnerPath(partnerId)}/tasks/${encodeURIComponent(taskId)}`;
}

export function partnerLink(id: string): Html {
  return link(partnerPath(id), id);
}

/** Enough of a task's id to tell it from its neighbours. */
export function shortId(id: string): string {
  return id.replace(/(-\w{6})\w+$/, "$1");
}
