// A query's plan as a graph, and the history of the operator that is chosen in it.
import {ask} from './api.js';
import {Figure} from './chart.js';
import {h, patch} from './dom.js';
import {bytes, compact, duration, full, percent, perSecond} from './format.js';
import {Graph} from './graph.js';
import {History} from './history.js';
import {poll, reportIn} from './poll.js';
import {utcOffset} from './status.js';
import {table} from './table.js';
import {card, empty} from './widgets.js';

/** @typedef {'rows_in' | 'rows_out' | 'memory_bytes' | 'cpu_seconds'} OperatorFigure */
/** @typedef {History<OperatorFigure>} OperatorHistory */

/** The operators' past, which is kept until another plan is shown. */
let past = {shape: '', histories: /** @type {OperatorHistory[]} */ ([]), chosen: 0};

/**
 * @param {string} name
 * @param {Plan} plan
 */
function record(name, {now, operators}) {
  const shape = JSON.stringify([name, operators.map(({operator, detail}) => [operator, detail])]);
  if (shape !== past.shape) {
    const most = Math.max(...operators.map((each) => each.cpu_seconds));
    const chosen = operators.findIndex((each) => each.cpu_seconds === most);
    past = {shape, histories: operators.map(() => new History(/** @type {OperatorFigure} */ ('rows_in'))), chosen};
  }
  operators.forEach((operator, i) => past.histories[i].add(now, operator));
}

/**
 * The rows that went out for each that came in, lately.
 * @param {OperatorHistory} history
 * @param {number} [index]
 */
function selectivity(history, index) {
  const rate = history.rate('rows_in', index);
  return rate > 0 ? history.rate('rows_out', index) / rate : null;
}

/**
 * Each operator is listed before its inputs, which are one level deeper.
 * @param {Operator[]} operators
 */
function edgesOf(operators) {
  /** @type {number[]} */
  const lastAtDepth = [];
  return operators.flatMap(({depth, operator, detail, rows_out}, i) => {
    lastAtDepth[depth] = i;
    if (depth === 0) return [];
    const rate = past.histories[i].rate('rows_out');
    const label = rate > 0 ? perSecond(rate) : `${compact(rows_out)} in all`;
    const edge = {from: `${i}`, to: `${lastAtDepth[depth - 1]}`, label};
    if (operator !== 'Reused Subplan') return [edge];
    const origin = operators.findIndex((each) => each.operator === 'Shared Subplan' && each.detail === detail);
    return [edge, {from: `${origin}`, to: `${i}`, isDashed: true}];
  });
}

/**
 * @param {Operator} operator
 * @param {number} i
 * @param {SharedWork[]} shared
 */
function operatorBox({number, operator, detail, rows_in, rows_out, memory_bytes}, i, shared) {
  const members = Math.max(0, ...shared.filter((work) => work.number === number).map((work) => work.members));
  const isShared = members > 0 || operator.endsWith(' Subplan');
  const passed = selectivity(past.histories[i]) ?? (rows_in > 0 ? rows_out / rows_in : null);
  const figures = [
    passed !== null && `passes ${percent(passed)}`,
    bytes(memory_bytes),
    `CPU ${percent(Number(past.histories[i].rate('cpu_seconds').toFixed(4)))}`,
  ];
  return h('button', {'type': 'button', 'class': isShared ? 'node shared' : 'node', 'value': i, 'title': detail,
    'aria-pressed': String(i === past.chosen)},
  h('strong', {}, members > 0 && h('span', {class: 'tag'}, `shared by ${members}`), operator),
  h('code', {}, detail || ' '),
  h('small', {}, figures.filter(Boolean).join(' · ')));
}

/** @param {SharedWork[]} shared */
function sharedTable(shared) {
  return table('Shared work', [
    {label: 'Kind', cell: ({kind}) => kind},
    {label: 'Of', style: 'prose', cell: ({detail}) => h('code', {}, detail)},
    {label: 'Shared by', style: 'number', cell: ({members}) => full(members)},
    {label: 'Rows', style: 'number', cell: ({rows}) => rows !== null && full(rows)},
    {label: 'Done by another', style: 'number', cell: ({reused_rows}) => reused_rows !== null && full(reused_rows)},
  ], shared, 'This query shares no work with another.');
}

/** @param {AbortSignal} signal */
function operatorPanel(signal) {
  const heading = h('div');
  const [rates, ratio, state] = ['Rows a second', 'Selectivity', 'State']
    .map((label) => new Figure(signal, label, 'small'));
  const element = h('section', {id: 'operator', class: 'card'}, heading, rates.element, ratio.element, state.element);

  /**
   * @param {Operator} operator
   * @param {OperatorHistory} history
   */
  function draw({operator, detail, rows_in, rows_out, cpu_seconds}, history) {
    patch(heading, h('h2', {}, operator), h('code', {}, detail),
      h('p', {class: 'note'},
        `So far ${full(rows_in)} rows in, ${full(rows_out)} out, ${duration(cpu_seconds)} of CPU.`));
    const style = {utcOffset: utcOffset(), format: compact};
    rates.overTime([{label: 'rows/s in', points: history.rates('rows_in')},
      {label: 'rows/s out', points: history.rates('rows_out')}], style);
    ratio.overTime([{label: 'selectivity', points: history.points((i) => selectivity(history, i))}],
      {...style, format: percent});
    state.overTime([{label: 'state', points: history.points((_, now) => now.memory_bytes)}],
      {...style, format: bytes, isBinary: true});
  }
  return {element, draw};
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} name
 */
export function showPlan(root, signal, name) {
  const graph = new Graph('Operators. Rows flow downwards.', 'down', {width: 256, height: 68});
  const panel = operatorPanel(signal);
  const [problem, note, sharing] = [h('div'), h('div'), h('div')];
  const sharingCard = card('Shared work', sharing);
  root.append(problem, h('div', {class: 'split'}, card('Operators', graph.element, note), panel.element), sharingCard);
  /** @type {Plan} */
  let plan = {now: 0, operators: [], shared: []};

  function draw() {
    const {operators, shared} = plan;
    graph.draw(operators.map((each, i) => ({id: `${i}`, content: operatorBox(each, i, shared)})), edgesOf(operators));
    panel.element.hidden = sharingCard.hidden = operators.length === 0;
    if (operators.length > 0) panel.draw(operators[past.chosen], past.histories[past.chosen]);
    patch(note, operators.length === 0 && empty('Operators show while the query runs, and only to its owner.'));
    patch(sharing, sharedTable(shared));
  }

  graph.element.addEventListener('click', ({target}) => {
    const box = target instanceof Element && target.closest('button');
    if (!box) return;
    past.chosen = Number(box.value);
    draw();
  });
  poll(signal, async () => {
    plan = await ask('plan', {name});
    if (signal.aborted) return;
    record(name, plan);
    draw();
  }, reportIn(problem));
}
