// Gaps and rejected rows.
import {ask} from './api.js';
import {h, patch} from './dom.js';
import {full, timestamp} from './format.js';
import {poll, reportIn} from './poll.js';
import {table} from './table.js';
import {card} from './widgets.js';

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string | null} name of a stream or query, or null for all
 */
export function showLosses(root, signal, name) {
  const [problem, gaps, rejected] = [h('div'), h('div'), h('div')];
  root.append(problem, card('Latest gaps', gaps), card('Latest rejected rows', rejected));
  const whose = name === null ? [{label: 'Of', cell: (/** @type {{name: string}} */ row) => row.name}] : [];
  poll(signal, async () => {
    const losses = await ask('losses', {name});
    patch(gaps, table('Gaps', [
      ...whose,
      {label: 'From', cell: (/** @type {Losses['gaps'][0]} */ gap) => timestamp(gap.starts)},
      {label: 'To', cell: ({ends}) => timestamp(ends) || 'still open'},
      {label: 'Reason', style: 'prose', cell: ({reason}) => reason},
      {label: 'Rows lost', style: 'number', cell: ({rows_lost}) => (rows_lost === null ? 'unknown' : full(rows_lost))},
    ], losses.gaps, 'No outage, drop or skip.'));
    patch(rejected, table('Rejected rows', [
      ...whose,
      {label: 'Time', cell: (/** @type {Losses['rejected'][0]} */ row) => timestamp(row.time)},
      {label: 'Error', style: 'prose', cell: ({error, sqlstate}) => `${error} (${sqlstate})`},
      {label: 'Row', style: 'prose', cell: ({data}) => h('code', {}, data)},
      {label: 'Count', style: 'number', cell: ({count}) => full(count)},
    ], losses.rejected, 'No row has been rejected, of those that this role may see.'));
  }, reportIn(problem));
}
