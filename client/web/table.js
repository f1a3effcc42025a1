import {h} from './dom.js';
import {empty} from './widgets.js';

const kLongestUnwrapped = 60;

/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {string} label
 * @property {(row: Row) => import('./dom.js').Child} cell
 * @property {'number' | 'prose'} [style]
 * @property {string} [title]
 */

/**
 * @template Row
 * @param {string} label
 * @param {TableColumn<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} ifEmpty
 */
export function table(label, columns, rows, ifEmpty) {
  if (rows.length === 0) return empty(ifEmpty);
  const head = columns.map((column) => h('th', {scope: 'col', class: column.style, title: column.title}, column.label));
  const body = rows.map((row) => h('tr', {}, ...columns.map(({cell, style}) => h('td', {class: style}, cell(row)))));
  return h('div', {'class': 'scroll', 'role': 'region', 'aria-label': label, 'tabindex': 0},
    h('table', {}, h('thead', {}, h('tr', {}, ...head)), h('tbody', {}, ...body)));
}

/**
 * A long value is wrapped, or it would push the later columns out of sight.
 * @param {string | null} text
 */
function valueCell(text) {
  if (text === null) return h('span', {class: 'null'}, 'NULL');
  return text.length > kLongestUnwrapped ? h('div', {class: 'long'}, text) : text;
}

/**
 * For the rows of a stream or an output table.
 * @param {Rows} rows
 * @param {string} ifEmpty
 */
export function dataTable({columns, rows}, ifEmpty) {
  return table('Rows', columns.map(({name, type, kind}, i) => ({
    label: name,
    title: type,
    style: kind === 'integer' || kind === 'number' ? 'number' : undefined,
    cell: (/** @type {(string | null)[]} */ row) => valueCell(row[i]),
  })), rows, ifEmpty);
}
