/*
 * This file names the steps in a short list. Steps that would have the same name get a detail in
 * brackets that tells them apart.
 */
#include "analysis/build/args_summary.h"
#include "base/paths.h"
#include "view/describe.h"
#include "view/report/report.h"

enum {
	BRIEF_TARGET_BYTES = 40,
	BRIEF_COMMAND_BYTES = 24,
	FULL_BYTES = 120,
	SHORT_LIST_STEPS = 10
};

/* These details can tell two steps apart. They are tried in this order. */
enum detail_kind {
	DETAIL_TARGET,
	DETAIL_OUTPUT,
	DETAIL_PROGRAM,
	DETAIL_DIRECTORY,
	DETAIL_KIND_COUNT,
};

/* Appends the step's name without any detail. A brief name shows a target without its program. */
static void add_plain_name(struct buffer *out, const struct steps *steps,
			   const struct process *process, bool is_brief)
{
	const struct bytes label = step_label(steps, step_of(steps, process));

	if (is_brief && label.length)
		buffer_add_bytes(out, label.length > BRIEF_TARGET_BYTES ? bytes_base_name(label) :
									  label);
	else
		describe_step(out, steps, process, is_brief ? BRIEF_COMMAND_BYTES : FULL_BYTES);
}

/* Replaces the contents of `out` with that detail of the process, which can be empty. */
static void read_detail(struct buffer *out, const struct steps *steps,
			const struct process *process, enum detail_kind kind)
{
	const struct bytes cwd = text_bytes(process->image ? process->image->cwd : NULL);
	const struct target target = target_of_image(process->image);

	out->length = 0;
	if (kind == DETAIL_TARGET)
		buffer_add_bytes(out, target_of(steps, process));
	else if (kind == DETAIL_PROGRAM)
		buffer_add_bytes(out, program_label(process));
	else if (kind == DETAIL_DIRECTORY)
		buffer_add_bytes(out, cwd);
	else if (target.kind == TARGET_SOURCE && target.part == PART_NONE && target.detail.length)
		path_resolve(out, cwd, target.detail);
}

/*
 * Appends as many trailing path components of the detail as it takes to differ from all of
 * `same_named`. Returns false, and appends nothing, if this detail does not tell them apart.
 */
static bool add_distinguishing_detail(struct buffer *out, const struct steps *steps,
				      const struct process *process,
				      const struct process *const *same_named,
				      size_t same_named_count, enum detail_kind kind)
{
	CLEANUP(buffer_done) struct buffer own = { 0 };
	CLEANUP(buffer_done) struct buffer other = { 0 };
	size_t shared_bytes = 0;

	read_detail(&own, steps, process, kind);
	for (size_t at = 0; at < same_named_count; at++) {
		read_detail(&other, steps, same_named[at], kind);
		if (!own.length || bytes_equal(buffer_bytes(&own), buffer_bytes(&other)))
			return false;
		shared_bytes = MAX(shared_bytes,
				   common_suffix_bytes(buffer_bytes(&own), buffer_bytes(&other)));
	}
	const char *slash = memrchr(own.data, '/', saturating_sub(own.length, shared_bytes + 1));

	buffer_add_string(out, " [");
	buffer_add_bytes(
		out, bytes_after(buffer_bytes(&own), slash ? (size_t)(slash + 1 - own.data) : 0));
	buffer_add_char(out, ']');
	return true;
}

void describe_listed_step(struct buffer *out, const struct graph *graph, const uint32_t *listed,
			  size_t count, size_t at, bool is_brief)
{
	const struct steps *steps = graph->steps;
	CLEANUP(buffer_done) struct buffer own = { 0 };
	CLEANUP(buffer_done) struct buffer other = { 0 };
	const struct process *process = graph->nodes.items[listed[at]].main_process;
	const struct process *same_named[SHORT_LIST_STEPS];
	size_t same_named_count = 0;

	add_plain_name(&own, steps, process, is_brief);
	buffer_add_bytes(out, buffer_bytes(&own));
	for (size_t each = 0; count <= SHORT_LIST_STEPS && each < count; each++) {
		const struct process *another = graph->nodes.items[listed[each]].main_process;

		other.length = 0;
		add_plain_name(&other, steps, another, is_brief);
		if (another != process && bytes_equal(buffer_bytes(&own), buffer_bytes(&other)))
			same_named[same_named_count++] = another;
	}
	out->failed |= own.failed || other.failed;
	if (!same_named_count)
		return;
	for (enum detail_kind kind = 0; kind < DETAIL_KIND_COUNT; kind++)
		if (add_distinguishing_detail(out, steps, process, same_named, same_named_count,
					      kind))
			return;
	/* Only a brief name needs the pid, since a full one goes in a table with a PID column. */
	if (is_brief)
		buffer_printf(out, " [pid %u]", process->id.pid);
}
