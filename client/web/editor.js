// Writes, explains and registers a query.
import {asRefusal, ask, call} from './api.js';
import {CodeBox} from './code_box.js';
import {h, patch} from './dom.js';
import {interval} from './format.js';
import {poll, reportIn} from './poll.js';
import {refreshStatus} from './status.js';
import {templatesFor} from './templates.js';
import {card, empty, field, messageBox, route, select} from './widgets.js';

/** A new query's text and name, which wait here while the user looks at something else. */
const draft = {cql: '', name: ''};

/**
 * @param {Stream[]} streams
 * @param {(template: import('./templates.js').Template) => void} onChoice
 */
function templatePicker(streams, onChoice) {
  if (streams.length === 0) return card('Templates', empty('Templates need a stream. Make one in psql first.'));
  const chosen = select('stream', streams.map(({name}) => [name]));
  const [buttons, list] = [h('div', {id: 'templates', class: 'controls'}), h('p', {class: 'note'})];

  async function fill() {
    const stream = streams[chosen.selectedIndex];
    const columns = await ask('columns', {name: stream.name});
    if (stream !== streams[chosen.selectedIndex]) return;
    patch(list, 'Columns: ', ...columns.flatMap(({sql_name, type}, i) =>
      [i > 0 && ', ', h('code', {title: type}, sql_name)]));
    buttons.replaceChildren(...templatesFor(stream, columns).map((template) => {
      const button = h('button', {type: 'button'}, template.title);
      button.addEventListener('click', () => onChoice(template));
      return button;
    }));
  }

  const refill = () => fill().catch((error) => patch(list, asRefusal(error).message));
  chosen.addEventListener('change', refill);
  refill();
  return card('Templates', h('div', {class: 'controls'}, field('Stream', chosen), buttons), list);
}

/**
 * Replacing a query sets all its options, so those that the form lacks are given again.
 * @param {Query} query
 * @returns {Record<string, string>}
 */
function otherOptions({lag_target, shed_by, priority, at_memory_limit, memory_limit}) {
  const quoted = shed_by.map((column) => JSON.stringify(`"${column.replaceAll('"', '""')}"`));
  return {lag_target: lag_target ?? '', shed_by: `{${quoted}}`, priority: priority ? String(priority) : '',
    at_memory_limit, memory_limit: String(memory_limit ?? '')};
}

/** @param {Query | undefined} old */
function optionInputs(old) {
  return {
    name: h('input', {name: 'name', required: true, value: old?.name ?? draft.name, readonly: Boolean(old)}),
    tick: h('input', {name: 'tick', placeholder: '1 second', value: old?.tick}),
    keep: h('input', {name: 'keep', placeholder: 'all results', value: interval(old?.keep)}),
    notify: select('notify', [['false'], ['true']], String(old?.notify ?? false)),
  };
}

/**
 * @param {HTMLElement} root
 * @param {Stream[]} streams
 * @param {Query | undefined} old the query to replace
 * @param {string} text
 */
function showForm(root, streams, old, text) {
  const inputs = optionInputs(old);
  const [place, outcome] = [h('div'), h('div', {id: 'outcome', class: 'stack', role: 'status'})];
  const explain = h('button', {id: 'explain', type: 'button', title: 'Ctrl+Enter'}, 'Explain');
  const register = h('button', {id: 'register', class: 'primary'}, old ? 'Replace' : 'Register');
  const form = h('form', {class: 'card', autocomplete: 'off'}, place, h('div', {class: 'controls'},
    field('Name', inputs.name), field('Tick', inputs.tick), field('Keep', inputs.keep), field('Notify', inputs.notify),
    explain, register));
  const keepDraft = () => old || Object.assign(draft, {cql: box.text, name: inputs.name.value});
  if (!old) {
    root.append(templatePicker(streams, ({name, cql}) => {
      inputs.name.value = name;
      box.text = cql;
      patch(outcome);
    }));
  }
  root.append(form, outcome);
  const box = new CodeBox(place, text, {onChange: keepDraft, onRun: () => explain.click()});

  /**
   * @param {string} name the function to call
   * @param {Record<string, string>} named its arguments, of which the empty ones are left to their defaults
   * @param {(lines: string[]) => HTMLElement} show
   */
  async function run(name, named, show) {
    box.clearMark();
    if (box.text.trim() === '') {
      patch(outcome, messageBox('notice', {message: 'Write a query first, or choose a template.'}));
      return;
    }
    patch(outcome, h('p', {class: 'note'}, 'Working…'));
    try {
      const {lines, notices} = await call(name, Object.fromEntries(Object.entries(named).filter(([, value]) => value)));
      patch(outcome, show(lines), ...notices.map((notice) => messageBox('notice', notice)));
      refreshStatus();
    } catch (error) {
      const {report} = asRefusal(error);
      const where = report.position && report.cql === box.text ? `${box.markError(report.position)}: ` : '';
      patch(outcome, messageBox('error', {...report, message: where + report.message}));
    }
  }

  inputs.name.addEventListener('input', keepDraft);
  explain.addEventListener('click', () =>
    run('explain', {name_or_cql: box.text}, (lines) => card('Plan', h('pre', {}, lines.join('\n')))));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const options = Object.fromEntries(Object.entries(inputs).map(([option, input]) => [option, input.value.trim()]));
    const replacing = old && {...otherOptions(old), replace: 'true'};
    run('register_query', {...options, ...replacing, cql: box.text}, ([name]) => h('div', {class: 'message done'},
      h('strong', {}, `${name} is ${old ? 'replaced' : 'registered'}. `),
      h('a', {href: route('query', name)}, 'See its output')));
  });
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string | undefined} name of a query to replace
 */
export function showEditor(root, signal, name) {
  const problem = h('div');
  root.append(h('h1', {}, name ? `Replace ${name}` : 'New query'), problem);
  const loading = new AbortController();
  signal.addEventListener('abort', () => loading.abort());
  poll(loading.signal, async () => {
    const {streams, queries} = await ask('status');
    const text = name ? (await ask('definition', {name})).cql ?? '' : draft.cql;
    loading.abort();
    const old = queries.find((query) => query.name === name);
    if (name && !old) root.append(empty('There is no such query, or this role may not see it.'));
    else showForm(root, streams, old, text);
  }, reportIn(problem));
}
