// All streams and sources, and how they feed the queries.
import {h, patch} from './dom.js';
import {bytes, compact, counted, duration, full, perSecond, timestamp} from './format.js';
import {Graph} from './graph.js';
import {sourceTable} from './sources.js';
import {rowRate, watchStatus} from './status.js';
import {table} from './table.js';
import {badge, card, empty, route, tiles} from './widgets.js';

const kMostDrawnQueries = 100;

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** @param {Status} status */
function totals({streams, queries, sources}) {
  const running = queries.filter(({state}) => state === 'running');
  return tiles({
    'Rows in': perSecond(sum(streams.map(({name}) => rowRate(name)))),
    'Queries running': `${running.length} of ${queries.length}`,
    'Longest lag': duration(Math.max(0, ...running.map((query) => query.lag_seconds))),
    'Memory': bytes(sum(queries.map((query) => query.memory_bytes))),
    'Packets dropped': compact(sum(sources.map(({dropped}) => dropped))),
    'Rows rejected': compact(sum([...streams.map((s) => s.set_aside_rows), ...queries.map((q) => q.rows_rejected)])),
  });
}

/**
 * @param {'stream' | 'query'} kind
 * @param {Stream | Query} item
 * @param {string} more
 */
function flowBox(kind, {name, state}, more) {
  const activity = state === 'running' || state === 'open' ? perSecond(rowRate(name)) : state;
  return h('a', {class: `node ${kind}`, href: route(kind, name), title: name},
    h('strong', {}, h('span', {'class': 'dot', 'data-state': state}), name),
    h('small', {}, `${activity} · ${more}`));
}

/**
 * @param {Graph} graph
 * @param {Stream[]} streams
 * @param {Query[]} queries
 * @param {Set<string>} hidden the queries that are left out
 */
function drawFlow(graph, streams, queries, hidden) {
  /** @type {Map<string, HTMLElement>} */
  const boxes = new Map();
  for (const stream of streams) boxes.set(stream.name, flowBox('stream', stream, 'stream'));
  for (const query of queries) boxes.set(query.name, flowBox('query', query, bytes(query.memory_bytes)));
  const links = queries.flatMap(({name, inputs}) => inputs.map((from) => ({from, to: name})))
    .filter(({from}) => !hidden.has(from));
  for (const {from} of links) {
    if (boxes.has(from)) continue;
    boxes.set(from, h('div', {class: 'node table', title: from}, h('strong', {}, from), h('small', {}, 'table')));
  }
  // dagre keeps nodes in plain objects, where a name such as "constructor" is taken.
  const id = (/** @type {string} */ name) => `:${name}`;
  graph.draw([...boxes].map(([name, content]) => ({id: id(name), content})),
    links.map(({from, to}) => ({from: id(from), to: id(to)})));
}

/** @param {Stream[]} streams */
function streamTable(streams) {
  return table('Streams', [
    {label: 'Stream', cell: ({name}) => h('a', {href: route('stream', name)}, name)},
    {label: 'Kind', cell: ({kind}) => kind.replace('_', ' ')},
    {label: 'State', cell: ({state}) => badge(state)},
    {label: 'Clock', cell: ({clock}) => timestamp(clock)},
    {label: 'Rate', style: 'number', cell: ({name}) => perSecond(rowRate(name))},
    {label: 'Rows', style: 'number', cell: ({rows}) => full(rows)},
    {label: 'Late', style: 'number', cell: (stream) => full(stream.late_rows)},
    {label: 'Set aside', style: 'number', cell: (stream) => full(stream.set_aside_rows)},
  ], streams, 'There is no stream that this role may see.');
}

/** @param {Status} status */
function flowNote({streams, queries}) {
  if (queries.length > kMostDrawnQueries) {
    return h('p', {class: 'note'}, `The first ${kMostDrawnQueries} of ${counted(queries.length, 'query', 'queries')}.`);
  }
  if (queries.length > 0) return null;
  if (streams.length > 0) return empty('No query yet. ', h('a', {href: route('editor')}, 'Write one.'));
  return empty('Nothing flows yet. Make a stream in psql, as with ',
    h('code', {}, 'SELECT dsms.create_packet_stream(\'packets\');'));
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showOverview(root, signal) {
  const graph = new Graph('How streams feed queries', 'right', {width: 216, height: 46});
  const [figures, streams, sources, note] = [h('div'), h('div'), h('div'), h('div')];
  root.append(h('h1', {}, 'Overview'), figures, card('Streams', streams), card('Sources', sources),
    card('Flow', graph.element, note));
  watchStatus(signal, (status) => {
    patch(figures, totals(status));
    patch(streams, streamTable(status.streams));
    patch(sources, sourceTable(status.sources));
    patch(note, flowNote(status));
    const hidden = new Set(status.queries.slice(kMostDrawnQueries).map(({name}) => name));
    drawFlow(graph, status.streams, status.queries.slice(0, kMostDrawnQueries), hidden);
  });
}
