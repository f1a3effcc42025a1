// What to plot of a query's output: a first guess from its columns, and the controls that change it.
import {h} from './dom.js';
import {field, select} from './widgets.js';

// Numbers that name a thing, and make no sense added up.
const kIdentifier = /(^|_)(port|id|key|protocol|proto|vlan|type|code|flags|version|tos|asn|num|number|rank|k)$/i;
const kMostValues = 4;
const kMostKeys = 5;
const kSpans = {0: '300 instants', 60: '1 minute', 900: '15 minutes', 3600: '1 hour', 21600: '6 hours',
  86400: '1 day', 604800: '1 week', 31622400: '1 year'};

/** @param {Column} column */
function isNumeric({kind}) {
  return kind === 'integer' || kind === 'number' || kind === 'interval';
}

/** @param {Column} column */
function isMeasure(column) {
  return isNumeric(column) && !kIdentifier.test(column.name);
}

/** @param {Column[]} columns */
function names(columns) {
  return columns.map(({name}) => name);
}

/** @param {Column[]} columns */
export function keysOf(columns) {
  return columns.filter((column) => !isMeasure(column) && column.kind !== 'time');
}

/** @param {Column[]} columns */
export function measuresOf(columns) {
  return columns.filter(isMeasure);
}

/**
 * The last measure, for each value of the keys. With no keys it is all measures, and with no measure a count of rows.
 * @param {Column[]} columns
 * @returns {Choice}
 */
export function guessChoice(columns) {
  const keys = names(keysOf(columns));
  const measures = names(measuresOf(columns));
  const values = measures.slice(keys.length > 0 ? -1 : -kMostValues);
  const isLevel = /(^|_)(avg|mean|min|max|peak|price|ttl|duration|temp\w*)(_|$)/i.test(values[0] ?? '');
  const series = values.length > 0 && keys.length <= kMostKeys ? keys : keys.slice(0, 1);
  return {values, series, combine: isLevel ? 'avg' : 'sum', span: 0};
}

/**
 * A list with none, with each column alone, and with a group of them.
 * @param {string} name
 * @param {string} none
 * @param {string[]} singles
 * @param {string[]} group
 * @param {string[]} chosen
 */
function columnSelect(name, none, singles, group, chosen) {
  const lists = [[], ...singles.map((single) => [single]), ...(group.length > 1 ? [group] : [])];
  return select(name, lists.map((list) => [JSON.stringify(list), list.join(', ') || none]), JSON.stringify(chosen));
}

/**
 * @param {Column[]} columns
 * @param {boolean} isStream
 * @param {Choice} choice
 * @param {(choice: Choice) => void} onChange
 */
export function choiceControls(columns, isStream, choice, onChange) {
  const values = columnSelect('values', 'number of rows', names(columns.filter(isNumeric)),
    names(measuresOf(columns)).slice(-kMostValues), choice.values);
  const series = columnSelect('series', 'none', names(columns.slice(isStream ? 1 : 0)),
    names(keysOf(columns)).slice(0, kMostKeys), choice.series);
  const combine = select('combine', [['sum'], ['avg', 'mean'], ['max'], ['min']], choice.combine);
  const span = select('span', Object.entries(kSpans), String(choice.span));
  const controls = h('div', {class: 'controls'},
    field('Value', values), field('Series', series), field('Combine rows by', combine),
    isStream && field('Last', span));
  combine.disabled = choice.values.length === 0;
  controls.addEventListener('change', () => {
    combine.disabled = values.value === '[]';
    onChange({values: JSON.parse(values.value), series: JSON.parse(series.value),
      combine: combine.value, span: Number(span.value)});
  });
  return controls;
}
