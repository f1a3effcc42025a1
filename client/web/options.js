// The forms for alter_query and alter_stream.
import {asRefusal, call} from './api.js';
import {h, patch} from './dom.js';
import {interval} from './format.js';
import {refreshStatus} from './status.js';
import {card, field, messageBox, select} from './widgets.js';

/**
 * @typedef {object} Option
 * @property {string} name as in SQL
 * @property {string | number | boolean | null} value
 * @property {string} help
 * @property {string[]} [choices]
 * @property {boolean} [canClear]
 */

const kBooleans = ['true', 'false'];

/**
 * Only what the user has changed is sent.
 * @param {string} alter the function to call
 * @param {string} target
 * @param {Option[]} options
 */
function optionsForm(alter, target, options) {
  const rows = options.map((option) => {
    const {name, choices} = option;
    const saved = String(option.value ?? '');
    const control = choices ? select(name, choices.map((each) => [each]), saved) : h('input', {name, value: saved});
    return {...option, saved, control};
  });
  const outcome = h('div', {role: 'status'});
  const form = h('form', {class: 'stack'},
    h('div', {class: 'fields'}, ...rows.map(({name, control, help}) => field(name, control, help))),
    h('div', {}, h('button', {class: 'primary'}, 'Save')), outcome);

  async function save() {
    const changed = rows.map((row) => ({row, text: row.control.value.trim()}))
      .filter(({row, text}) => text !== row.saved);
    const cleared = changed.filter(({row, text}) => row.canClear && text === '');
    const given = changed.filter((change) => !cleared.includes(change)).map(({row, text}) => [row.name, text]);
    const clear = `{${cleared.map(({row}) => row.name)}}`;
    const {notices} = await call(alter, {name: target, clear, ...Object.fromEntries(given)});
    for (const {row, text} of changed) row.saved = text;
    patch(outcome, messageBox('done', {message: 'Saved.'}), ...notices.map((notice) => messageBox('notice', notice)));
    refreshStatus();
  }

  form.addEventListener('input', () => patch(outcome));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    save().catch((error) => patch(outcome, messageBox('error', asRefusal(error).report)));
  });
  return card('Options', form);
}

/** @param {Query} query */
export function queryOptions(query) {
  const ofStream = [
    {name: 'keep', value: interval(query.keep), canClear: true,
      help: 'How long results are kept, such as 7 days. Empty keeps all.'},
  ];
  const ofEstimates = [
    {name: 'memory_limit', value: query.memory_limit, help: 'Where it turns to estimates, in bytes or such as 64 MB.'},
  ];
  const ofShedding = [
    {name: 'lag_target', value: query.lag_target, help: 'The lag beyond which it samples its input.'},
    {name: 'priority', value: query.priority, help: 'Queries of lower priority shed first.'},
  ];
  return optionsForm('alter_query', query.name, [
    ...(query.kind === 'stream' ? ofStream : []),
    {name: 'notify', value: query.notify, choices: kBooleans, help: 'Sends NOTIFY with each commit of results.'},
    ...(query.at_memory_limit === 'fail' ? [] : ofEstimates),
    ...(query.lag_target === null ? [] : ofShedding),
  ]);
}

/** @param {Stream} stream */
export function streamOptions(stream) {
  const lateness = {name: 'lateness', value: stream.lateness, help: 'How far the clock stays behind the newest row.'};
  const durable = {name: 'durable', value: stream.durable, choices: kBooleans, help: 'Whether rows survive a crash.'};
  const ofKind = {
    packets: [lateness],
    arrival_time: [durable],
    event_time: [
      lateness,
      {name: 'on_late', value: stream.on_late, choices: ['error', 'set_aside', 'admit'],
        help: 'What becomes of a late row.'},
      {name: 'idle_timeout', value: stream.idle_timeout, canClear: true,
        help: 'The silence after which the clock moves on. Empty is never.'},
      {name: 'max_lead', value: stream.max_lead, help: 'How far a row may be ahead of the server\'s time.'},
      durable,
    ],
  };
  return optionsForm('alter_stream', stream.name, [
    ...ofKind[stream.kind],
    {name: 'archive', value: interval(stream.archive), canClear: true,
      help: 'How long rows are kept, such as 1 day. Empty keeps no archive.'},
  ]);
}
