export const RECEIPT_TYPE = "waybill-receipt+jwt";

/** What the agent signs when it releases a result. Every digest is a base64url SHA-256. */
export type Receipt = {
  /** The agent's origin. */
  iss: string;
  /** The partner's id. */
  aud: string;
  /** The task's id. */
  sub: string;
  iat: number;
  skill: string;
  skillVersion: number;
  /** The names of the skill's checks, all of which passed. */
  checks: string[];
  attempts: number;
  /** How many operators approved this result. */
  approvals: number;
  inputDigest: string;
  outputDigest: string;
  answersDigest?: string;
  acceptDigest?: string;
};
