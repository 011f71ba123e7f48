#include "render/describe.h"

#include "base/utf8.h"

static bool is_plain_word(struct bytes word)
{
	for (size_t at = 0; at < word.length; at++)
		if ((uint8_t)word.data[at] <= ' ' ||
		    strchr("\"'\\$`|&;<>()*?[]{}#~!", word.data[at]))
			return false;
	return word.length;
}

static void add_word(struct buffer *out, struct bytes word)
{
	if (is_plain_word(word)) {
		buffer_add_bytes(out, word);
		return;
	}
	buffer_add_char(out, '\'');
	for (size_t at = 0; at < word.length; at++)
		buffer_add(out, word.data[at] == '\'' ? "'\\''" : &word.data[at],
			   word.data[at] == '\'' ? 4 : 1);
	buffer_add_char(out, '\'');
}

void describe_command(struct buffer *out, const struct image *image, bool is_brief)
{
	const bool has_args = image && image->args;
	struct bytes rest = !has_args ? bytes_of("") :
			    is_brief  ? args_after_program(image_name(image), image_args(image)) :
					image_args(image);
	bool is_first = has_args && !is_brief;

	if (!is_first)
		buffer_add_bytes(out, image_name(image));
	for (struct bytes word; bytes_split(&rest, '\0', &word); is_first = false) {
		if (!is_first)
			buffer_add_char(out, ' ');
		add_word(out, word);
	}
	if (image && (image->flags & (IMAGE_ARGS_CUT | IMAGE_ABRIDGED)))
		buffer_add_string(out, " ...");
}

void describe_step(struct buffer *out, const struct steps *steps, const struct process *process,
		   size_t limit_bytes)
{
	struct bytes label = step_label(steps, step_of(steps, process));
	size_t end = saturating_add(out->length, limit_bytes);

	if (!label.length) {
		describe_command(out, process->image, true);
		if (out->length <= end)
			return;
		while (end && utf8_is_continuation(out->data[end]))
			end--;
		out->length = end;
		buffer_add_string(out, "...");
		return;
	}
	/* A path's end says most. */
	buffer_add_bytes(out, process_name(process));
	buffer_add_string(out, label.length > limit_bytes ? " ..." : " ");
	while (label.length > limit_bytes || (label.length && utf8_is_continuation(*label.data)))
		label = (struct bytes){ label.data + 1, label.length - 1 };
	buffer_add_bytes(out, label);
}

void describe_command_and_target(struct buffer *out, const struct steps *steps,
				 const struct process *process)
{
	const struct bytes label = step_label(steps, step_of(steps, process));
	const size_t name_end = out->length + process_name(process).length;

	describe_command(out, process->image, true);
	if (!label.length || !buffer_reserve(out, label.length + 3) || out->failed)
		return;
	char *gap = out->data + name_end;

	memmove(gap + label.length + 3, gap, out->length - name_end);
	gap[0] = ' ';
	gap[1] = '[';
	memcpy(gap + 2, label.data, label.length);
	gap[label.length + 2] = ']';
	out->length += label.length + 3;
}

struct label describe_status(const struct process *process)
{
	const int32_t signal_number = process_signal(process);
	const char *signal_name = signal_number > 0 ? sigabbrev_np(signal_number) : NULL;
	struct label label;

	if (!(process->flags & PROCESS_EXITED))
		return process->flags & PROCESS_LEFT ? (struct label){ "left scope" } :
						       (struct label){ "running" };
	if (process->outcome.flags & OUTCOME_NO_STATUS)
		return (struct label){ "ended" };
	if (process->outcome.flags & OUTCOME_OOM)
		return (struct label){ "OOM-killed" };
	if (signal_name)
		(void)snprintf(label.text, sizeof(label.text), "SIG%s", signal_name);
	else if (signal_number >= 0)
		(void)snprintf(label.text, sizeof(label.text), "signal %d", signal_number);
	else
		(void)snprintf(label.text, sizeof(label.text), "exit %d",
			       process_exit_code(process));
	return label;
}

struct label describe_user(const struct model *model, uint32_t uid)
{
	const struct bytes name = model_user_name(model, uid);
	struct label label;

	if (name.length)
		(void)snprintf(label.text, sizeof(label.text), "%s", name.data);
	else
		(void)snprintf(label.text, sizeof(label.text), "%u", uid);
	return label;
}

static void add_counted(struct buffer *out, uint64_t count, const char *one, const char *more)
{
	buffer_printf(out, "%s %s", format_count(count).text, count == 1 ? one : more);
}

static void describe_overload(struct buffer *out, const struct model *model)
{
	const struct loss *loss = &model->loss;

	if (!loss->faults[FAULT_RING_FULL] && !loss->spill.processes)
		return;
	add_counted(out, loss->faults[FAULT_RING_FULL], "event", "events");
	buffer_add_string(out, " did not fit in the ring buffer: ");
	if (loss->spill.processes) {
		add_counted(out, loss->spill.processes, "process", "processes");
		buffer_printf(out, " (%s of CPU) %s no row",
			      format_duration(loss->spill.counters.value[COUNTER_CPU_NS]).text,
			      loss->spill.processes == 1 ? "is in the totals but has" :
							   "are in the totals but have");
	} else {
		buffer_add_string(out, "costs are whole, but some names and arguments may not be");
	}
	buffer_printf(out, "; raise --buffer-size from %s\n",
		      format_size(model->capture.ring_bytes).text);
}

static void describe_gaps(struct buffer *out, const struct loss *loss)
{
	if (!loss->gaps)
		return;
	if (loss->skipped_bytes)
		buffer_printf(out, "skipped %s of damaged recording in ",
			      format_size(loss->skipped_bytes).text);
	else
		buffer_add_string(out, "the store was not recording in ");
	add_counted(out, loss->gaps, "place", "places");
	buffer_add_string(out, ", so totals are lower bounds\n");
}

void describe_loss(struct buffer *out, const struct model *model)
{
	static const struct {
		const char *one;
		const char *more;
		const char *consequence;
	} wordings[FAULT_COUNT] = {
		[FAULT_READ_FAILED] = { "path or argument list", "paths or argument lists",
					"could not be read whole" },
		[FAULT_UNSETTLED] = { "task was gone before its", "tasks were gone before their",
				      "last reading, so totals are lower bounds; lower --interval" },
		[FAULT_INVISIBLE] = { "task was", "tasks were",
				      "outside this pid namespace, so totals are lower "
				      "bounds; run ptally in the host's" },
		[FAULT_TRANSITIONS] = { "state transition was", "state transitions were",
					"dropped, so histories have gaps, though times per state are whole; "
					"raise --buffer-size" },
		[FAULT_SKIPPED] = { "hook was", "hooks were",
				    "skipped by the kernel under full preemption, so totals "
				    "are lower bounds; lower --interval to repair sooner" },
	};
	const uint64_t *faults = model->loss.faults;

	describe_overload(out, model);
	if (faults[FAULT_MAP_FULL]) {
		add_counted(out, faults[FAULT_MAP_FULL], "task", "tasks");
		buffer_printf(out,
			      " could not be tracked, so totals are lower bounds; raise "
			      "--max-tasks from %u\n",
			      model->capture.max_tasks);
	}
	for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
		if (!faults[fault] || !wordings[fault].one)
			continue;
		add_counted(out, faults[fault], wordings[fault].one, wordings[fault].more);
		buffer_printf(out, " %s\n", wordings[fault].consequence);
	}
	describe_gaps(out, &model->loss);
	if (model->loss.argument_lists) {
		add_counted(out, model->loss.argument_lists, "argument list was",
			    "argument lists were");
		buffer_add_string(
			out,
			" lost with an earlier part of the recording, so targets may be missing\n");
	}
}
