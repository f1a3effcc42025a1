// The recent past of some counters and sizes. It lasts as long as the page.

const kKeptSeconds = 600;
// Windows release their rows in bursts, so a rate is taken over several seconds.
const kRateSeconds = 10;

/** @template {string} Name */
export class History {
  /** @param {Name} counter a figure that falls only when all have started again */
  constructor(counter) {
    this.counter = counter;
    /** @type {{time: number, figures: Record<Name, number>}[]} */
    this.samples = [];
  }

  /**
   * @param {number} time
   * @param {Record<Name, number>} figures
   */
  add(time, figures) {
    const last = this.samples.at(-1);
    if (last && (time <= last.time || figures[this.counter] < last.figures[this.counter])) this.samples = [];
    this.samples.push({time, figures});
    while (this.samples[0].time < time - kKeptSeconds) this.samples.shift();
  }

  /**
   * How fast a counter grew, in the seconds up to a sample.
   * @param {Name} name
   */
  rate(name, index = this.samples.length - 1) {
    if (index < 1) return 0;
    const end = this.samples[index];
    let first = index - 1;
    while (first > 0 && this.samples[first].time > end.time - kRateSeconds) --first;
    const start = this.samples[first];
    return (end.figures[name] - start.figures[name]) / (end.time - start.time);
  }

  /**
   * A chart's points. The first sample has none, since it has no rate.
   * @param {(index: number, figures: Record<Name, number>) => number | null} value
   */
  points(value) {
    return this.samples.map(({time, figures}, index) => ({x: time, y: value(index, figures)})).slice(1);
  }

  /** @param {Name} name */
  rates(name) {
    return this.points((index) => this.rate(name, index));
  }
}
