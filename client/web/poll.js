// Keeps a part of the page fresh.
import {asRefusal} from './api.js';
import {patch} from './dom.js';
import {messageBox} from './widgets.js';

const kShortestRest = 1000;
const kLongestRest = 15000;
// So that costly requests take a small share of the database's time.
const kRestPerWork = 4;

/**
 * Does the work again and again, while the page can be seen.
 * @param {AbortSignal} signal ends it
 * @param {() => Promise<void>} work
 * @param {(refusal: import('./api.js').Refusal | null) => void} report hears how each round went
 * @returns {() => void} starts the next round at once
 */
export function poll(signal, work, report) {
  let timer = 0;
  let lastTime = 0;
  let isWorking = false;
  let isWanted = false;

  async function round() {
    clearTimeout(timer);
    isWanted = isWorking;
    if (isWorking || signal.aborted || document.hidden) return;
    isWorking = true;
    const start = performance.now();
    const refusal = await work().then(() => null, asRefusal);
    isWorking = false;
    report(refusal);
    // One slow round, as when the worker is busy, does not slow the page down.
    const time = performance.now() - start;
    const rest = Math.min(Math.max(kRestPerWork * Math.min(time, lastTime), kShortestRest), kLongestRest);
    lastTime = time;
    timer = setTimeout(round, isWanted ? 0 : rest);
  }

  document.addEventListener('visibilitychange', round, {signal});
  round();
  return round;
}

/**
 * For `poll`: shows errors in an element, except outages, which the banner tells of.
 * @param {Element} place
 */
export function reportIn(place) {
  return (/** @type {import('./api.js').Refusal | null} */ refusal) =>
    patch(place, refusal && !refusal.isOutage && messageBox('error', refusal.report));
}
