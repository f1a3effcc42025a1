// One stream.
import {ask} from './api.js';
import {Figure} from './chart.js';
import {h, patch} from './dom.js';
import {compact, full, perSecond, timestamp} from './format.js';
import {showLosses} from './losses.js';
import {streamOptions} from './options.js';
import {poll, reportIn} from './poll.js';
import {sourceTable} from './sources.js';
import {rowHistory, rowRate, watchStatus} from './status.js';
import {dataTable} from './table.js';
import {badge, card, empty, tabs, tiles} from './widgets.js';

const kTabs = {rows: 'Rows', losses: 'Gaps and rejected rows', options: 'Options'};

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Stream} stream
 */
function showRows(root, signal, {name, kind}) {
  const figure = new Figure(signal, 'Rows a second, over time', 'small');
  const [problem, sources, rows] = [h('div'), h('div'), h('div')];
  root.append(problem, card('Rate', figure.element));
  if (kind === 'packets') root.append(card('Sources', sources));
  root.append(card('Recent rows', rows));
  watchStatus(signal, (status) => {
    const line = {label: 'rows/s', points: rowHistory(name).rates('rows')};
    figure.overTime([line], {utcOffset: status.utc_offset, format: compact});
    patch(sources, sourceTable(status.sources.filter(({stream}) => stream === name)));
  });
  poll(signal, async () => {
    patch(rows, dataTable(await ask('recent', {name}), 'No rows have come lately.'));
  }, reportIn(problem));
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} name
 */
export function showStream(root, signal, name, tab = 'rows') {
  const [summary, body] = [h('div', {class: 'stack'}), h('div', {class: 'stack'})];
  root.append(summary, body);
  watchStatus(signal, (status) => {
    const stream = status.streams.find((each) => each.name === name);
    body.hidden = !stream;
    if (!stream) {
      patch(summary, h('h1', {}, name), empty('There is no such stream, or this role may not see it.'));
      return;
    }
    patch(summary,
      h('header', {class: 'title'},
        h('h1', {}, name), badge(stream.state), h('small', {}, stream.kind.replace('_', ' '))),
      tiles({
        'Rate': perSecond(rowRate(name)),
        'Rows': full(stream.rows),
        'Late': full(stream.late_rows),
        'Set aside': full(stream.set_aside_rows),
        'Clock': timestamp(stream.clock) || 'not started',
      }));
    if (body.hasChildNodes()) return;
    body.append(tabs(['stream', name], kTabs, tab));
    if (tab === 'losses') showLosses(body, signal, name);
    else if (tab === 'options') body.append(streamOptions(stream));
    else showRows(body, signal, stream);
  });
}
