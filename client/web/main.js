// Shows the view that the address names, and tells when the server is out of reach.
import {setToken, takeToken} from './api.js';
import {find, h, patch} from './dom.js';
import {showEditor} from './editor.js';
import {showLosses} from './losses.js';
import {showOverview} from './overview.js';
import {showQuery} from './query.js';
import {showSidebar} from './sidebar.js';
import {followStatus, refreshStatus} from './status.js';
import {showStream} from './stream.js';
import {messageBox} from './widgets.js';

/** @type {Record<number, Message>} by HTTP status */
const kOutages = {
  0: {message: 'The page has lost dsms serve, and keeps trying.'},
  401: {message: 'This page needs a token.', hint: 'Open the link that dsms serve printed, or enter the token.'},
  503: {message: 'dsms serve has lost the database, and keeps trying.'},
};

let currentView = new AbortController();

function routeParts() {
  try {
    return location.hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function navigate() {
  if (takeToken()) refreshStatus();
  currentView.abort();
  currentView = new AbortController();
  const {signal} = currentView;
  const [view, name, tab] = routeParts();
  // A new element for each view, so that a late answer to the last one changes nothing in sight.
  const root = h('div', {class: 'stack'});
  const main = find('main');
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(root);
  if (hadFocus) main.focus({preventScroll: true});
  document.title = name ? `${name} · stream_dsms` : 'stream_dsms';
  showSidebar(signal, view, name);
  if (view === 'query' && name) {
    showQuery(root, signal, name, tab);
  } else if (view === 'stream' && name) {
    showStream(root, signal, name, tab);
  } else if (view === 'editor') {
    showEditor(root, signal, name);
  } else if (view === 'losses') {
    root.append(h('h1', {}, 'Gaps and rejected rows'));
    showLosses(root, signal, null);
  } else {
    showOverview(root, signal);
  }
}

/** @param {import('./api.js').Refusal | null} refusal */
function showOutage(refusal) {
  const outage = refusal && kOutages[refusal.status];
  const report = outage ? {...outage, detail: refusal.status === 503 ? refusal.message : undefined} : refusal?.report;
  patch(find('#banner'), report && messageBox('error', report));
  find('#login').hidden = refusal?.status !== 401;
  document.body.classList.toggle('stale', refusal !== null);
}

find('#skip').addEventListener('click', () => find('main').focus());
find('#login').addEventListener('submit', (event) => {
  event.preventDefault();
  setToken(/** @type {HTMLInputElement} */ (find('#login input')).value);
  refreshStatus();
});
addEventListener('hashchange', navigate);
navigate();
followStatus(showOutage);
