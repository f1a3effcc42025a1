// The status views, read once for all parts of the page, and the rates that follow from them.
import {ask} from './api.js';
import {History} from './history.js';
import {poll} from './poll.js';

/** @type {Status | null} */
let latest = null;
/** @type {Map<string, History<'rows'>>} */
let histories = new Map();
const changes = new EventTarget();
let pollNow = () => {};

/** @param {Status} status */
function record(status) {
  const counts = [
    ...status.streams.map(({name, rows}) => ({name, rows})),
    ...status.queries.map(({name, rows_written}) => ({name, rows: rows_written})),
  ];
  histories = new Map(counts.map(({name, rows}) => {
    const history = rowHistory(name);
    history.add(status.now, {rows});
    return [name, history];
  }));
  latest = status;
  changes.dispatchEvent(new Event('change'));
}

/** @param {Parameters<typeof poll>[2]} report */
export function followStatus(report) {
  pollNow = poll(new AbortController().signal, () => ask('status').then(record), report);
}

export function refreshStatus() {
  pollNow();
}

/**
 * Calls the listener with the latest status, and with each later one.
 * @param {AbortSignal} signal
 * @param {(status: Status) => void} listener
 */
export function watchStatus(signal, listener) {
  const tell = () => latest && listener(latest);
  changes.addEventListener('change', tell, {signal});
  tell();
}

/**
 * Of the rows that a stream has taken in, or a query has written.
 * @param {string} name
 */
export function rowHistory(name) {
  return histories.get(name) ?? new History('rows');
}

/** @param {string} name */
export function rowRate(name) {
  return rowHistory(name).rate('rows');
}

export function utcOffset() {
  return latest?.utc_offset ?? 0;
}
