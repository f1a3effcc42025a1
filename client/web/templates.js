// Queries to start from, written for a stream's own name and columns.
import {keysOf, measuresOf} from './choice.js';

// Other types, such as json, may have no equality.
const kKeyType = /^(text|char|inet|cidr|uuid|bool|macaddr|(small|big)?int(eger)?$)/;

/** @typedef {{title: string, name: string, cql: string}} Template */

/**
 * @param {string} title
 * @param {string} name
 * @param {...string} lines
 * @returns {Template}
 */
function template(title, name, ...lines) {
  return {title, name, cql: lines.join('\n')};
}

/** @param {string} stream */
function packetTemplates(stream) {
  return [
    template('Top talkers', 'top_talkers',
      'RSTREAM(SELECT src, sum(ip_len) AS bytes',
      `        FROM ${stream} [RANGE 10 SECONDS]`,
      '        WHERE src IS NOT NULL',
      '        GROUP BY src ORDER BY bytes DESC LIMIT 10)'),
    template('Load of the link', 'bits_per_second',
      'RSTREAM(SELECT 8 * coalesce(sum(wire_len), 0) AS bits',
      `        FROM ${stream} [RANGE 1 SECOND])`),
    template('Traffic by service', 'service_traffic',
      'RSTREAM(SELECT least(src_port, dst_port) AS port, sum(ip_len) AS bytes',
      `        FROM ${stream} [RANGE 5 SECONDS SLIDE 5 SECONDS]`,
      '        WHERE least(src_port, dst_port) < 1024',
      '        GROUP BY 1)'),
    template('TCP handshakes and resets', 'tcp_handshakes',
      'RSTREAM(SELECT count(*) FILTER (WHERE syn AND NOT ack) AS attempted,',
      '               count(*) FILTER (WHERE syn AND ack) AS accepted,',
      '               count(*) FILTER (WHERE rst) AS reset',
      `        FROM ${stream} [RANGE 10 SECONDS])`),
    template('Port scans', 'scanners',
      'ISTREAM(SELECT src AS scanner, dst AS target',
      `        FROM ${stream} [RANGE 1 MINUTE]`,
      '        WHERE syn AND NOT ack',
      '        GROUP BY src, dst HAVING count(DISTINCT dst_port) >= 20)'),
    template('Flows, as each ends', 'ended_flows',
      'RSTREAM(SELECT src, src_port, dst, dst_port, protocol, count(*) AS packets, sum(ip_len) AS bytes',
      `        FROM ${stream} [PARTITION BY src, src_port, dst, dst_port, protocol SESSION 30 SECONDS MAX 30 MINUTES]`,
      '        GROUP BY src, src_port, dst, dst_port, protocol)'),
  ];
}

/**
 * @param {string} stream
 * @param {Column[]} columns
 */
function generalTemplates(stream, columns) {
  const key = keysOf(columns).find(({type}) => kKeyType.test(type))?.sql_name;
  const value = measuresOf(columns).at(-1)?.sql_name;
  const ofKey = [
    template('Most frequent', 'most_frequent',
      `RSTREAM(SELECT ${key}, count(*) AS occurrences`,
      `        FROM ${stream} [RANGE 1 MINUTE]`,
      '        GROUP BY 1 ORDER BY 2 DESC LIMIT 10)'),
    template('Newcomers', 'newcomers', `ISTREAM(SELECT DISTINCT ${key} FROM ${stream} [RANGE 1 HOUR])`),
    template('Latest row of each', 'latest', `SELECT * FROM ${stream} [PARTITION BY ${key} ROWS 1]`),
  ];
  const ofValue = [
    template('Moving average', 'moving_average',
      `RSTREAM(SELECT min(${value}), avg(${value}), max(${value})`,
      `        FROM ${stream} [RANGE 1 MINUTE])`),
  ];
  return [
    template('Rows a second', 'rows_per_second', `RSTREAM(SELECT count(*) FROM ${stream} [RANGE 1 SECOND])`),
    ...(key ? ofKey : []),
    ...(value ? ofValue : []),
  ];
}

/**
 * @param {Stream} stream whose name is quoted as SQL needs
 * @param {Column[]} columns
 */
export function templatesFor({name, kind}, columns) {
  return kind === 'packets' ? packetTemplates(name) : generalTemplates(name, columns);
}
