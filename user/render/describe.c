#include "render/describe.h"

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

/* The kernel puts a script's interpreter, and perhaps an option, in front of its arguments. */
static struct bytes args_after_program(const struct image *image)
{
	enum {
		SCRIPT_ARGUMENTS = 3
	};
	struct bytes rest = text_bytes(image->args);
	struct bytes after_first = { 0 };
	struct bytes word;

	for (size_t at = 0; at < SCRIPT_ARGUMENTS && bytes_split(&rest, '\0', &word); at++) {
		if (bytes_equal(bytes_base_name(word), image_name(image)))
			return rest;
		after_first = at ? after_first : rest;
	}
	return after_first;
}

void describe_command(struct buffer *out, const struct image *image, bool is_brief)
{
	const bool has_args = image && image->args;
	struct bytes rest = !has_args ? bytes_of("") :
			    is_brief  ? args_after_program(image) :
					text_bytes(image->args);
	bool is_first = has_args && !is_brief;

	if (!is_first)
		buffer_add_bytes(out, image_name(image));
	for (struct bytes word; bytes_split(&rest, '\0', &word); is_first = false) {
		if (!is_first)
			buffer_add_char(out, ' ');
		add_word(out, word);
	}
	if (has_args && (image->flags & IMAGE_ARGS_CUT))
		buffer_add_string(out, " ...");
}

static bool is_continuation(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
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
		while (end && is_continuation(out->data[end]))
			end--;
		out->length = end;
		buffer_add_string(out, "...");
		return;
	}
	/* A path's end says most. */
	buffer_add_bytes(out, process_name(process));
	buffer_add_string(out, label.length > limit_bytes ? " ..." : " ");
	while (label.length > limit_bytes || (label.length && is_continuation(*label.data)))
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

static void describe_overload(struct buffer *out, const struct model *model)
{
	const struct loss *loss = &model->loss;

	if (!loss->faults[FAULT_RING_FULL] && !loss->spill.processes)
		return;
	buffer_printf(out, "%s events did not fit in the ring buffer",
		      format_count(loss->faults[FAULT_RING_FULL]).text);
	if (loss->spill.processes)
		buffer_printf(out, ": %s processes (%s of CPU) are in the totals but have no row",
			      format_count(loss->spill.processes).text,
			      format_duration(loss->spill.counters.value[COUNTER_CPU_NS]).text);
	else
		buffer_add_string(out,
				  ": costs are whole, but some names and arguments may not be");
	buffer_printf(out, "; raise --buffer-size from %s\n",
		      format_size(model->capture.ring_bytes).text);
}

void describe_loss(struct buffer *out, const struct model *model)
{
	static const char *const consequences[FAULT_COUNT] = {
		[FAULT_READ_FAILED] = "paths or argument lists could not be read whole",
		[FAULT_UNSETTLED] =
			"tasks were gone before their last reading, so totals are lower "
			"bounds; lower --interval",
		[FAULT_INVISIBLE] = "tasks were outside this pid namespace, so totals are lower "
				    "bounds; run ptally in the host's",
		[FAULT_TRANSITIONS] =
			"state transitions were dropped, so histories have gaps, though "
			"times per state are whole; raise --buffer-size",
		[FAULT_SKIPPED] =
			"hooks were skipped by the kernel under full preemption, so totals "
			"are lower bounds; lower --interval to repair sooner",
	};
	const uint64_t *faults = model->loss.faults;

	describe_overload(out, model);
	if (faults[FAULT_MAP_FULL])
		buffer_printf(out,
			      "%s tasks could not be tracked, so totals are lower bounds; raise "
			      "--max-tasks from %u\n",
			      format_count(faults[FAULT_MAP_FULL]).text, model->capture.max_tasks);
	for (size_t fault = 0; fault < FAULT_COUNT; fault++)
		if (faults[fault] && consequences[fault])
			buffer_printf(out, "%s %s\n", format_count(faults[fault]).text,
				      consequences[fault]);
	if (model->loss.gaps)
		buffer_printf(
			out,
			"skipped %s of damaged recording in %s place%s, so totals are lower bounds\n",
			format_size(model->loss.skipped_bytes).text,
			format_count(model->loss.gaps).text, model->loss.gaps == 1 ? "" : "s");
}
