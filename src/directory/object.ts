import type { ObjectClass, Platform } from "../lib/platform.ts";
import { readSettings } from "../lib/settings.ts";
import { toReply } from "../protocol/errors.ts";
import { deleteWebhook, readWebhook, writeWebhook } from "../store/directory/announcements.ts";
import { DIRECTORY_MIGRATIONS } from "../store/directory/migrations.ts";
import { readOperators } from "../store/directory/operators.ts";
import { migrate } from "../store/sql.ts";
import { type Alarm, createAlarm } from "./alarm.ts";
import { announceJob, listUndelivered, replayAnnouncement } from "./announcements.ts";
import type { DirectoryApi } from "./api.ts";
import type { Directory } from "./context.ts";
import { addKey, addWebhookSecret, findKey, findTrusts, revokeKey } from "./credentials.ts";
import { listInbox } from "./inbox.ts";
import { receive } from "./notices.ts";
import { addOperator, findOperator, replaceToken, revokeOperator } from "./operators.ts";
import { accountOf, addPartner, changePartner, listPartners, requirePartner } from "./partners.ts";
import { publishJob } from "./profiles.ts";

export type { DirectoryApi };

type In<Name extends keyof DirectoryApi> = Parameters<DirectoryApi[Name]>;
type Out<Name extends keyof DirectoryApi> = ReturnType<DirectoryApi[Name]>;

/** The one object that knows every partner and operator. No warm request from a partner calls it. */
export function directoryClass(platform: Platform): ObjectClass<DirectoryApi> {
  return class WaybillDirectory extends platform.DurableObject implements DirectoryApi {
    readonly #directory: Directory;
    readonly #alarm: Alarm;

    constructor(ctx: DurableObjectState, env: unknown) {
      super(ctx, env);
      migrate(ctx.storage, DIRECTORY_MIGRATIONS);
      const directory: Directory = {
        storage: ctx.storage,
        platform,
        settings: readSettings(env),
        arm: () => this.#alarm.arm(),
      };
      this.#directory = directory;
      this.#alarm = createAlarm(ctx.storage, [publishJob(directory), announceJob(directory)]);
    }

    alarm(): void {
      this.#alarm.ring();
    }

    addPartner(...args: In<"addPartner">): Out<"addPartner"> {
      return toReply(() => addPartner(this.#directory, ...args));
    }
    changePartner(...args: In<"changePartner">): Out<"changePartner"> {
      return toReply(() => changePartner(this.#directory, ...args));
    }
    getPartner(id: string): Out<"getPartner"> {
      return toReply(() => accountOf(this.#directory, requirePartner(this.#directory, id)));
    }
    listPartners(...args: In<"listPartners">): Out<"listPartners"> {
      return toReply(() => listPartners(this.#directory, ...args));
    }

    addKey(...args: In<"addKey">): Out<"addKey"> {
      return toReply(() => addKey(this.#directory, ...args));
    }
    revokeKey(...args: In<"revokeKey">): Out<"revokeKey"> {
      return toReply(() => revokeKey(this.#directory, ...args));
    }
    addWebhookSecret(...args: In<"addWebhookSecret">): Out<"addWebhookSecret"> {
      return toReply(() => addWebhookSecret(this.#directory, ...args));
    }
    findKey(...args: In<"findKey">): Out<"findKey"> {
      return toReply(() => findKey(this.#directory, ...args));
    }
    findTrusts(...args: In<"findTrusts">): Out<"findTrusts"> {
      return toReply(() => findTrusts(this.#directory, ...args));
    }

    addOperator(...args: In<"addOperator">): Out<"addOperator"> {
      return toReply(() => addOperator(this.#directory, ...args));
    }
    replaceOperatorToken(...args: In<"replaceOperatorToken">): Out<"replaceOperatorToken"> {
      return toReply(() => replaceToken(this.#directory, ...args));
    }
    revokeOperator(...args: In<"revokeOperator">): Out<"revokeOperator"> {
      return toReply(() => revokeOperator(this.#directory, ...args));
    }
    listOperators(...args: In<"listOperators">): Out<"listOperators"> {
      return toReply(() => readOperators(this.#directory.storage, ...args));
    }
    findOperator(...args: In<"findOperator">): Out<"findOperator"> {
      return toReply(() => findOperator(this.#directory, ...args));
    }

    notify(...args: In<"notify">): Out<"notify"> {
      return toReply(() => receive(this.#directory, ...args));
    }
    listInbox(...args: In<"listInbox">): Out<"listInbox"> {
      return toReply(() => listInbox(this.#directory, ...args));
    }

    getWebhook(): Out<"getWebhook"> {
      return toReply(() => readWebhook(this.#directory.storage));
    }
    setWebhook(...args: In<"setWebhook">): Out<"setWebhook"> {
      return toReply(() => writeWebhook(this.#directory.storage, ...args));
    }
    deleteWebhook(): Out<"deleteWebhook"> {
      return toReply(() => deleteWebhook(this.#directory.storage));
    }
    listAnnouncements(...args: In<"listAnnouncements">): Out<"listAnnouncements"> {
      return toReply(() => listUndelivered(this.#directory, ...args));
    }
    replayAnnouncement(...args: In<"replayAnnouncement">): Out<"replayAnnouncement"> {
      return toReply(() => replayAnnouncement(this.#directory, ...args));
    }
  };
}
