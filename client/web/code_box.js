// A box for CQL, made with CodeMirror.

const kCqlWords = 'istream dstream rstream slide now session auto tolerance sample continuous periodic ' +
  'match_recognize measures pattern define milliseconds seconds minutes hours days weeks months years';

function cqlMode() {
  const sql = CodeMirror.resolveMode('text/x-pgsql');
  return {...sql, keywords: {...sql.keywords, ...Object.fromEntries(kCqlWords.split(' ').map((word) => [word, true]))}};
}

export class CodeBox {
  /**
   * @param {HTMLElement} place which must be in the document
   * @param {string} text
   * @param {{onChange: () => void, onRun: () => void}} listeners
   */
  constructor(place, text, {onChange, onRun}) {
    this.editor = CodeMirror(place, {
      value: text,
      mode: cqlMode(),
      lineNumbers: true,
      lineWrapping: true,
      screenReaderLabel: 'The text of the query',
      // Tab is left to move the focus.
      extraKeys: {'Tab': false, 'Shift-Tab': false, 'Ctrl-Enter': onRun, 'Cmd-Enter': onRun},
    });
    this.editor.on('change', () => {
      this.clearMark();
      onChange();
    });
  }

  get text() {
    return this.editor.getValue();
  }

  set text(text) {
    this.editor.setValue(text);
  }

  clearMark() {
    for (const mark of this.editor.getAllMarks()) mark.clear();
  }

  /**
   * Marks the word at a position, puts the cursor there, and says where that is.
   * @param {number} position from 1, in characters. JavaScript's strings count some of those as two.
   */
  markError(position) {
    const before = [...this.text].slice(0, position - 1).join('');
    const word = /^([\p{L}\p{N}_]+|"[^"]*"|\S)?/u.exec(this.text.slice(before.length))?.[0] ?? '';
    // An error at the end of the text marks its last word.
    const start = word ? before.length : before.search(/\S*\s*$/);
    const at = (/** @type {number} */ index) => this.editor.posFromIndex(index);
    this.editor.markText(at(start), at(before.length + word.length), {className: 'mistake'});
    this.editor.setCursor(at(before.length));
    this.editor.focus();
    const lines = before.split('\n');
    return `Line ${lines.length}, column ${[...lines[lines.length - 1]].length + 1}`;
  }
}
