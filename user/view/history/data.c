/*
 * This file writes series for other programs, as JSON, as CSV and in the text layout of Fuchsia's
 * Inspect.
 */
#include <inttypes.h>

#include "base/printable.h"
#include "encode/escape.h"
#include "view/history/history.h"
#include "view/json_model.h"

static void json_number(struct json *json, const char *key, long double number)
{
	if (number_is_integer(number))
		json_i64(json, key, (int64_t)number);
	else
		json_double(json, key, (double)number);
}

static void json_metadata(struct json *json, const struct series *series)
{
	json_bytes(json, "name", buffer_bytes(&series->name));
	json_text(json, "type", series_type_name(series->type));
	if (series->type == SERIES_ENUM) {
		json_begin_object(json, "states");
		VECTOR_FOR_EACH(state, &series->states) {
			json_key(json, state->name);
			json_i64(json, NULL, state->number);
		}
		json_end_object(json);
	} else {
		json_none(json, "states");
	}
	json_bytes(json, "units", series->units);
	if (series->range.is_set) {
		json_begin_object(json, "range");
		json_number(json, "min_inc", series->range.min);
		json_number(json, "max_inc", series->range.max);
		json_end_object(json);
	} else {
		json_none(json, "range");
	}
}

struct json_target {
	struct json *json;
	const struct model *model;
};

static int json_series(void *context, const struct series *series)
{
	const struct json_target *target = context;
	struct json *json = target->json;

	json_begin_object(json, NULL);
	json_metadata(json, series);
	json_u64(json, "dropped", series->dropped);
	json_u64(json, "lost", series->lost);
	json_u64(json, "end_ns", series->end_ns);
	json_begin_array(json, "history");
	for (size_t at = 0; at < series_count(series); at++) {
		json_begin_object(json, NULL);
		json_u64(json, "time_ns", series_entry(series, at)->time_ns);
		if (series->type == SERIES_ENUM)
			json_bytes(json, "value", series_state_name(series, at));
		else
			json_number(json, "value", series_entry(series, at)->number);
		const struct wait *wait = wait_of_entry(target->model, series_entry(series, at));

		if (wait) {
			json_bytes(json, "object", text_bytes(wait->object));
			json_id(json, "peer", wait->peer);
		}
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	return 0;
}

int render_history_json(const struct output *output, const struct history *history)
{
	struct json json;
	struct json_target target = { &json, history->tree->model };

	json_begin_document(&json, output->file);
	json_begin_array(&json, "recorders");
	const int result = history_visit(history, (struct series_visitor){ json_series, &target });

	json_end_array(&json);
	json_begin_array(&json, "rejected_marks");
	VECTOR_FOR_EACH(rejected, &history->marks->rejected) {
		json_begin_object(&json, NULL);
		json_u64(&json, "time_ns", rejected->mark->time_ns);
		json_id(&json, "id", rejected->mark->process);
		json_bytes(&json, "mark", text_bytes(rejected->mark->name));
		json_bytes(&json, "value", text_bytes(rejected->mark->value));
		json_text(&json, "problem", rejected->problem);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_loss(&json, &history->tree->model->loss);
	return json_end_document(&json) < 0 ? -ENOMEM : result;
}

/* Writes the text out and empties the buffer. Returns 0 or -ENOMEM. */
static int flush_text(FILE *file, struct buffer *text)
{
	if (text->failed)
		return -ENOMEM;
	(void)fwrite(text->data, 1, text->length, file);
	text->length = 0;
	return 0;
}

static int csv_series(void *file, const struct series *series)
{
	CLEANUP(buffer_done) struct buffer row_prefix = { 0 };
	CLEANUP(buffer_done) struct buffer text = { 0 };
	int result = 0;

	escape_csv(&row_prefix, buffer_bytes(&series->name));
	buffer_printf(&row_prefix, ",%s,", series_type_name(series->type));
	escape_csv(&row_prefix, series->units);
	for (size_t at = 0; result == 0 && at < series_count(series); at++) {
		const struct series_entry *entry = series_entry(series, at);

		buffer_add_bytes(&text, buffer_bytes(&row_prefix));
		buffer_printf(&text, ",%" PRIu64 ",", entry->time_ns);
		if (series->type == SERIES_ENUM)
			escape_csv(&text, series_state_name(series, at));
		else
			buffer_add_string(&text, format_number(entry->number).text);
		buffer_add_char(&text, '\n');
		result = row_prefix.failed ? -ENOMEM : flush_text(file, &text);
	}
	return result;
}

int render_history_csv(const struct output *output, const struct history *history)
{
	(void)fputs("name,type,units,time_ns,value\n", output->file);
	return history_visit(history, (struct series_visitor){ csv_series, output->file });
}

/*
 * Appends escaped text between two constants. A leading space is escaped too, because it would be
 * read as indentation.
 */
static void add_inspect_text(struct buffer *out, const char *before, struct bytes text,
			     const char *after)
{
	buffer_add_string(out, before);
	if (bytes_start_with(text, bytes_of(" "))) {
		buffer_add_string(out, "\\x20");
		text = (struct bytes){ text.data + 1, text.length - 1 };
	}
	buffer_add_printable(out, text, false);
	buffer_add_string(out, after);
}

static void add_inspect_metadata(struct buffer *out, const struct series *series)
{
	add_inspect_text(out, "    ", buffer_bytes(&series->name), ":\n      metadata:\n");
	add_inspect_text(out, "        name = ", buffer_bytes(&series->name), "\n");
	buffer_printf(out, "        type = %s\n", series_type_name(series->type));
	if (series->type == SERIES_ENUM)
		buffer_add_string(out, "        states:\n");
	else
		add_inspect_text(out, "        units = ", series->units, "\n");
	VECTOR_FOR_EACH(state, &series->states) {
		add_inspect_text(out, "          ", state->name, " = ");
		buffer_printf(out, "%" PRId64 "\n", state->number);
	}
	if (series->range.is_set)
		buffer_printf(out,
			      "        range:\n          min_inc = %s\n          max_inc = %s\n",
			      format_number(series->range.min).text,
			      format_number(series->range.max).text);
}

static int inspect_series(void *file, const struct series *series)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	add_inspect_metadata(&text, series);
	buffer_add_string(&text, "      history:\n");
	int result = flush_text(file, &text);

	for (size_t at = 0; result == 0 && at < series_count(series); at++) {
		const struct series_entry *entry = series_entry(series, at);

		buffer_printf(&text, "        %zu:\n          @time = %" PRIu64 "\n", at,
			      entry->time_ns);
		if (series->type == SERIES_ENUM)
			add_inspect_text(&text, "          value = ", series_state_name(series, at),
					 "\n");
		else
			buffer_printf(&text, "          value = %s\n",
				      format_number(entry->number).text);
		result = flush_text(file, &text);
	}
	return result;
}

int render_history_inspect(const struct output *output, const struct history *history)
{
	(void)fputs("root:\n  power_observability_state_recorders:\n", output->file);
	return history_visit(history, (struct series_visitor){ inspect_series, output->file });
}
