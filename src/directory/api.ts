import type { Reply } from "../protocol/errors.ts";
import type { OperatorWebhook } from "../store/directory/announcements.ts";
import type { InboxQuery } from "../store/directory/inbox.ts";
import type { Operator, OperatorAccount } from "../store/directory/operators.ts";
import type { Page, PageRequest } from "../store/directory/page.ts";
import type { Notice } from "../store/notice.ts";
import type { Undelivered } from "./announcements.ts";
import type { KeyHolder, Trust } from "./credentials.ts";
import type { InboxPage } from "./inbox.ts";
import type { NewPartner, PartnerAccount, PartnerChange } from "./partners.ts";

type Answer<T> = Promise<Reply<T>>;

/**
 * What the directory answers over RPC. Every call is safe to repeat, because ids and secrets are
 * made by the caller. Only their hashes or sealed forms arrive here. An `overlap` is in
 * milliseconds. A change to a partner is in force on all its shards when the call returns.
 */
export interface DirectoryApi {
  addPartner(partner: NewPartner): Answer<PartnerAccount>;
  changePartner(id: string, change: PartnerChange): Answer<PartnerAccount>;
  getPartner(id: string): Answer<PartnerAccount>;
  listPartners(page: PageRequest): Answer<Page<PartnerAccount>>;

  addKey(id: string, key: NewPartner["key"], overlap: number | undefined): Answer<PartnerAccount>;
  revokeKey(id: string, keyId: string): Answer<PartnerAccount>;
  addWebhookSecret(id: string, sealed: string, overlap: number): Answer<PartnerAccount>;
  findKey(hash: string): Answer<KeyHolder | undefined>;
  findTrusts(issuer: string): Answer<Trust[]>;

  addOperator(operator: Operator, hash: string): Answer<OperatorAccount>;
  replaceOperatorToken(id: string, hash: string): Answer<OperatorAccount>;
  revokeOperator(id: string): Answer<OperatorAccount>;
  listOperators(page: PageRequest): Answer<Page<OperatorAccount>>;
  findOperator(hash: string): Answer<Operator | undefined>;

  notify(partnerId: string, shard: number, notices: Notice[]): Answer<void>;
  listInbox(query: InboxQuery): Answer<InboxPage>;

  getWebhook(): Answer<OperatorWebhook | undefined>;
  setWebhook(webhook: OperatorWebhook): Answer<void>;
  deleteWebhook(): Answer<void>;
  listAnnouncements(page: PageRequest): Answer<Page<Undelivered>>;
  replayAnnouncement(id: string): Answer<Undelivered>;
}
