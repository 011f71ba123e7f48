#include "view/row.h"

#include "analysis/build/args_summary.h"
#include "view/describe.h"

struct value {
	enum {
		VALUE_NULL,
		VALUE_NUMBER,
		VALUE_BOOL,
		VALUE_TEXT,
		VALUE_LABEL
	} type;
	uint64_t number;
	struct bytes text;
	struct label label;
};

struct field {
	const char *key;
	struct value value;
};

enum {
	IDENTITY_FIELDS = 13,
	EXIT_FIELDS = 5,
	QUALITY_NOTE_LIMIT = METRIC_COUNT + 8
};

static struct value number(uint64_t value, bool is_known)
{
	return (struct value){ .type = is_known ? VALUE_NUMBER : VALUE_NULL, .number = value };
}

static struct value truth(bool value)
{
	return (struct value){ .type = VALUE_BOOL, .number = value };
}

static struct value text(const struct text *value)
{
	return (struct value){ .type = value ? VALUE_TEXT : VALUE_NULL, .text = text_bytes(value) };
}

static struct value identity(const struct process *process)
{
	if (!process)
		return text(NULL);
	return (struct value){ .type = VALUE_LABEL, .label = format_process_id(process->id) };
}

/* Recordings before format version 3 lack it. */
static struct measurement process_euid(const struct model *model, const struct process *process)
{
	return (struct measurement){ process->euid, model->capture.flags & CAPTURE_EUID ?
							    MEASUREMENT_AVAILABLE :
							    MEASUREMENT_UNSUPPORTED };
}

static const struct image *image_of(const struct process *process)
{
	static const struct image unknown = { .flags = IMAGE_GUESSED };

	return process->image ?: &unknown;
}

static size_t gather_fields(const struct model *model, const struct process *process,
			    uint32_t parts, struct field fields[IDENTITY_FIELDS + EXIT_FIELDS])
{
	const struct image *image = image_of(process);
	const struct bytes user = model_user_name(model, process->uid);
	const int32_t exit_code = process_exit_code(process);
	const int32_t signal_number = process_signal(process);
	const struct field all[IDENTITY_FIELDS + EXIT_FIELDS] = {
		{ "id", identity(process) },
		{ "pid", number(process->id.pid, true) },
		{ "parent", identity(process->parent) },
		{ "name", { .type = VALUE_TEXT, .text = process_name(process) } },
		{ "exe", text(image->exe) },
		{ "argv_truncated", truth(image->flags & IMAGE_ARGS_CUT) },
		{ "cwd", text(image->cwd) },
		{ "uid", number(process->uid, true) },
		{ "user", { .type = user.data ? VALUE_TEXT : VALUE_NULL, .text = user } },
		{ "cgroup", text(process->cgroup->path) },
		{ "container_id", text(process->cgroup->container_id) },
		{ "container", text(process->cgroup->container) },
		{ "start_ns", number(process->id.start_ns, true) },
		{ "end_ns", number(process->exit_info.end_ns, process->flags & PROCESS_EXITED) },
		{ "exit_code", number((uint64_t)exit_code, exit_code >= 0) },
		{ "signal", number((uint64_t)signal_number, signal_number >= 0) },
		{ "oom_killed", truth(process->exit_info.flags & EXIT_OOM) },
		{ "threads", number(process->threads, true) },
	};

	memcpy(fields, all, sizeof(all));
	return parts & ROW_EXIT ? ARRAY_SIZE(all) : IDENTITY_FIELDS;
}

struct quality_note {
	const char *key;
	const char *reason;
};

struct quality_notes {
	struct quality_note items[QUALITY_NOTE_LIMIT];
	size_t count;
};

static void note_quality(struct quality_notes *quality_notes, const char *key, const char *reason)
{
	if (reason)
		quality_notes->items[quality_notes->count++] = (struct quality_note){ key, reason };
}

static void note_identity_quality(const struct model *model, const struct process *process,
				  struct quality_notes *quality_notes)
{
	const uint32_t image_flags = image_of(process)->flags;
	const bool is_guess = (image_flags & IMAGE_GUESSED) && !(process->flags & PROCESS_KERNEL);
	const char *missing = is_guess ? "not_captured" : NULL;

	note_quality(quality_notes, "name", is_guess ? "short_name" : NULL);
	note_quality(quality_notes, "exe", image_flags & IMAGE_EXE_CUT ? "truncated" : missing);
	note_quality(quality_notes, "cwd", image_flags & IMAGE_CWD_CUT ? "truncated" : missing);
	if (!(model->capture.flags & CAPTURE_ARGS))
		note_quality(quality_notes, "argv", "no_args");
	else
		note_quality(quality_notes, "argv",
			     image_flags & IMAGE_ARGS_LOST ? "not_captured" : missing);
	note_quality(quality_notes, "cgroup", process->cgroup->path ? NULL : "not_captured");
	if ((process->flags & PROCESS_PARENT_LOST) && process->parent)
		note_quality(quality_notes, "parent", "nearest_recorded_ancestor");
}

static struct quality_notes gather_quality_notes(const struct model *model,
						 const struct process *process, uint32_t parts)
{
	struct quality_notes quality_notes = { .count = 0 };

	note_identity_quality(model, process, &quality_notes);
	if (!(parts & ROW_EXIT))
		return quality_notes;
	note_quality(&quality_notes, "end_ns",
		     process->flags & PROCESS_LEFT	  ? "left_scope" :
		     process->exit_info.flags & EXIT_LATE ? "upper_bound" :
							    NULL);
	note_quality(&quality_notes, "exit_code",
		     process->exit_info.flags & EXIT_NO_STATUS ? "not_captured" : NULL);
	for (enum metric metric = 0; metric < METRIC_FIRST_STATE; metric++)
		note_quality(&quality_notes, metrics[metric].key,
			     measurement_quality(metric_read(model, process, metric)));
	note_quality(&quality_notes, metrics[METRIC_RSS].key,
		     measurement_quality(metric_read(model, process, METRIC_RSS)));
	if (model->capture.flags & CAPTURE_STATES)
		note_quality(&quality_notes, "state_ns",
			     measurement_quality(metric_read(model, process, METRIC_FIRST_STATE)));
	return quality_notes;
}

static void json_value(struct json *json, const char *key, const struct value *value)
{
	if (value->type == VALUE_NUMBER)
		json_u64(json, key, value->number);
	else if (value->type == VALUE_BOOL)
		json_bool(json, key, value->number);
	else
		json_bytes(json, key,
			   value->type == VALUE_LABEL ? bytes_of(value->label.text) : value->text);
}

void json_costs(struct json *json, const struct measurement measurements[COUNTER_COUNT])
{
	for (enum metric metric = 0; metric < METRIC_FIRST_STATE; metric++)
		json_measurement(json, metrics[metric].key, measurements[metric],
				 metrics[metric].unit);
	if (!measurement_has_value(measurements[METRIC_FIRST_STATE])) {
		json_none(json, "state_ns");
		return;
	}
	json_begin_object(json, "state_ns");
	for (enum metric metric = METRIC_FIRST_STATE; metric_nests(metric); metric++)
		json_measurement(json, metrics[metric].name, measurements[metric], UNIT_NS);
	json_end_object(json);
}

static void json_counters(struct json *json, const struct model *model, const struct counters *cost)
{
	struct measurement measurements[COUNTER_COUNT];

	for (enum metric metric = 0; metric_nests(metric); metric++) {
		measurements[metric] = metric_support(model, metric);
		measurements[metric].value = cost->value[metric];
	}
	json_costs(json, measurements);
}

static void json_images(struct json *json, const struct process *process)
{
	VECTOR(const struct image *) newest_first = { 0 };

	for (const struct image *image = process->flags & PROCESS_OWN_IMAGE ? process->image : NULL;
	     image; image = image->previous)
		json->pending.failed |= vector_push(&newest_first, image) < 0;
	json_begin_array(json, "images");
	for (size_t at = newest_first.count; at-- > 0;) {
		json_begin_object(json, NULL);
		json_bytes(json, "name", image_name(newest_first.items[at]));
		json_u64(json, "start_ns", newest_first.items[at]->start_ns);
		json_end_object(json);
	}
	json_end_array(json);
	vector_done(&newest_first);
}

static void json_threads(struct json *json, const struct model *model,
			 const struct process *process)
{
	const struct thread *thread = process->detail ? process->detail->threads : NULL;

	while (thread && thread->next)
		thread = thread->next;
	json_begin_array(json, "thread_rows");
	for (; thread; thread = thread->previous) {
		json_begin_object(json, NULL);
		json_u64(json, "tid", thread->tid);
		json_text(json, "name", thread->name);
		json_u64(json, "start_ns", thread->start_ns);
		if (thread->end_ns)
			json_u64(json, "end_ns", thread->end_ns);
		else
			json_none(json, "end_ns");
		json_counters(json, model, &thread->cost);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_segments(struct json *json, const struct model *model,
			  const struct process *process)
{
	json_begin_array(json, "segments");
	for (size_t at = 0; process->detail && at < process->detail->segments.count; at++) {
		const struct segment *segment = &process->detail->segments.items[at];

		json_begin_object(json, NULL);
		json_bytes(json, "name", image_name(segment->image));
		json_bytes(json, "cgroup", text_bytes(segment->cgroup->path));
		json_counters(json, model, &segment->cost);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_row_members(struct json *json, const struct model *model, const struct process *process,
		      uint32_t parts)
{
	struct field fields[IDENTITY_FIELDS + EXIT_FIELDS];
	const size_t count = gather_fields(model, process, parts, fields);
	const struct quality_notes quality_notes = gather_quality_notes(model, process, parts);
	struct bytes args = image_args(image_of(process));

	for (size_t at = 0; at < count; at++)
		json_value(json, fields[at].key, &fields[at].value);
	json_bytes(json, "script", script_of_image(process->image).name);
	json_bytes(json, "title", text_bytes(process_title(process)));
	json_measurement(json, "euid", process_euid(model, process), UNIT_COUNT);
	json_begin_array(json, "argv");
	for (struct bytes argument; bytes_split(&args, '\0', &argument);)
		json_bytes(json, NULL, argument);
	json_end_array(json);
	if (parts & ROW_EXIT) {
		json_images(json, process);
		json_measurement(json, metrics[METRIC_RSS].key,
				 metric_read(model, process, METRIC_RSS), UNIT_BYTES);
		const struct counters cost = process_counters(process);

		json_counters(json, model, &cost);
	}
	if (parts & ROW_THREADS)
		json_threads(json, model, process);
	if (parts & ROW_SEGMENTS)
		json_segments(json, model, process);
	json_begin_object(json, "inexact");
	for (size_t at = 0; at < quality_notes.count; at++)
		json_text(json, quality_notes.items[at].key, quality_notes.items[at].reason);
	json_end_object(json);
}

size_t csv_row_columns(struct column *columns)
{
	static struct cgroup nowhere;
	static const struct process nobody = { .cgroup = &nowhere };
	static const struct model empty;
	struct field fields[IDENTITY_FIELDS + EXIT_FIELDS];
	size_t count = gather_fields(&empty, &nobody, ROW_EXIT, fields);

	for (size_t at = 0; at < count; at++)
		columns[at] = (struct column){ .key = fields[at].key };
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		if (!metric_is_added(metric))
			columns[count++] = (struct column){ .key = metrics[metric].key };
	columns[count++] = (struct column){ .key = "argv" };
	columns[count++] = (struct column){ .key = "inexact" };
	return count;
}

static void csv_value(struct table *table, const struct value *value)
{
	if (value->type == VALUE_NUMBER)
		table_number(table, value->number, UNIT_COUNT);
	else if (value->type == VALUE_BOOL)
		table_string(table, value->number ? "true" : "false");
	else
		table_text(table,
			   value->type == VALUE_LABEL ? bytes_of(value->label.text) : value->text,
			   STYLE_PLAIN);
}

void csv_row(struct table *table, const struct model *model, const struct process *process)
{
	CLEANUP(buffer_done) struct buffer cell = { 0 };
	struct field fields[IDENTITY_FIELDS + EXIT_FIELDS];
	const size_t count = gather_fields(model, process, ROW_EXIT, fields);
	const struct quality_notes quality_notes = gather_quality_notes(model, process, ROW_EXIT);

	for (size_t at = 0; at < count; at++)
		csv_value(table, &fields[at].value);
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		if (!metric_is_added(metric))
			table_measurement(table, metric_read(model, process, metric),
					  metrics[metric].unit);
	if (image_of(process)->args)
		describe_command(&cell, process->image, false);
	table_text(table, buffer_bytes(&cell), STYLE_PLAIN);
	cell.length = 0;
	for (size_t at = 0; at < quality_notes.count; at++)
		buffer_printf(&cell, "%s%s=%s", at ? " " : "", quality_notes.items[at].key,
			      quality_notes.items[at].reason);
	table_text(table, buffer_bytes(&cell), STYLE_PLAIN);
}

size_t csv_added_columns(struct column *columns)
{
	size_t count = 0;

	columns[count++] = (struct column){ .key = "script" };
	columns[count++] = (struct column){ .key = "title" };
	columns[count++] = (struct column){ .key = "euid" };
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		if (metric_is_added(metric))
			columns[count++] = (struct column){ .key = metrics[metric].key };
	return count;
}

void csv_added_cells(struct table *table, const struct model *model, const struct process *process)
{
	table_text(table, script_of_image(process->image).name, STYLE_PLAIN);
	table_text(table, text_bytes(process_title(process)), STYLE_PLAIN);
	table_measurement(table, process_euid(model, process), UNIT_COUNT);
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		if (metric_is_added(metric))
			table_measurement(table, metric_read(model, process, metric),
					  metrics[metric].unit);
}
