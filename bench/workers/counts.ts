/** What the counted Worker reports at `/counts`, since it started, over all its objects. */
export interface Counts {
  /** RPC calls. */
  calls: number;
  /** Objects constructed. */
  starts: number;
  /** Alarms that rang. */
  wakeUps: number;
  rowsRead: number;
  /** By SQL, index entries included. */
  rowsWritten: number;
  /** Each is billed as one more row written. */
  alarmSets: number;
  /** The time that an alarm was last set for. */
  alarmAt: number;
  /** The size of the database that was last written. */
  databaseBytes: number;
}

/** What it reports at `/passes`: the runs of `ask` begun, and those that outlive a collection. */
export interface Passes {
  begun: number;
  inMemory: number;
}
