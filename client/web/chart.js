// Charts over time, and bar charts, drawn by Chart.js in the page's colours.
import {h} from './dom.js';
import {compact, dateAndTime, full} from './format.js';

/** @typedef {{x: number, y: number | null}} Point */
/** @typedef {{label: string, points: Point[]}} Line */

/** The label of the series that stands for all the smaller ones. */
export const kOthers = '(all others)';

const kColours = 10;
const kMostTimeTicks = 8;
const kDay = 86400;
const kTimeSteps = [0.001, 0.01, 0.1, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900,
  1800, 3600, 7200, 10800, 21600, 43200];

/** @param {string} name */
function themed(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
}

/**
 * An axis with ticks at round times.
 * @param {Point[]} points
 * @param {number} mostTicks
 * @param {boolean} hasColumns which need room at the ends
 */
function timeAxis(points, mostTicks, hasColumns) {
  const times = points.map(({x}) => x);
  const [min, max] = times.length > 0 ? [Math.min(...times), Math.max(...times)] : [0, 0];
  const least = (max - min || kMostTimeTicks) / mostTicks;
  const step = kTimeSteps.find((each) => each >= least) ?? Math.ceil(least / kDay) * kDay;
  const label = (/** @type {number} */ value) => {
    const {date, time} = dateAndTime(value, step);
    return step >= kDay ? date : max - min > kDay ? `${date.slice(5)} ${time}` : time;
  };
  const afterBuildTicks = (/** @type {{min: number, max: number, ticks: object[]}} */ axis) => {
    const first = Math.ceil(axis.min / step);
    axis.ticks = Array.from({length: Math.floor(axis.max / step) - first + 1}, (_, i) => ({value: (first + i) * step}));
  };
  const margin = min === max ? 2 * step : hasColumns ? (max - min) / 40 : 0;
  return {type: 'linear', display: times.length > 0, min: min - margin, max: max + margin, afterBuildTicks,
    offset: false, grid: {display: false}, ticks: {callback: label, maxRotation: 0}};
}

export class Figure {
  /**
   * @param {AbortSignal} signal
   * @param {string} label for those who cannot see it
   * @param {'large' | 'small'} size
   */
  constructor(signal, label, size) {
    this.canvas = h('canvas', {'role': 'img', 'aria-label': label});
    this.element = h('div', {class: `figure ${size}`}, this.canvas);
    this.mostTicks = size === 'large' ? kMostTimeTicks : kMostTimeTicks / 2;
    this.signal = signal;
    this.type = '';
    /** @type {Chart | null} */
    this.chart = null;
    /** @type {(string | undefined)[]} the series that has each colour */
    this.colourHolders = Array(kColours).fill(undefined);
    signal.addEventListener('abort', () => this.chart?.destroy());
  }

  /**
   * A series keeps its colour while it is shown, whatever its rank.
   * @param {string[]} labels
   */
  colours(labels) {
    const holders = this.colourHolders.map((label) => labels.find((each) => each === label));
    for (const label of labels) {
      if (label !== kOthers && !holders.includes(label)) holders[holders.indexOf(undefined)] = label;
    }
    this.colourHolders = holders;
    return labels.map((label) => themed(label === kOthers ? 'border' : `series-${holders.indexOf(label)}`));
  }

  /**
   * @param {string} type
   * @param {Chart['data']} data
   * @param {object} options
   */
  draw(type, {labels, datasets}, options) {
    if (this.signal.aborted) return;
    Chart.defaults.color = themed('muted');
    Chart.defaults.borderColor = themed('line');
    Chart.defaults.font.family = themed('sans');
    if (!this.chart || type !== this.type) {
      this.chart?.destroy();
      this.chart = new Chart(this.canvas, {type});
      this.type = type;
    }
    // Chart.js knows by a dataset's identity that the user has hidden it.
    const old = new Map(this.chart.data.datasets.map((dataset) => [dataset.label, dataset]));
    this.chart.data.datasets = datasets.map((dataset) => Object.assign(old.get(dataset.label) ?? {}, dataset));
    this.chart.data.labels = labels;
    this.chart.options = {animation: false, maintainAspectRatio: false, ...options};
    this.chart.update();
  }

  /**
   * @param {Line[]} lines which all have the same times
   * @param {{utcOffset: number, format?: (value: number) => string, asColumns?: boolean, isBinary?: boolean}} style
   *   `isBinary` puts ticks at multiples of a power of two
   */
  overTime(lines, {utcOffset, format, asColumns = false, isBinary = false}) {
    const colours = this.colours(lines.map(({label}) => label));
    const datasets = lines.map(({label, points}, i) => ({
      label,
      data: points.map(({x, y}) => ({x: x + utcOffset, y})),
      borderColor: colours[i],
      backgroundColor: colours[i],
      borderWidth: asColumns ? 0 : 1.75,
      // Room for a point on the chart's edge.
      clip: 4,
      maxBarThickness: 40,
      categoryPercentage: 1,
      // A point with no neighbour has no line.
      pointRadius: points.map((_, at) => ((points[at - 1]?.y ?? points[at + 1]?.y ?? null) === null ? 2.5 : 0)),
    }));
    /** @typedef {{parsed: {x: number, y: number}, dataset: {label: string}}} Item */
    const tooltip = {
      filter: (/** @type {Item} */ item) => item.parsed.y !== null,
      itemSort: (/** @type {Item} */ one, /** @type {Item} */ other) => other.parsed.y - one.parsed.y,
      callbacks: {
        title: (/** @type {Item[]} */ [item]) => item && Object.values(dateAndTime(item.parsed.x, 0)).join(' '),
        label: (/** @type {Item} */ item) => `${item.dataset.label}: ${(format ?? full)(item.parsed.y)}`,
      },
    };
    const highest = Math.max(2, ...lines.flatMap(({points}) => points.map(({y}) => y ?? 0)));
    const yTicks = {
      callback: format ?? compact,
      maxTicksLimit: this.mostTicks,
      precision: asColumns ? 0 : undefined,
      stepSize: isBinary ? 2 ** Math.ceil(Math.log2(highest / 3)) : undefined,
    };
    this.draw(asColumns ? 'bar' : 'line', {datasets}, {
      interaction: {mode: 'index', intersect: false},
      plugins: {tooltip, legend: {position: 'bottom', labels: {boxWidth: 10, boxHeight: 10}}},
      scales: {
        x: {...timeAxis(datasets[0]?.data ?? [], this.mostTicks, asColumns), stacked: asColumns},
        y: {beginAtZero: true, stacked: asColumns, ticks: yTicks},
      },
    });
  }

  /**
   * @param {string[]} labels
   * @param {{label: string, data: (number | null)[]}[]} measures each with a number for each label
   */
  bars(labels, measures) {
    const colours = this.colours(measures.map(({label}) => label));
    const datasets = measures.map((measure, i) => ({...measure, backgroundColor: colours[i], maxBarThickness: 28}));
    this.draw('bar', {labels, datasets}, {
      indexAxis: 'y',
      plugins: {legend: {position: 'bottom', labels: {boxWidth: 10, boxHeight: 10}}},
      scales: {x: {ticks: {callback: compact}}, y: {grid: {display: false}, ticks: {autoSkip: false}}},
    });
  }
}
