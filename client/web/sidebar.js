// The list of views, streams and queries.
import {find, h, patch} from './dom.js';
import {full, perSecond} from './format.js';
import {rowRate, watchStatus} from './status.js';
import {route} from './widgets.js';

const kMostListed = 200;

/**
 * @param {AbortSignal} signal
 * @param {string | undefined} view the one that is shown
 * @param {string | undefined} shownName its stream or query
 */
export function showSidebar(signal, view, shownName) {
  const search = /** @type {HTMLInputElement} */ (find('#search'));

  /**
   * @param {string} title
   * @param {'stream' | 'query'} kind
   * @param {(Stream | Query)[]} all
   */
  function section(title, kind, all) {
    const found = all.filter(({name}) => name.toLowerCase().includes(search.value.toLowerCase()));
    const links = found.slice(0, kMostListed).map(({name, state}) => {
      const rate = rowRate(name);
      const isActive = state === 'running' || state === 'open';
      return h('a', {'href': route(kind, name), 'title': name, 'aria-current': name === shownName && 'page'},
        h('span', {'class': 'dot', 'data-state': state}),
        h('span', {class: 'name'}, name),
        h('small', {}, isActive ? rate > 0 && perSecond(rate) : state));
    });
    const rest = found.length - links.length;
    return h('section', {}, h('h2', {}, title), ...links,
      found.length === 0 && h('p', {}, 'None'), rest > 0 && h('p', {}, `and ${full(rest)} more`));
  }

  const views = [['', 'Overview'], ['losses', 'Gaps and rejected rows'], ['editor', 'New query']];
  let draw = () => {};
  search.addEventListener('input', () => draw(), {signal});
  watchStatus(signal, (status) => {
    patch(find('#database'), `${status.role} on ${status.database}`);
    draw = () => patch(find('aside nav'),
      h('section', {}, ...views.map(([to, label]) =>
        h('a', {'href': route(to), 'aria-current': to === (view ?? '') && !shownName && 'page'}, label))),
      section('Streams', 'stream', status.streams),
      section('Queries', 'query', status.queries));
    draw();
  });
}
