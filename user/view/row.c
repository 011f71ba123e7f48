#include "view/row.h"

#include "analysis/build/args_summary.h"
#include "view/describe.h"

/*
 * This says where the fields of a row go: to `json` or to `table`, whichever is set. If neither is,
 * their keys are collected as the columns of a CSV table, so the heading always matches the rows.
 */
struct row_writer {
	struct json *json;
	struct table *table;
	struct column *columns;
	size_t column_count;
	struct buffer notes; /* In CSV, the notes on inexact fields are gathered into one cell. */
};

/* Text whose data is NULL becomes null in JSON, and an empty cell in CSV. */
static void put_text(struct row_writer *out, const char *key, struct bytes text)
{
	if (out->json)
		json_bytes(out->json, key, text);
	else if (out->table)
		table_text(out->table, text, STYLE_PLAIN);
	else if (out->columns)
		out->columns[out->column_count++].key = key;
}

static void put_number(struct row_writer *out, const char *key, uint64_t value, bool is_known)
{
	if (is_known && out->json)
		json_u64(out->json, key, value);
	else if (is_known && out->table)
		table_number(out->table, value, UNIT_COUNT);
	else
		put_text(out, key, (struct bytes){ 0 });
}

static void put_bool(struct row_writer *out, const char *key, bool value)
{
	if (out->json)
		json_bool(out->json, key, value);
	else
		put_text(out, key, bytes_of(value ? "true" : "false"));
}

/* Notes why the field with that key is inexact. A NULL reason means that it is exact. */
static void put_note(struct row_writer *out, const char *key, const char *reason)
{
	if (reason && out->json)
		json_text(out->json, key, reason);
	else if (reason)
		buffer_printf(&out->notes, "%s%s=%s", out->notes.length ? " " : "", key, reason);
}

/* Returns the process's image, or an empty one if it is not known. */
static const struct image *image_of(const struct process *process)
{
	static const struct image unknown = { .flags = IMAGE_GUESSED };

	return process->image ?: &unknown;
}

/* Writes who the process is and, with ROW_EXIT, how it ended. */
static void put_process_fields(struct row_writer *out, const struct model *model,
			       const struct process *process, uint32_t parts)
{
	const struct image *image = image_of(process);
	const int32_t exit_code = process_exit_code(process);
	const int32_t signal_number = process_signal(process);

	put_text(out, "id", bytes_of(format_process_id(process->id).text));
	put_number(out, "pid", process->id.pid, true);
	put_text(out, "parent",
		 bytes_of(process->parent ? format_process_id(process->parent->id).text : NULL));
	put_text(out, "name", process_name(process));
	put_text(out, "exe", text_bytes(image->exe));
	put_bool(out, "argv_truncated", image->flags & IMAGE_ARGS_CUT);
	put_text(out, "cwd", text_bytes(image->cwd));
	put_number(out, "uid", process->uid, true);
	put_text(out, "user", model_user_name(model, process->uid));
	put_text(out, "cgroup", text_bytes(process->cgroup->path));
	put_text(out, "container_id", text_bytes(process->cgroup->container_id));
	put_text(out, "container", text_bytes(process->cgroup->container));
	put_number(out, "start_ns", process->id.start_ns, true);
	if (!(parts & ROW_EXIT))
		return;
	put_number(out, "end_ns", process->exit_info.end_ns, process->flags & PROCESS_EXITED);
	put_number(out, "exit_code", (uint64_t)exit_code, exit_code >= 0);
	put_number(out, "signal", (uint64_t)signal_number, signal_number >= 0);
	put_bool(out, "oom_killed", process->exit_info.flags & EXIT_OOM);
	put_number(out, "threads", process->threads, true);
}

/* Writes the fields that the first release lacked. Recordings before format 3 have no euid. */
static void put_added_fields(struct row_writer *out, const struct model *model,
			     const struct process *process)
{
	put_text(out, "script", script_of_image(process->image).name);
	put_text(out, "title", text_bytes(process_title(process)));
	put_number(out, "euid", process->euid, model->capture.flags & CAPTURE_EUID);
}

static void put_places(struct row_writer *out, const struct cgroup *cgroup)
{
	put_text(out, "pod", text_bytes(cgroup->pod));
	put_text(out, "namespace", text_bytes(cgroup->pod_namespace));
	put_text(out, "unit", text_bytes(cgroup->unit));
}

/* Writes a note for each field whose value is inexact or missing. */
static void put_notes(struct row_writer *out, const struct model *model,
		      const struct process *process, uint32_t parts)
{
	const uint32_t image_flags = image_of(process)->flags;
	const bool is_guess = (image_flags & IMAGE_GUESSED) && !(process->flags & PROCESS_KERNEL);
	const char *missing = is_guess ? "not_captured" : NULL;

	put_note(out, "name", is_guess ? "short_name" : NULL);
	put_note(out, "exe", image_flags & IMAGE_EXE_CUT ? "truncated" : missing);
	put_note(out, "cwd", image_flags & IMAGE_CWD_CUT ? "truncated" : missing);
	if (!(model->capture.flags & CAPTURE_ARGS))
		put_note(out, "argv", "no_args");
	else
		put_note(out, "argv", image_flags & IMAGE_ARGS_LOST ? "not_captured" : missing);
	put_note(out, "cgroup", process->cgroup->path ? NULL : "not_captured");
	if ((process->flags & PROCESS_PARENT_LOST) && process->parent)
		put_note(out, "parent", "nearest_recorded_ancestor");
	if (!(parts & ROW_EXIT))
		return;
	if (process->flags & PROCESS_LEFT)
		put_note(out, "end_ns", "left_scope");
	else if (process->exit_info.flags & EXIT_LATE)
		put_note(out, "end_ns", "upper_bound");
	put_note(out, "exit_code",
		 process->exit_info.flags & EXIT_NO_STATUS ? "not_captured" : NULL);
	for (enum metric metric = 0; metric < METRIC_FIRST_STATE; metric++)
		if (!metric_is_network(metric) || (model->capture.flags & CAPTURE_NETWORK))
			put_note(out, metrics[metric].key,
				 measurement_quality(metric_read(model, process, metric)));
	put_note(out, metrics[METRIC_RSS].key,
		 measurement_quality(metric_read(model, process, METRIC_RSS)));
	if (model->capture.flags & CAPTURE_STATES)
		put_note(out, "state_ns",
			 measurement_quality(metric_read(model, process, METRIC_FIRST_STATE)));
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
	for (enum metric metric = METRIC_FIRST_STATE; metric_is_summable(metric); metric++)
		json_measurement(json, metrics[metric].name, measurements[metric], UNIT_NS);
	json_end_object(json);
}

/* Like json_costs(), with null for each counter that the capture did not measure. */
static void json_counters(struct json *json, const struct model *model, const struct counters *cost)
{
	struct measurement measurements[COUNTER_COUNT];

	for (enum metric metric = 0; metric_is_summable(metric); metric++) {
		measurements[metric] = metric_support(model, metric);
		measurements[metric].value = cost->value[metric];
	}
	json_costs(json, measurements);
}

/* Writes the programs that the process itself executed, oldest first. */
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

/* Writes the threads, oldest first. The model lists them newest first. */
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
		json_u64_or_none(json, "end_ns", thread->end_ns, thread->end_ns);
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
	struct row_writer out = { .json = json };
	struct bytes args = image_args(image_of(process));

	put_process_fields(&out, model, process, parts);
	put_added_fields(&out, model, process);
	put_places(&out, process->cgroup);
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
	put_notes(&out, model, process, parts);
	json_end_object(json);
}

/* Writes either the metrics that the first release had, or those that were added later. */
static void put_metrics(struct row_writer *out, const struct model *model,
			const struct process *process, bool are_added)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		if (metric_is_added(metric) != are_added)
			continue;
		const struct measurement cost = metric_read(model, process, metric);

		put_number(out, metrics[metric].key, cost.value, measurement_has_value(cost));
	}
}

/* Columns that are newer than the first release go last, so that no other column moves. */
static void put_csv_row(struct row_writer *out, const struct model *model,
			const struct process *process, struct bytes target)
{
	CLEANUP(buffer_done) struct buffer command = { 0 };

	put_process_fields(out, model, process, ROW_EXIT);
	put_metrics(out, model, process, false);
	if (image_of(process)->args)
		describe_command(&command, process->image, false);
	put_text(out, "argv", buffer_bytes(&command));
	put_notes(out, model, process, ROW_EXIT);
	put_text(out, "inexact", buffer_bytes(&out->notes));
	buffer_done(&out->notes);
	put_text(out, "target", target);
	put_added_fields(out, model, process);
	put_metrics(out, model, process, true);
	put_places(out, process->cgroup);
}

struct table *csv_begin_rows(const struct output *output)
{
	/* Only the keys are collected, so an empty process serves as the row. */
	static struct cgroup empty_cgroup;
	static const struct process empty_process = { .cgroup = &empty_cgroup };
	static const struct model empty_model;
	struct column columns[TABLE_COLUMN_LIMIT] = { 0 };
	struct row_writer out = { .columns = columns };

	put_csv_row(&out, &empty_model, &empty_process, bytes_of(""));
	return table_new(output, FORMAT_CSV, columns, out.column_count);
}

void csv_row(struct table *table, const struct model *model, const struct process *process,
	     struct bytes target)
{
	put_csv_row(&(struct row_writer){ .table = table }, model, process, target);
}
