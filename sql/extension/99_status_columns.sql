
-- The columns of the views that users read.

COMMENT ON COLUMN dsms.streams.name IS 'the stream';
COMMENT ON COLUMN dsms.streams.kind IS 'arrival_time, event_time or packets';
COMMENT ON COLUMN dsms.streams.state IS 'open or finished';
COMMENT ON COLUMN dsms.streams.clock IS 'the time before which rows are late';
COMMENT ON COLUMN dsms.streams.rows IS 'how many rows it has taken in';
COMMENT ON COLUMN dsms.streams.late_rows IS 'how many rows were late';
COMMENT ON COLUMN dsms.streams.set_aside_rows IS 'how many rows went to dsms.rejected_rows';
COMMENT ON COLUMN dsms.streams.time_column IS 'the column with each row''s time';
COMMENT ON COLUMN dsms.streams.lateness IS 'how far the clock stays behind the greatest time so far';
COMMENT ON COLUMN dsms.streams.on_late IS 'what happens to a late row: error, set_aside or admit';
COMMENT ON COLUMN dsms.streams.idle_timeout IS 'the silence after which the clock moves on by itself';
COMMENT ON COLUMN dsms.streams.max_lead IS 'how far a row''s time may be ahead of the server''s';
COMMENT ON COLUMN dsms.streams.durable IS 'whether its rows are written to the WAL';
COMMENT ON COLUMN dsms.streams.archive IS 'how long its rows are kept';
COMMENT ON COLUMN dsms.streams.owner IS 'the role that owns it';

COMMENT ON COLUMN dsms.queries.name IS 'the query, and its output table';
COMMENT ON COLUMN dsms.queries.state IS 'running, paused, failed or finished';
COMMENT ON COLUMN dsms.queries.last_error IS 'why it has failed';
COMMENT ON COLUMN dsms.queries.lag IS 'how long its oldest input or result has waited';
COMMENT ON COLUMN dsms.queries.clock IS 'the time before which it has evaluated all instants';
COMMENT ON COLUMN dsms.queries.waiting_for IS 'the stream, query or node whose clock holds it back while another is ahead';
COMMENT ON COLUMN dsms.queries.rows_written IS 'how many results it has written';
COMMENT ON COLUMN dsms.queries.rows_rejected IS 'on how many rows an expression has failed';
COMMENT ON COLUMN dsms.queries.memory_bytes IS 'the size of its state';
COMMENT ON COLUMN dsms.queries.backlog_bytes IS 'the size of its waiting input';
COMMENT ON COLUMN dsms.queries.output_bytes IS 'the size of its table, with indexes';
COMMENT ON COLUMN dsms.queries.kind IS 'what it gives: stream or relation';
COMMENT ON COLUMN dsms.queries.tick IS 'the length of an instant';
COMMENT ON COLUMN dsms.queries.keep IS 'how long results are kept, behind the newest';
COMMENT ON COLUMN dsms.queries.notify IS 'whether each commit of results sends a NOTIFY';
COMMENT ON COLUMN dsms.queries.owner IS 'the role that it runs as';
COMMENT ON COLUMN dsms.queries.definition IS 'the view that defines it, whose comment is its text as registered';
COMMENT ON COLUMN dsms.queries.pid IS 'the process that runs it';
COMMENT ON COLUMN dsms.queries.lag_target IS 'the lag that it samples its input to stay below';
COMMENT ON COLUMN dsms.queries.shed_by IS 'the columns by which it samples';
COMMENT ON COLUMN dsms.queries.priority IS 'its owner''s queries with a lower one shed load first';
COMMENT ON COLUMN dsms.queries.at_memory_limit IS 'what it does at its memory limit: fail, sample or heavy_groups';
COMMENT ON COLUMN dsms.queries.memory_limit IS 'the bytes of state that it gives estimates to stay within';
COMMENT ON COLUMN dsms.queries.inputs IS 'the streams, queries and tables that it reads, also through views';

COMMENT ON COLUMN dsms.sources.stream IS 'the packet stream';
COMMENT ON COLUMN dsms.sources.kind IS 'file, directory or device';
COMMENT ON COLUMN dsms.sources.name IS 'the path or the device';
COMMENT ON COLUMN dsms.sources.filter IS 'the capture filter';
COMMENT ON COLUMN dsms.sources.state IS 'starting, running, down, finished, cancelled or failed';
COMMENT ON COLUMN dsms.sources.packets IS 'how many packets it has read';
COMMENT ON COLUMN dsms.sources.dropped IS 'how many packets the kernel has dropped';
COMMENT ON COLUMN dsms.sources.progress IS 'the share of its files'' bytes that it has read, from 0 to 1';
COMMENT ON COLUMN dsms.sources.last_error IS 'why it has failed, or is down';

COMMENT ON COLUMN dsms.operators.query IS 'the query';
COMMENT ON COLUMN dsms.operators.number IS 'the operator''s place in the plan, from 1';
COMMENT ON COLUMN dsms.operators.depth IS 'how far it is below the query''s output';
COMMENT ON COLUMN dsms.operators.operator IS 'its kind, as dsms.explain() names it';
COMMENT ON COLUMN dsms.operators.detail IS 'its conditions, keys and expressions';
COMMENT ON COLUMN dsms.operators.rows_in IS 'how many rows it has taken';
COMMENT ON COLUMN dsms.operators.rows_out IS 'how many rows it has given';
COMMENT ON COLUMN dsms.operators.memory_bytes IS 'the size of its state';
COMMENT ON COLUMN dsms.operators.cpu_time IS 'the time that it has run for';

COMMENT ON COLUMN dsms.shared_work.query IS 'the query';
COMMENT ON COLUMN dsms.shared_work.number IS 'the operator''s number in dsms.operators, or NULL for a filter';
COMMENT ON COLUMN dsms.shared_work.kind IS 'call, aggregate, window or filter';
COMMENT ON COLUMN dsms.shared_work.detail IS 'the expression or columns that are shared';
COMMENT ON COLUMN dsms.shared_work.members IS 'how many operators share it, this one included';
COMMENT ON COLUMN dsms.shared_work.rows IS 'how many rows it has taken';
COMMENT ON COLUMN dsms.shared_work.reused_rows IS 'for how many of those another had done the work';

COMMENT ON COLUMN dsms.gaps.name IS 'the stream or query';
COMMENT ON COLUMN dsms.gaps.starts IS 'the start of the gap';
COMMENT ON COLUMN dsms.gaps.ends IS 'its end, or NULL while it lasts';
COMMENT ON COLUMN dsms.gaps.reason IS 'what happened';
COMMENT ON COLUMN dsms.gaps.rows_lost IS 'how many rows were lost, or NULL if that is not known';

COMMENT ON COLUMN dsms.rejected_rows.name IS 'the stream that set the row aside, or the query that failed on it';
COMMENT ON COLUMN dsms.rejected_rows.time IS 'the row''s time';
COMMENT ON COLUMN dsms.rejected_rows.sqlstate IS 'the error''s code';
COMMENT ON COLUMN dsms.rejected_rows.error IS 'the error''s message';
COMMENT ON COLUMN dsms.rejected_rows.data IS 'the row''s values';
COMMENT ON COLUMN dsms.rejected_rows.count IS 'how many rows this one stands for';

COMMENT ON COLUMN dsms.constraints.stream IS 'the stream';
COMMENT ON COLUMN dsms.constraints.name IS 'the constraint';
COMMENT ON COLUMN dsms.constraints.kind IS 'key, foreign key, ordered or clustered';
COMMENT ON COLUMN dsms.constraints.columns IS 'the columns that it is about';
COMMENT ON COLUMN dsms.constraints.within IS 'by how many rows the stream may stray from it';
COMMENT ON COLUMN dsms.constraints.parent IS 'the stream that a foreign key refers to';
COMMENT ON COLUMN dsms.constraints.parent_columns IS 'the columns that a foreign key refers to';
COMMENT ON COLUMN dsms.constraints.queries IS 'how many queries rely on it';
COMMENT ON COLUMN dsms.constraints.violations IS 'the most rows that one of those queries has seen break it';

COMMENT ON COLUMN dsms.hierarchies.name IS 'the hierarchy';
COMMENT ON COLUMN dsms.hierarchies.stream IS 'the stream whose rows it groups';
COMMENT ON COLUMN dsms.hierarchies.column_name IS 'the stream''s column that it is tied to';
COMMENT ON COLUMN dsms.hierarchies.source IS 'the table or view with its members';
COMMENT ON COLUMN dsms.hierarchies.levels IS 'the source''s columns, from the finest';
COMMENT ON COLUMN dsms.hierarchies.lateness IS 'for a hierarchy of time, how long a period stays open after its end';
COMMENT ON COLUMN dsms.hierarchies.owner IS 'the role that owns it';

COMMENT ON COLUMN dsms.nodes.name IS 'the node''s foreign server';
COMMENT ON COLUMN dsms.nodes.state IS 'up, down, or incomplete if adding it failed';
COMMENT ON COLUMN dsms.nodes.last_heard IS 'when its last message came';
COMMENT ON COLUMN dsms.nodes.bytes_received IS 'the size of the results that it has sent for the registered queries';
COMMENT ON COLUMN dsms.nodes.subscription IS 'the subscription that brings its results';
