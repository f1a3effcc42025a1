// The parts of the libraries that the page uses. index.html loads them as globals.

declare class Chart {
  constructor(canvas: HTMLCanvasElement, config: object);
  static defaults: {color: string; borderColor: string; font: {family: string}};
  data: {labels?: string[]; datasets: {label: string}[]};
  options: object;
  update(): void;
  destroy(): void;
}

declare namespace dagre {
  function layout(graph: graphlib.Graph): void;
  namespace graphlib {
    class Graph {
      setGraph(options: object): void;
      setNode(id: string, size: {width: number; height: number}): void;
      setEdge(from: string, to: string, label: object): void;
      graph(): {width: number; height: number};
      node(id: string): {x: number; y: number};
      edge(from: string, to: string): {points: {x: number; y: number}[]};
    }
  }
}

declare function CodeMirror(place: HTMLElement, options: object): CodeMirror.Editor;
declare namespace CodeMirror {
  function resolveMode(type: string): {keywords: Record<string, boolean>};
  interface Position {
    line: number;
    ch: number;
  }
  interface Editor {
    getValue(): string;
    setValue(text: string): void;
    posFromIndex(index: number): Position;
    setCursor(position: Position): void;
    markText(from: Position, to: Position, options: {className: string}): void;
    getAllMarks(): {clear(): void}[];
    on(event: 'change', listener: () => void): void;
    focus(): void;
  }
}
