#include "view/waits/waits.h"

#include "encode/table.h"
#include "view/describe.h"
#include "view/json_model.h"
#include "view/waits/words.h"

static size_t shown_rows(const struct waits_view *view)
{
	return MIN(view->rows->all.count, view->top);
}

static bool is_traced(const struct waits_view *view)
{
	return view->tree->model->capture.flags & CAPTURE_STATES;
}

static void json_contention(struct json *json, const struct waits_view *view)
{
	json_begin_array(json, "contention");
	for (size_t at = 0; at < MIN(view->contention->all.count, view->top); at++) {
		const struct wait_row *row = &view->contention->all.items[at];

		json_begin_object(json, NULL);
		json_process(json, "victim", row->process);
		json_bytes(json, "victim_name", process_name(row->process));
		json_text(json, "culprit",
			  row->wait.peer.pid ? format_process_id(row->wait.peer).text :
					       CULPRIT_OUTSIDE);
		json_bytes(json, "culprit_name", peer_name(view->tree->model, &row->wait));
		json_u64(json, "time_ns", row->wait.time_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

static int render_json(const struct output *output, const struct waits_view *view)
{
	const struct model *model = view->tree->model;
	struct json json;

	json_begin_document(&json, output->file);
	json_text(&json, "method", is_traced(view) ? "traced" : "sampled");
	json_u64(&json, "interval_ns", model->capture.longest_interval_ns);
	json_begin_array(&json, "waits");
	for (size_t at = 0; at < shown_rows(view); at++) {
		const struct wait_row *row = &view->rows->all.items[at];

		json_begin_object(&json, NULL);
		json_process(&json, "id", row->process);
		json_bytes(&json, "name", process_name(row->process));
		if (view->by_thread)
			json_u64(&json, "tid", row->wait.tid);
		json_wait_members(&json, model, &row->wait);
		json_u64(&json, "time_ns", row->wait.time_ns);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_contention(&json, view);
	json_begin_array(&json, "chains");
	for (size_t at = 0; at < view->chains->links.count;
	     at += wait_chain_length(view->chains, at))
		json_chain(&json, NULL, model, view->chains, at);
	json_end_array(&json);
	json_loss(&json, &model->loss);
	return json_end_document(&json);
}

static int render_csv(const struct output *output, const struct waits_view *view)
{
	static const struct column columns[] = {
		{ .key = "id" },	{ .key = "name" },    { .key = "reason" },
		{ .key = "action" },	{ .key = "object" },  { .key = "peer" },
		{ .key = "peer_name" }, { .key = "time_ns" }, { .key = "tid" },
	};
	struct table *table =
		table_new(output, FORMAT_CSV, columns, ARRAY_SIZE(columns) - !view->by_thread);

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < shown_rows(view); at++) {
		const struct wait_row *row = &view->rows->all.items[at];
		const struct wait *wait = &row->wait;

		table_string(table, format_process_id(row->process->id).text);
		table_text(table, process_name(row->process), STYLE_PLAIN);
		table_string(table, wait_reason_name(wait->reason));
		table_string(table, wait_action_name(wait->action) ?: "");
		table_text(table, text_bytes(wait->object), STYLE_PLAIN);
		table_string(table, wait->peer.pid ? format_process_id(wait->peer).text : "");
		table_text(table, peer_name(view->tree->model, wait), STYLE_PLAIN);
		table_number(table, wait->time_ns, UNIT_NS);
		if (view->by_thread)
			table_number(table, wait->tid, UNIT_COUNT);
	}
	return table_finish(table);
}

static void add_table_row(struct table *table, const struct waits_view *view,
			  const struct wait_row *row, struct buffer *peer)
{
	const struct wait *wait = &row->wait;
	const bool has_action = wait->action && wait->action != ACTION_UNSEEN;

	table_number(table, wait->time_ns, UNIT_NS);
	table_printf(table, STYLE_PLAIN, "%u", view->by_thread ? wait->tid : row->process->id.pid);
	table_text(table, program_label(row->process), STYLE_PLAIN);
	table_printf(table, STYLE_PLAIN, has_action ? "%s (%s)" : "%s",
		     wait_reason_name(wait->reason), wait_action_name(wait->action));
	peer->length = 0;
	describe_peer(peer, view->tree->model, wait);
	table_text(table, buffer_bytes(peer), STYLE_PLAIN);
	if (wait->action == ACTION_UNSEEN)
		table_text(table,
			   bytes_of(is_traced(view) ? "(not recorded)" : "(between samples)"),
			   STYLE_DIM);
	else
		table_key(table, text_bytes(wait->object));
}

static int print_rows(const struct output *output, const struct waits_view *view)
{
	const struct column columns[] = {
		{ "TIME", .is_number = true },
		{ view->by_thread ? "TID" : "PID", .is_number = true },
		{ "PROGRAM", .can_shrink = true },
		{ "REASON" },
		{ "PEER", .can_shrink = true },
		{ "OBJECT", .can_shrink = true },
	};
	CLEANUP(buffer_done) struct buffer peer = { 0 };
	struct table *table = table_new(output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < shown_rows(view); at++)
		add_table_row(table, view, &view->rows->all.items[at], &peer);
	return table_finish(table) < 0 || peer.failed ? -ENOMEM : 0;
}

/* Appends the program, its pid and its container if it has one. */
static void describe_rival(struct buffer *out, const struct process *process)
{
	const struct cgroup *cgroup = process->cgroup;

	buffer_add_bytes(out, program_label(process));
	buffer_printf(out, " (%u)", process->id.pid);
	if (!cgroup || !cgroup->container_id)
		return;
	buffer_add_string(out, " in ");
	buffer_add_bytes(out, describe_place(cgroup, ""));
}

static int print_contention(const struct output *output, const struct waits_view *view)
{
	static const struct column columns[] = {
		{ "TIME", .is_number = true },
		{ "WAITED FOR A CPU", .can_shrink = true },
		{ "RAN INSTEAD", .can_shrink = true },
	};
	CLEANUP(buffer_done) struct buffer text = { 0 };
	struct table *table = table_new(output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	(void)fputc('\n', output->file);
	for (size_t at = 0; at < MIN(view->contention->all.count, view->top / 4 + 1); at++) {
		const struct wait_row *row = &view->contention->all.items[at];
		const struct process *culprit = model_find(view->tree->model, row->wait.peer);

		table_number(table, row->wait.time_ns, UNIT_NS);
		text.length = 0;
		describe_rival(&text, row->process);
		table_text(table, buffer_bytes(&text), STYLE_PLAIN);
		text.length = 0;
		if (culprit == row->process)
			buffer_add_string(&text, "its other threads");
		else if (culprit)
			describe_rival(&text, culprit);
		else if (row->wait.peer.pid)
			describe_peer(&text, view->tree->model, &row->wait);
		else
			buffer_add_string(&text, CULPRIT_OUTSIDE);
		table_text(table, buffer_bytes(&text), STYLE_PLAIN);
	}
	return table_finish(table) < 0 || text.failed ? -ENOMEM : 0;
}

/* Prints the link, with how long its wait had lasted. */
static void print_link(const struct output *output, const struct waits_view *view, size_t at,
		       struct buffer *line)
{
	const struct model *model = view->tree->model;
	const struct chain_link *link = &view->chains->links.items[at];
	const struct wait *wait = link->wait;
	const uint64_t lasted_ns =
		wait ? saturating_sub(last_sampled_ns(model), MIN(wait->since_ns, wait->from_ns)) :
		       0;

	line->length = 0;
	buffer_printf(line, "%8s  %s", lasted_ns ? format_duration(lasted_ns).text : "",
		      link->begins_chain ? "" : "  ");
	describe_chain_link(line, model, view->chains, at);
	if (wait && saturating_sub(wait->since_ns, wait->from_ns) > model->capture.interval_ns)
		buffer_add_string(line, ", and wakes now and then");
	output_line(output, buffer_bytes(line), link->is_deadlock ? STYLE_BAD : STYLE_PLAIN);
}

static bool ends_badly(const struct chain_link *last)
{
	return last->is_deadlock || (last->wait && (last->wait->reason == WAIT_FILE_LOCK ||
						    last->wait->reason == WAIT_STOPPED));
}

/* If not all chains fit, those that end in a deadlock, a lock or a stop come first. */
static int print_chains(const struct output *output, const struct waits_view *view)
{
	const struct chain_link *links = view->chains->links.items;
	const size_t count = view->chains->links.count;
	CLEANUP(buffer_done) struct buffer line = { 0 };
	size_t printed = 0;

	output_line(output, bytes_of(view->is_now ? "Waiting now" : "Still waiting at the end"),
		    STYLE_BOLD);
	for (uint32_t pass = 0; pass < 2; pass++) {
		for (size_t first = 0, end; first < count; first = end) {
			end = first + wait_chain_length(view->chains, first);
			if ((count <= view->top || ends_badly(&links[end - 1])) == (pass == 1))
				continue;
			for (size_t at = first; at < end && printed < view->top; at++, printed++)
				print_link(output, view, at, &line);
		}
	}
	if (count > view->top)
		(void)fprintf(output->file, "%8s  and %s more\n", "",
			      format_count(count - view->top).text);
	(void)fputc('\n', output->file);
	return line.failed ? -ENOMEM : 0;
}

/* Says how to follow a chain that leads out of what was watched. */
static void describe_next_steps(struct buffer *out, const struct waits_view *view)
{
	uint32_t outside_pid = 0;
	bool lacks_other_end = false;

	VECTOR_FOR_EACH(link, &view->chains->links) {
		const struct wait *wait = link->wait;

		if (!wait)
			continue;
		if (wait->peer.pid && !model_find(view->tree->model, wait->peer))
			outside_pid = outside_pid ?: wait->peer.pid;
		lacks_other_end |= !wait->peer.pid &&
				   (wait->reason == WAIT_PIPE || wait->reason == WAIT_SOCKET) &&
				   wait->action != ACTION_ACCEPT && wait->action != ACTION_OPEN;
	}
	if (outside_pid)
		buffer_printf(out, "'ptally waits --pid %u' follows the chain further. ",
			      outside_pid);
	if (lacks_other_end)
		buffer_add_string(
			out,
			"The other end of a pipe or socket is named only if it is watched too; "
			"'lsof +E -p PID' finds it. ");
}

static void describe_method(struct buffer *out, const struct waits_view *view)
{
	const struct model *model = view->tree->model;

	if (shown_rows(view) < view->rows->all.count)
		buffer_printf(out, "The longest %s of %s rows; --top shows more. ",
			      format_count(shown_rows(view)).text,
			      format_count(view->rows->all.count).text);
	if (view->is_now)
		describe_next_steps(out, view);
	if (view->is_now)
		buffer_printf(out, "Watched for %s. ",
			      format_duration(model_end_ns(model) - model_start_ns(model)).text);
	if (is_traced(view))
		buffer_add_string(out, "Traced at each context switch.");
	else
		buffer_printf(out, "Sampled at least every %s; --states makes the times exact.",
			      format_duration(model->capture.longest_interval_ns).text);
}

static int render_table(const struct output *output, const struct waits_view *view)
{
	CLEANUP(buffer_done) struct buffer method = { 0 };

	if (view->chains->links.count && print_chains(output, view) < 0)
		return -ENOMEM;
	if (print_rows(output, view) < 0 ||
	    (view->contention->all.count && print_contention(output, view) < 0))
		return -ENOMEM;
	describe_method(&method, view);
	output_paragraph(output, buffer_string(&method), STYLE_DIM);
	return method.failed ? -ENOMEM : 0;
}

int render_waits(const struct output *output, enum format format, const struct waits_view *view)
{
	if (format == FORMAT_JSON)
		return render_json(output, view);
	return format == FORMAT_CSV ? render_csv(output, view) : render_table(output, view);
}
