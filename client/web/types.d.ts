// What the server sends. Rows of the status views keep their columns' names.

interface Stream {
  name: string;
  kind: 'arrival_time' | 'event_time' | 'packets';
  state: string;
  clock: string | null;
  rows: number;
  late_rows: number;
  set_aside_rows: number;
  lateness: string;
  on_late: string;
  idle_timeout: string | null;
  max_lead: string;
  durable: boolean;
  archive: string | null;
}

interface Query {
  name: string;
  kind: 'stream' | 'relation';
  state: string;
  last_error: string | null;
  lag_seconds: number;
  clock: string | null;
  waiting_for: string | null;
  rows_written: number;
  rows_rejected: number;
  memory_bytes: number;
  backlog_bytes: number;
  output_bytes: number;
  inputs: string[];
  tick: string;
  keep: string | null;
  notify: boolean;
  lag_target: string | null;
  shed_by: string[];
  priority: number;
  at_memory_limit: string;
  memory_limit: number | null;
}

interface Source {
  stream: string;
  kind: string;
  name: string;
  filter: string | null;
  state: string;
  packets: number;
  dropped: number;
  progress: number | null;
  last_error: string | null;
}

/** Times are seconds since 1970, and `utc_offset` is that of the database session's time zone. */
interface Status {
  database: string;
  role: string;
  now: number;
  utc_offset: number;
  streams: Stream[];
  queries: Query[];
  sources: Source[];
}

interface Operator {
  number: number;
  depth: number;
  operator: string;
  detail: string;
  rows_in: number;
  rows_out: number;
  memory_bytes: number;
  cpu_seconds: number;
}

interface SharedWork {
  number: number | null;
  kind: string;
  detail: string;
  members: number;
  rows: number | null;
  reused_rows: number | null;
}

interface Plan {
  now: number;
  operators: Operator[];
  shared: SharedWork[];
}

interface Column {
  name: string;
  sql_name: string;
  type: string;
  kind: 'integer' | 'number' | 'interval' | 'time' | 'other';
}

/** Values are as PostgreSQL prints them, so that no digit is lost. */
interface Rows {
  columns: Column[];
  rows: (string | null)[][];
}

/** What to plot. With no `values`, it is the number of rows. */
interface Choice {
  values: string[];
  series: string[];
  combine: string;
  /** In seconds before the newest instant. With 0, it is the last 300 instants that have rows. */
  span: number;
}

interface Plot {
  is_cut: boolean;
  rows_read: number;
  series_count: number;
  /** The seconds that a point stands for. */
  width: number;
  tick: number;
  utc_offset: number;
  /** The largest first; one with no label counts the rest. A point is a time, then a number for each value. */
  series: {label: string | null; points: [number, ...(number | null)[]][]}[];
}

interface Losses {
  gaps: {name: string; starts: string | null; ends: string | null; reason: string; rows_lost: number | null}[];
  rejected: {name: string; time: string | null; sqlstate: string; error: string; data: string | null; count: number}[];
}

/** An error or a notice. `position` counts the characters of `cql`, from 1. */
interface Message {
  message: string;
  detail?: string;
  hint?: string;
  sqlstate?: string;
  cql?: string;
  position?: number;
}

interface Answers {
  status: Status;
  plan: Plan;
  columns: Column[];
  definition: {cql: string | null};
  output: Rows & {plot: Plot};
  recent: Rows;
  losses: Losses;
  call: {lines: string[]; notices: Message[]};
}
