#include "view/events/events.h"

#include <inttypes.h>

#include "base/clock.h"
#include "event/kinds.h"
#include "view/describe.h"
#include "view/row.h"

static const char *name_of(const struct event_line *line)
{
	static const char *const names[] = { "fork", "exec", "exit", "loss" };

	return line->kind == LINE_EVENT ? event_descriptor_of(line->event->kind)->name :
					  names[line->kind];
}

static uint64_t number_in(const struct event *event, const struct event_field *field)
{
	const void *value = event_field_at(event, field);

	return field->type == FIELD_U32 ? *(const uint32_t *)value : *(const uint64_t *)value;
}

static bool is_text(const struct event_field *field)
{
	return field->type == FIELD_TEXT || field->type == FIELD_PATH;
}

static void json_fields(struct json *json, const struct event *event)
{
	for (const struct event_field *field = event_descriptor_of(event->kind)->fields;
	     field->type; field++)
		if (field->key && is_text(field))
			json_bytes(json, field->key, *(struct bytes *)event_field_at(event, field));
		else if (field->key)
			json_u64(json, field->key, number_in(event, field));
}

/* Appends "KEY=VALUE" for each field that has a key. A mark reads "NAME = VALUE". */
static void add_fields(struct buffer *text, const struct event *event)
{
	const bool is_mark = event->kind == EVENT_MARK;
	const char *separator = "";

	for (const struct event_field *field = event_descriptor_of(event->kind)->fields;
	     field->type; field++) {
		if (!field->key)
			continue;
		buffer_add_string(text, separator);
		if (!is_mark)
			buffer_printf(text, "%s=", field->key);
		if (is_text(field))
			buffer_add_bytes(text, *(struct bytes *)event_field_at(event, field));
		else
			buffer_printf(text, "%" PRIu64, number_in(event, field));
		separator = is_mark ? " = " : " ";
	}
}

/* A narrow terminal leaves out the USER column, to make room for the command. */
static bool shows_user(const struct output *output)
{
	return output->columns >= 100;
}

/* A capture of a host or of cgroups has a column for the place, if there is room for it. */
static void add_place(struct buffer *text, const struct output *output, const struct model *model,
		      struct bytes place)
{
	enum {
		PLACE_COLUMNS = 24,
		NEEDED_COLUMNS = 120
	};

	if (!model->capture.scope || !model->capture.scope->length || model_is_of_job(model) ||
	    output->columns < NEEDED_COLUMNS)
		return;
	buffer_add_bytes(text, place);
	buffer_printf(text, "%*s", (int)saturating_sub(PLACE_COLUMNS, place.length) + 1, "");
}

/*
 * Appends the columns before COMMAND. Their widths are fixed, since later lines are not known yet.
 */
static void add_cells(struct buffer *text, const struct output *output, const char *const cells[8])
{
	/* An event with a name of six letters, such as a rename, takes a column from the pid. */
	buffer_printf(text, "%-12s %-5s %*s %7s ", cells[0], cells[1], strlen(cells[1]) > 5 ? 6 : 7,
		      cells[2], cells[3]);
	if (shows_user(output))
		buffer_printf(text, "%-8s ", cells[4]);
	buffer_printf(text, "%-7s %7s %9s ", cells[5], cells[6], cells[7]);
}

void render_event_heading(const struct output *output, const struct model *model)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	add_cells(&text, output,
		  (const char *const[]){ "TIME", "EVENT", "PID", "PPID", "USER", "STATUS", "CPU",
					 "PEAK RSS" });
	add_place(&text, output, model, bytes_of("CONTAINER OR UNIT"));
	buffer_add_string(&text, "COMMAND");
	output_line(output, buffer_bytes(&text), STYLE_BOLD);
}

void render_event_date(const struct output *output, const struct model *model, const char *date)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	buffer_printf(&text, "%s on ", date);
	buffer_add_bytes(&text, describe_host(model));
	output_line(output, buffer_bytes(&text), STYLE_DIM);
}

/* Formats the local time as "HH:MM:SS.mmm". */
static struct label time_of_day(const struct model *model, uint64_t time_ns)
{
	const uint64_t unix_ns = model_unix_ns(model, time_ns);
	const struct label date = format_wall_time(unix_ns);
	struct label label;

	(void)snprintf(label.text, sizeof(label.text), "%.8s.%03u",
		       strchr(date.text, ' ') ? strchr(date.text, ' ') + 1 : date.text,
		       (uint32_t)(unix_ns % NS_PER_S / NS_PER_MS));
	return label;
}

static void add_process_cells(struct buffer *text, const struct output *output,
			      const struct model *model, const struct event_line *line)
{
	const struct process *process = line->process;
	const bool is_exit = line->kind == LINE_EXIT;
	const struct label time = time_of_day(model, line->time_ns);
	const struct label user = describe_user(model, process->uid);
	const struct label status = describe_status(process);
	const struct label cpu =
		format_measurement(metric_read(model, process, METRIC_CPU), UNIT_NS);
	const struct label rss =
		format_measurement(metric_read(model, process, METRIC_RSS), UNIT_BYTES);
	char parent[16] = "-";
	char pid[16];

	(void)snprintf(pid, sizeof(pid), "%u", process->id.pid);
	if (process_creator(process).pid)
		(void)snprintf(parent, sizeof(parent), "%u", process_creator(process).pid);
	add_cells(text, output,
		  (const char *const[]){ time.text, name_of(line), pid, parent, user.text,
					 is_exit ? status.text : "", is_exit ? cpu.text : "",
					 is_exit ? rss.text : "" });
	add_place(text, output, model, describe_place(process->cgroup, "-"));
}

int render_event_text(const struct output *output, const struct model *model,
		      const struct event_line *line)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	const struct loss *loss = &model->loss;
	enum style style = line->kind == LINE_FORK ? STYLE_DIM : STYLE_PLAIN;

	if (line->kind == LINE_LOSS) {
		style = STYLE_WARNING;
		buffer_printf(
			&text,
			"%-12s loss  so far %s events, %s processes (%s of CPU), %s untracked",
			time_of_day(model, line->time_ns).text,
			format_count(loss->drops[DROP_RING_FULL]).text,
			format_count(loss->lost.processes).text,
			format_duration(loss->lost.counters.value[COUNTER_CPU_NS]).text,
			format_count(loss->drops[DROP_MAP_FULL]).text);
		if (loss->drops[DROP_FILES])
			buffer_printf(&text, ", %s file records",
				      format_count(loss->drops[DROP_FILES]).text);
	} else if (line->kind == LINE_EVENT) {
		add_process_cells(&text, output, model, line);
		add_fields(&text, line->event);
	} else {
		add_process_cells(&text, output, model, line);
		describe_command(&text, line->process->image, true);
		if (line->kind == LINE_EXIT && process_failed(line->process))
			style = STYLE_BAD;
	}
	output_line(output, buffer_bytes(&text), style);
	return text.failed ? -ENOMEM : 0;
}

int render_event_json(FILE *file, const struct model *model, const struct event_line *line)
{
	struct json json;

	json_begin_line(&json, file);
	json_text(&json, "event", name_of(line));
	json_u64(&json, "time_ns", line->time_ns);
	json_text(&json, "time", format_rfc3339(model_unix_ns(model, line->time_ns)).text);
	json_bytes(&json, "host", text_bytes(model->capture.host));
	if (line->kind == LINE_LOSS)
		json_loss_members(&json, &model->loss);
	else
		json_row_members(&json, model, line->process,
				 line->kind == LINE_EXIT ? ROW_EXIT : 0);
	if (line->kind == LINE_EVENT)
		json_fields(&json, line->event);
	return json_end_document(&json);
}
