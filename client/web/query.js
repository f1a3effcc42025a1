// One query: its health, and a tab for each side of it.
import {asRefusal, ask, call} from './api.js';
import {h, patch} from './dom.js';
import {bytes, duration, full, perSecond, timestamp} from './format.js';
import {showLosses} from './losses.js';
import {queryOptions} from './options.js';
import {showOutput} from './output.js';
import {showPlan} from './plan.js';
import {reportIn} from './poll.js';
import {refreshStatus, rowRate, watchStatus} from './status.js';
import {badge, card, empty, messageBox, route, tabs, tiles} from './widgets.js';

const kTabs = {output: 'Output', plan: 'Plan', losses: 'Gaps and rejected rows', options: 'Text and options'};

/** @param {Query} query */
function health(query) {
  const hasFailed = query.state === 'failed';
  const message = query.last_error || (hasFailed && 'The query has failed. Its owner can see why.');
  const hint = hasFailed ? 'It writes nothing until the cause is removed and it is resumed.' : undefined;
  return [
    message && messageBox('error', {message, hint}),
    query.waiting_for && h('p', {class: 'note'}, `It waits for the clock of ${query.waiting_for}.`),
    tiles({
      'Output': perSecond(rowRate(query.name)),
      'Rows written': full(query.rows_written),
      'Rejected': full(query.rows_rejected),
      'Lag': duration(query.lag_seconds),
      'Memory': bytes(query.memory_bytes),
      'Backlog': bytes(query.backlog_bytes),
      'Table': bytes(query.output_bytes),
      'Clock': timestamp(query.clock) || 'not started',
    }),
  ];
}

/** @param {string} name */
function textCard(name) {
  const text = h('div');
  ask('definition', {name}).then(
    ({cql}) => patch(text, cql ? h('pre', {}, cql.replace(/^\s*\n|\s+$/g, '')) : empty('Its text is not on record.')),
    (error) => reportIn(text)(asRefusal(error)));
  return card('Text', text, h('a', {href: route('editor', name)}, 'Edit and replace'));
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} name
 */
export function showQuery(root, signal, name, tab = 'output') {
  const [state, problem] = [h('span', {class: 'title'}), h('div', {role: 'alert'})];
  const [summary, body] = [h('div', {class: 'stack'}), h('div', {class: 'stack'})];
  const toggle = h('button', {id: 'toggle', type: 'button', hidden: true});
  root.append(h('header', {class: 'title'}, h('h1', {}, name), state, toggle), problem, summary, body);
  toggle.addEventListener('click', async () => {
    reportIn(problem)(await call(toggle.value, {name}).then(() => null, asRefusal));
    refreshStatus();
  });

  watchStatus(signal, (status) => {
    const query = status.queries.find((each) => each.name === name);
    body.hidden = state.hidden = toggle.hidden = !query;
    if (!query) {
      patch(summary, empty('There is no such query, or this role may not see it.'));
      return;
    }
    const isHeld = query.state === 'paused' || query.state === 'failed';
    toggle.value = isHeld ? 'resume_query' : 'pause_query';
    patch(toggle, isHeld ? 'Resume' : 'Pause');
    const inputs = query.inputs.length > 0 && `, from ${query.inputs.join(', ')}`;
    patch(state, badge(query.state), h('small', {}, `a ${query.kind}`, inputs));
    patch(summary, ...health(query));
    if (body.hasChildNodes()) return;
    body.append(tabs(['query', name], kTabs, tab));
    if (tab === 'plan') showPlan(body, signal, name);
    else if (tab === 'losses') showLosses(body, signal, name);
    else if (tab === 'options') body.append(textCard(name), queryOptions(query));
    else showOutput(body, signal, query);
  });
}
