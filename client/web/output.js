// A live chart and table of a query's output.
import {ask} from './api.js';
import {Figure, kOthers} from './chart.js';
import {choiceControls, guessChoice} from './choice.js';
import {h, patch} from './dom.js';
import {counted, duration, full} from './format.js';
import {poll, reportIn} from './poll.js';
import {utcOffset} from './status.js';
import {dataTable} from './table.js';
import {card} from './widgets.js';

const kMostTrailPoints = 600;

/** @type {Map<string, Choice>} by the query's name and columns */
const choices = new Map();

/** @param {Choice} choice */
function valueNames({values}) {
  return values.length > 0 ? values : ['rows'];
}

/**
 * A line for each series and value. It breaks at the times at which only other series have rows.
 * @param {Plot} plot
 * @param {Choice} choice
 */
function linesOf({series}, choice) {
  const times = [...new Set(series.flatMap(({points}) => points.map(([time]) => time)))].sort((a, b) => a - b);
  const values = valueNames(choice);
  return series.flatMap(({label, points}) => {
    const byTime = new Map(points.map((point) => [point[0], point]));
    return values.map((value, i) => ({
      label: choice.series.length === 0 ? value : values.length === 1 ? label ?? kOthers : `${label}: ${value}`,
      points: times.map((x) => ({x, y: byTime.get(x)?.[i + 1] ?? null})),
    }));
  });
}

/**
 * Says what the chart leaves out or merges.
 * @param {Plot} plot
 * @param {Choice} choice
 * @param {boolean} isStream
 */
function caption(plot, choice, isStream) {
  const shown = plot.series.filter(({label}) => label !== null).length;
  const merged = choice.values.length === 0 ? 'A column counts the rows of' : 'A point is the mean of the instants in';
  return [
    plot.series_count > shown && `The largest ${shown} of ${full(plot.series_count)} series.`,
    isStream && plot.width > plot.tick && `${merged} ${duration(plot.width)}.`,
    plot.is_cut && `Only ${isStream ? 'the newest ' : ''}${counted(plot.rows_read, 'row')} were read.`,
    !isStream && choice.series.length === 0 && 'A relation keeps no past, so this is what the page has seen.',
  ].filter(Boolean).join(' ');
}

/**
 * @param {boolean} isStream
 * @param {string | null} keep
 */
function whyEmpty(isStream, keep) {
  if (!isStream) return 'The relation is empty.';
  if (keep !== null && !/[1-9]/.test(keep)) return 'This query keeps no results, and only feeds others.';
  return 'No results yet. They come when the clocks of its streams pass the end of an instant or a slide.';
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Query} query
 */
export function showOutput(root, signal, {name, kind, keep}) {
  const isStream = kind === 'stream';
  const figure = new Figure(signal, `A chart of ${name}. The table below has its rows.`, 'large');
  const [problem, controls, note, rows] = [h('div'), h('div'), h('p', {id: 'caption', class: 'note'}), h('div')];
  const hold = h('input', {type: 'checkbox'});
  const chartCard = h('section', {class: 'card', hidden: true}, controls, figure.element, note);
  const rowsCard = card(isStream ? 'Newest rows' : 'Current rows',
    h('label', {class: 'corner'}, hold, ' Hold still'), rows);
  root.append(problem, chartCard, rowsCard);
  let shape = '';
  /** @type {Plot['series'][0]['points']} the past of a relation */
  let trail = [];

  /**
   * @param {Plot} plot
   * @param {Choice} choice
   */
  function draw(plot, choice) {
    if (isStream) {
      figure.overTime(linesOf(plot, choice), {utcOffset: plot.utc_offset, asColumns: choice.values.length === 0});
    } else if (choice.series.length > 0) {
      figure.bars(plot.series.map(({label}) => label ?? kOthers),
        valueNames(choice).map((label, i) => ({label, data: plot.series.map(({points}) => points[0][i + 1])})));
    } else {
      trail = [...trail, ...plot.series.flatMap(({points}) => points)].slice(-kMostTrailPoints);
      figure.overTime(linesOf({...plot, series: [{label: '', points: trail}]}, choice), {utcOffset: utcOffset()});
    }
  }

  const refresh = poll(signal, async () => {
    if (hold.checked) return;
    const columns = await ask('columns', {name});
    const key = JSON.stringify([name, columns]);
    const choice = choices.get(key) ?? guessChoice(columns);
    choices.set(key, choice);
    if (key !== shape) {
      shape = key;
      controls.replaceChildren(choiceControls(columns, isStream, choice, (changed) => {
        choices.set(key, changed);
        trail = [];
        hold.checked = false;
        refresh();
      }));
    }
    const output = await ask('output', {name, ...choice});
    if (choice !== choices.get(key) || hold.checked) return;
    chartCard.hidden = output.rows.length === 0;
    draw(output.plot, choice);
    patch(note, caption(output.plot, choice, isStream));
    patch(rows, dataTable(output, whyEmpty(isStream, keep)));
  }, reportIn(problem));
}
