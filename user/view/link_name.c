/* Names for the steps of a short list, which differ even where their targets are the same. */
#include "analysis/build/args_summary.h"
#include "base/paths.h"
#include "view/describe.h"
#include "view/report/report.h"

enum {
	BRIEF_TARGET_BYTES = 40,
	BRIEF_COMMAND_BYTES = 24,
	FULL_BYTES = 120
};

/* What can tell two steps apart, in the order in which it is tried. */
enum trait {
	TRAIT_TARGET,
	TRAIT_OUTPUT,
	TRAIT_PROGRAM,
	TRAIT_DIRECTORY,
	TRAIT_COUNT,
};

/* In a brief name, a target says enough without its program. */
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

static void read_trait(struct buffer *out, const struct steps *steps, const struct process *process,
		       enum trait trait)
{
	const struct bytes cwd = text_bytes(process->image ? process->image->cwd : NULL);
	const struct target target = target_of_image(process->image);

	out->length = 0;
	if (trait == TRAIT_TARGET)
		buffer_add_bytes(out, target_of(steps, process));
	else if (trait == TRAIT_PROGRAM)
		buffer_add_bytes(out, program_label(process));
	else if (trait == TRAIT_DIRECTORY)
		buffer_add_bytes(out, cwd);
	else if (target.kind == TARGET_SOURCE && target.part == PART_NONE && target.detail.length)
		path_resolve(out, cwd, target.detail);
}

/* Appends the end of the trait that none of the twins shares. Returns false if there is none. */
static bool add_trait(struct buffer *out, const struct steps *steps, const struct process *process,
		      const struct process *const *twins, size_t twin_count, enum trait trait)
{
	CLEANUP(buffer_done) struct buffer own = { 0 };
	CLEANUP(buffer_done) struct buffer other = { 0 };
	size_t shared_bytes = 0;

	read_trait(&own, steps, process, trait);
	for (size_t at = 0; at < twin_count; at++) {
		read_trait(&other, steps, twins[at], trait);
		if (!own.length || bytes_equal(buffer_bytes(&own), buffer_bytes(&other)))
			return false;
		shared_bytes = MAX(shared_bytes,
				   shared_end_bytes(buffer_bytes(&own), buffer_bytes(&other)));
	}
	const char *slash = memrchr(own.data, '/', saturating_sub(own.length, shared_bytes + 1));

	buffer_add_string(out, " [");
	buffer_add_bytes(
		out, bytes_after(buffer_bytes(&own), slash ? (size_t)(slash + 1 - own.data) : 0));
	buffer_add_char(out, ']');
	return true;
}

void describe_link(struct buffer *out, const struct steps *steps, const struct path_link *links,
		   size_t count, size_t at, bool is_brief)
{
	CLEANUP(buffer_done) struct buffer own = { 0 };
	CLEANUP(buffer_done) struct buffer other = { 0 };
	const struct process *process = links[at].process;
	const struct process *twins[LONGEST_LIMIT];
	size_t twin_count = 0;

	add_plain_name(&own, steps, process, is_brief);
	buffer_add_bytes(out, buffer_bytes(&own));
	for (size_t link = 0; count <= LONGEST_LIMIT && link < count; link++) {
		other.length = 0;
		add_plain_name(&other, steps, links[link].process, is_brief);
		if (links[link].process != process &&
		    bytes_equal(buffer_bytes(&own), buffer_bytes(&other)))
			twins[twin_count++] = links[link].process;
	}
	out->failed |= own.failed || other.failed;
	if (!twin_count)
		return;
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		if (add_trait(out, steps, process, twins, twin_count, trait))
			return;
	/* The full form goes into a table that has a column of pids. */
	if (is_brief)
		buffer_printf(out, " [pid %u]", process->id.pid);
}
