// A directed graph of boxes, laid out by dagre.
import {h, patch, svg} from './dom.js';

/** @typedef {{id: string, content: HTMLElement}} GraphNode */
/** @typedef {{from: string, to: string, label?: string, isDashed?: boolean}} GraphEdge */

// A graph is shrunk to fit, but scrolls rather than becoming hard to read.
const kSmallestScale = 0.8;

export class Graph {
  /**
   * @param {string} label
   * @param {'down' | 'right'} direction
   * @param {{width: number, height: number}} box the size of each node
   */
  constructor(label, direction, box) {
    this.element = h('div', {'class': 'graph', 'role': 'group', 'aria-label': label});
    this.isDown = direction === 'down';
    this.box = box;
    this.shape = '';
    this.layout = new dagre.graphlib.Graph();
  }

  /**
   * @param {GraphNode[]} nodes
   * @param {GraphEdge[]} edges
   */
  place(nodes, edges) {
    const shape = JSON.stringify([nodes.map(({id}) => id), edges.map(({from, to}) => [from, to])]);
    if (shape === this.shape) return;
    this.shape = shape;
    this.layout = new dagre.graphlib.Graph();
    const spacing = this.isDown ? {rankdir: 'TB', ranksep: 30, nodesep: 24} : {rankdir: 'LR', ranksep: 64, nodesep: 8};
    this.layout.setGraph({...spacing, edgesep: 4, marginx: 4, marginy: 4});
    for (const {id} of nodes) this.layout.setNode(id, {...this.box});
    for (const {from, to} of edges) this.layout.setEdge(from, to, {});
    dagre.layout(this.layout);
  }

  /**
   * A curve from the far side of one box to the near side of the other, by way of the places that dagre kept for it.
   * @param {GraphEdge} edge
   */
  arrow({from, to, label, isDashed}) {
    const [dx, dy] = this.isDown ? [0, this.box.height / 2] : [this.box.width / 2, 0];
    const [start, end] = [this.layout.node(from), this.layout.node(to)];
    // Of dagre's points, every other one is level with a rank of boxes.
    const passed = this.layout.edge(from, to).points.slice(1, -1).filter((_, i) => i % 2 === 1);
    let [x, y] = [start.x + dx, start.y + dy];
    let path = `M${x},${y}`;
    for (const next of [...passed, end]) {
      const [nearX, nearY] = [next.x - dx, next.y - dy];
      const [midX, midY] = [(x + nearX) / 2, (y + nearY) / 2];
      path += this.isDown ? `C${x},${midY} ${nearX},${midY} ` : `C${midX},${y} ${midX},${nearY} `;
      path += `${nearX},${nearY}`;
      [x, y] = [next.x + dx, next.y + dy];
      if (next !== end) path += `L${x},${y}`;
    }
    // The label goes on the side that the curve leaves free.
    const side = end.x > start.x + 1 ? -1 : 1;
    return svg('g', {},
      svg('path', {'class': isDashed ? 'edge dashed' : 'edge', 'd': path, 'marker-end': 'url(#arrow)'}),
      label && svg('text', {'x': start.x + dx + 10 * side, 'y': start.y + dy + 15,
        'text-anchor': side < 0 && 'end'}, label));
  }

  /**
   * @param {GraphNode[]} nodes
   * @param {GraphEdge[]} edges
   */
  draw(nodes, edges) {
    if (nodes.length === 0) {
      patch(this.element);
      return;
    }
    this.place(nodes, edges);
    const head = svg('marker',
      {id: 'arrow', viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 5, markerHeight: 5, orient: 'auto'},
      svg('path', {d: 'M0,0L8,4L0,8z'}));
    const boxes = nodes.map(({id, content}) => {
      const {x, y} = this.layout.node(id);
      return svg('foreignObject', {x: x - this.box.width / 2, y: y - this.box.height / 2, ...this.box}, content);
    });
    const {width, height} = this.layout.graph();
    const scale = Math.min(1, Math.max(kSmallestScale, (this.element.clientWidth - 1) / width));
    const frame = {viewBox: `0 0 ${width} ${height}`, width: width * scale, height: height * scale};
    // An edge with no label is drawn first, so that it strikes out no other's.
    const arrows = [...edges.filter(({label}) => !label), ...edges.filter(({label}) => label)];
    patch(this.element, svg('svg', frame, head, ...arrows.map((edge) => this.arrow(edge)), ...boxes));
  }
}
