// Requests to `dsms serve`, and the token that they carry.

const kPatienceMilliseconds = 30000;

/** An error from the database or the server. Its HTTP status is 0 if the server did not answer. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {Message} report
   */
  constructor(status, report) {
    super(report.message);
    this.status = status;
    this.report = report;
  }

  /** Whether every other request would fail too. */
  get isOutage() {
    return [0, 401, 503].includes(this.status);
  }
}

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem('token', token.trim());
}

/** The link has the token after its #, which browsers never send. It is moved from there to this tab's storage. */
export function takeToken() {
  const token = /^#token=(.*)/.exec(location.hash)?.[1];
  if (token === undefined) return false;
  setToken(token);
  history.replaceState(null, '', '#/');
  return true;
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} parameters
 * @returns {Promise<Answers[Name]>}
 */
export async function ask(name, parameters = {}) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), kPatienceMilliseconds);
  let response, answer;
  try {
    response = await fetch(`api/${name}`, {
      method: 'POST',
      headers: {'Authorization': `Bearer ${sessionStorage.getItem('token')}`, 'Content-Type': 'application/json'},
      body: JSON.stringify(parameters),
      signal: abort.signal,
    });
    answer = await response.json();
  } catch (error) {
    throw new Refusal(0, {message: 'dsms serve does not answer', detail: String(error)});
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}

/**
 * Calls a function of the schema dsms.
 * @param {string} name
 * @param {Record<string, string>} named its arguments
 */
export function call(name, named) {
  return ask('call', {function: name, arguments: named});
}

/**
 * Gives a refusal back, and throws anything else, which is a fault of the page.
 * @param {unknown} error
 */
export function asRefusal(error) {
  if (error instanceof Refusal) return error;
  throw error;
}
