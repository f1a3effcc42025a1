import {h} from './dom.js';
import {full, percent} from './format.js';
import {table} from './table.js';
import {badge} from './widgets.js';

/** @param {Source[]} sources */
export function sourceTable(sources) {
  return table('Sources', [
    {label: 'Stream', cell: ({stream}) => stream},
    {label: 'Kind', cell: ({kind}) => kind},
    {label: 'Source', style: 'prose', cell: ({name, filter}) => (filter ? `${name} (${filter})` : name)},
    {label: 'State', style: 'prose',
      cell: ({state, last_error}) => h('span', {}, badge(state), last_error && ` ${last_error}`)},
    {label: 'Progress',
      cell: ({progress}) => progress !== null && h('progress', {value: progress, title: percent(progress)})},
    {label: 'Packets', style: 'number', cell: ({packets}) => full(packets)},
    {label: 'Dropped', style: 'number', cell: ({dropped}) => full(dropped)},
  ], sources, 'No capture or replay. dsms.start_capture() and dsms.replay() start them.');
}
