// Numbers and times as text.

const kCompact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
const kFull = new Intl.NumberFormat('en', {maximumSignificantDigits: 15});

/** @param {number} value */
export function compact(value) {
  return Math.abs(value) < 1e15 ? kCompact.format(value).replace('K', 'k').replace('B', 'G') : value.toExponential(2);
}

/** @param {number} value */
export function full(value) {
  return kFull.format(value);
}

/** @param {number} value */
export function perSecond(value) {
  return `${compact(Number(value.toFixed(1)))}/s`;
}

/** @param {number} fraction */
export function percent(fraction) {
  return `${compact(100 * fraction)}%`;
}

/**
 * @param {number} count
 * @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${full(count)} ${count === 1 ? one : many}`;
}

/**
 * @param {number} value
 * @param {[number, string][]} units the largest first
 */
function inUnits(value, units) {
  const [size, unit] = units.find(([least]) => value >= least) ?? units[units.length - 1];
  return `${Number((value / size).toPrecision(3))} ${unit}`;
}

/**
 * In PostgreSQL's units.
 * @param {number} value
 */
export function bytes(value) {
  return inUnits(value, [[2 ** 40, 'TB'], [2 ** 30, 'GB'], [2 ** 20, 'MB'], [2 ** 10, 'kB'], [1, 'B']]);
}

/** @param {number} seconds */
export function duration(seconds) {
  return inUnits(seconds, [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's'], [0.001, 'ms']]);
}

/**
 * An option's interval, which the status views give in hours however long it is.
 * @param {string | null | undefined} text
 */
export function interval(text) {
  const days = Number(/^(\d+):00:00$/.exec(text ?? '')?.[1]) / 24;
  return Number.isInteger(days) && days > 0 ? `${days} ${days === 1 ? 'day' : 'days'}` : text ?? '';
}

/**
 * A timestamp in JSON, to the second.
 * @param {string | null} text
 */
export function timestamp(text) {
  return text === null ? '' : text.replace('T', ' ').replace(/\.\d+/, '');
}

/**
 * The date and time, with as much of them as tells apart times that are `step` seconds from each other.
 * @param {number} seconds since 1970, on the clock of the zone that is wanted
 * @param {number} step
 */
export function dateAndTime(seconds, step) {
  const [date, time] = new Date(Math.round(seconds * 1000)).toJSON()?.split('T') ?? ['', ''];
  return {date, time: time.slice(0, step < 1 ? 12 : step < 60 ? 8 : 5)};
}
