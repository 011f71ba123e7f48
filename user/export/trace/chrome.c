/*
 * Writes Chrome's JSON trace format. Its pids and tids are our track ids, so two processes that had
 * the same pid stay apart. Its times are microseconds from the start of the capture.
 */
#include "export/export.h"
#include "export/trace/trace.h"
#include "view/json_model.h"

struct chrome {
	struct json json;
	uint64_t zero_ns;
	struct buffer name;
};

static void add_microseconds(struct json *json, const char *key, uint64_t time_ns)
{
	json_double(json, key, (double)time_ns / 1000);
}

static void begin_event(struct json *json, const char *phase, struct bytes name,
			const struct track *track)
{
	json_begin_object(json, NULL);
	json_text(json, "ph", phase);
	json_bytes(json, "name", name.data ? name : bytes_of(""));
	json_u64(json, "pid", track->group ?: track->id);
	json_u64(json, "tid", track->id);
}

/* Closes the event's "args" object, and then the event. */
static void end_event(struct json *json)
{
	json_end_object(json);
	json_end_object(json);
}

static void declare_track(void *context, const struct track *track)
{
	struct chrome *chrome = context;
	struct json *json = &chrome->json;

	if (track->kind == TRACK_COUNTER)
		return;
	chrome->name.length = 0;
	buffer_add_bytes(&chrome->name, track->name);
	if (track->process)
		buffer_printf(&chrome->name, " (%s)", format_process_id(track->process->id).text);
	begin_event(json, "M", bytes_of(track->group ? "thread_name" : "process_name"), track);
	json_begin_object(json, "args");
	json_bytes(json, "name", buffer_bytes(&chrome->name));
	end_event(json);
	begin_event(json, "M", bytes_of(track->group ? "thread_sort_index" : "process_sort_index"),
		    track);
	json_begin_object(json, "args");
	json_u64(json, "sort_index", track->id);
	end_event(json);
}

/* A viewer attaches each end of a flow to the innermost slice at that time. */
static void write_flows(struct chrome *chrome, const struct track *track, const char *phase,
			const struct flows *flows, uint64_t time_ns)
{
	struct json *json = &chrome->json;

	for (size_t at = 0; at < flows->count; at++) {
		begin_event(json, phase, bytes_of("dependency"), track);
		json_text(json, "cat", "edge");
		json_u64(json, "id", flows->ids[at]);
		json_text(json, "bp", "e");
		add_microseconds(json, "ts", saturating_sub(time_ns, chrome->zero_ns));
		json_end_object(json);
	}
}

/* Writes a complete event, which includes its duration, so this format needs no end_slice(). */
static void begin_slice(void *context, const struct track *track, const struct slice *slice)
{
	struct chrome *chrome = context;
	struct json *json = &chrome->json;

	begin_event(json, "X", slice->name, track);
	json_text(json, "cat", slice->category);
	add_microseconds(json, "ts", saturating_sub(slice->start_ns, chrome->zero_ns));
	add_microseconds(json, "dur", slice->end_ns - slice->start_ns);
	if (!slice->arg_count) {
		json_end_object(json);
		return;
	}
	json_begin_object(json, "args");
	for (const struct slice_arg *arg = slice->args; arg < slice->args + slice->arg_count;
	     arg++) {
		if (arg->text.data)
			json_bytes(json, arg->key, arg->text);
		else
			json_u64(json, arg->key, arg->number);
	}
	end_event(json);
	write_flows(chrome, track, "f", &slice->flows_in, slice->start_ns);
	write_flows(chrome, track, "s", &slice->flows_out, slice->start_ns);
}

static void write_counter_value(void *context, const struct track *track, uint64_t time_ns,
				long double value)
{
	struct chrome *chrome = context;
	struct json *json = &chrome->json;

	begin_event(json, "C", track->name, track);
	add_microseconds(json, "ts", saturating_sub(time_ns, chrome->zero_ns));
	json_begin_object(json, "args");
	json_key(json, track->units.length ? track->units : bytes_of("value"));
	json_double(json, NULL, (double)value);
	end_event(json);
}

static int write_chrome(FILE *file, const struct export_request *request)
{
	const struct model *model = request->model;
	struct chrome chrome = { .zero_ns = model->first_ns };
	struct json *json = &chrome.json;

	json_begin_document(json, file);
	json_begin_array(json, "traceEvents");
	const struct trace_writer writer = { declare_track, begin_slice, NULL, write_counter_value,
					     &chrome };
	const int result = trace_write(model, &writer);

	json_end_array(json);
	json_text(json, "displayTimeUnit", "ms");
	json_begin_object(json, "otherData");
	json_u64(json, "start_ns", chrome.zero_ns);
	json_u64(json, "start_unix_ns", model_unix_ns(model, chrome.zero_ns));
	json_end_object(json);
	json_loss(json, &model->loss);
	const bool has_failed = json_end_document(json) < 0 || chrome.name.failed;

	buffer_done(&chrome.name);
	return has_failed ? -ENOMEM : result;
}

const struct exporter chrome_exporter = { .keep = TRACE_KEEP, .write = write_chrome };
