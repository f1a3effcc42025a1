// Small parts that several views have.
import {h} from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * The address of a view.
 * @param {...string} parts
 */
export function route(...parts) {
  return `#/${parts.map(encodeURIComponent).join('/')}`;
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return h('section', {class: 'card'}, h('h2', {}, title), ...children);
}

/** @param {...Child} children */
export function empty(...children) {
  return h('p', {class: 'empty'}, ...children);
}

/** @param {string} state */
export function badge(state) {
  return h('span', {'class': 'badge', 'data-state': state}, state);
}

/** @param {Record<string, string>} figures by their labels */
export function tiles(figures) {
  const tile = (/** @type {string[]} */ [label, value]) => h('div', {}, h('dt', {}, label), h('dd', {}, value));
  return h('dl', {class: 'tiles'}, ...Object.entries(figures).map(tile));
}

/**
 * @param {'error' | 'notice' | 'done'} kind
 * @param {Message} report
 */
export function messageBox(kind, {message, detail, hint, sqlstate}) {
  return h('div', {class: `message ${kind}`},
    h('p', {}, h('strong', {}, message), kind === 'error' && sqlstate && h('small', {}, ` SQLSTATE ${sqlstate}`)),
    detail && h('p', {}, detail),
    hint && h('p', {}, `Hint: ${hint}`));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control, help = '') {
  return h('label', {class: 'field'}, h('span', {}, label), control, help && h('small', {}, help));
}

/**
 * @param {string} name
 * @param {string[][]} options each a value, then its label if that differs
 * @param {string} [chosen]
 */
export function select(name, options, chosen) {
  return h('select', {name},
    ...options.map(([value, label = value]) => h('option', {value, selected: value === chosen}, label)));
}

/**
 * @param {string[]} place the route of the view that has them
 * @param {Record<string, string>} labels by the last part of their routes
 * @param {string} current
 */
export function tabs(place, labels, current) {
  return h('nav', {'class': 'tabs', 'aria-label': 'Sections'}, ...Object.entries(labels).map(([tab, label]) =>
    h('a', {'href': route(...place, tab), 'aria-current': tab === current && 'page'}, label)));
}
