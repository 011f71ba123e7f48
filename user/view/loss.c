#include "view/loss.h"

#include "base/units.h"

static void add_count_and_noun(struct buffer *out, uint64_t count, const char *singular,
			       const char *plural)
{
	buffer_printf(out, "%s %s", format_count(count).text, count == 1 ? singular : plural);
}

static void describe_full_ring(struct buffer *out, const struct model *model)
{
	const struct loss *loss = &model->loss;

	if (!loss->drops[DROP_RING_FULL] && !loss->lost.processes)
		return;
	add_count_and_noun(out, loss->drops[DROP_RING_FULL], "event", "events");
	buffer_add_string(out, " did not fit in the ring buffer: ");
	if (loss->lost.processes) {
		add_count_and_noun(out, loss->lost.processes, "process", "processes");
		buffer_printf(out, " (%s of CPU) %s no row",
			      format_duration(loss->lost.counters.value[COUNTER_CPU_NS]).text,
			      loss->lost.processes == 1 ? "is in the totals but has" :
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
	if (loss->skipped_bytes) {
		buffer_printf(out, "skipped %s of damaged recording in ",
			      format_size(loss->skipped_bytes).text);
		add_count_and_noun(out, loss->gaps, "place", "places");
	} else {
		buffer_add_string(out, "the store has ");
		add_count_and_noun(out, loss->gaps, "gap", "gaps");
	}
	buffer_add_string(out, ", so totals are lower bounds\n");
}

/* A damaged recording loses the reads of every file that its missing part described. */
static void describe_lost_files(struct buffer *out, const struct model *model)
{
	if (!model->loss.drops[DROP_FILES])
		return;
	add_count_and_noun(out, model->loss.drops[DROP_FILES], "file record was",
			   "file records were");
	buffer_add_string(out, " lost, so some reads, writes and renames are missing");
	if (!model->loss.skipped_bytes)
		buffer_printf(out, "; raise --buffer-size from %s",
			      format_size(model->capture.ring_bytes).text);
	buffer_add_char(out, '\n');
}

void describe_loss(struct buffer *out, const struct model *model)
{
	static const struct {
		const char *singular;
		const char *plural;
		const char *consequence;
	} wordings[DROP_REASON_COUNT] = {
		[DROP_READ_FAILED] = { "path or argument list", "paths or argument lists",
				       "could not be read whole" },
		[DROP_NOT_FINALIZED] = { "task was gone before its", "tasks were gone before their",
					 "last reading, so totals are lower bounds; lower --interval" },
		[DROP_INVISIBLE] = { "task was", "tasks were",
				     "outside this pid namespace, so totals are lower "
				     "bounds; run ptally in the host's" },
		[DROP_TRANSITIONS] = { "state transition was", "state transitions were",
				       "dropped, so histories have gaps, though times per state are whole; "
				       "raise --buffer-size" },
		[DROP_SKIPPED] = { "hook was", "hooks were",
				   "skipped by the kernel, so names may be wrong and totals "
				   "are lower bounds; lower --interval to repair sooner" },
		[DROP_SLOW_NAME] = { "look-up of a user's name was",
				     "look-ups of users' names were",
				     "slow, so a uid may stand for a name; check this host's name service" },
		[DROP_MARKS] = { "mark was", "marks were",
				 "dropped, though all costs are whole; a cgroup may send 2,000 at once and then 100 a second" },
		[DROP_NETWORK] = { "network call was", "network calls were",
				   "skipped by the kernel, in scope or not, so network bytes are lower bounds" },
		[DROP_BUSY] = { "task was", "tasks were",
				"not tracked from birth because the kernel's table was locked, so "
				"totals are lower bounds; lower --interval to repair sooner" },
	};
	const uint64_t *drops = model->loss.drops;

	if (model->capture.flags & CAPTURE_WAIT4_ONLY)
		buffer_add_string(out,
				  "this was not captured, and holds only what wait4 reported: one "
				  "row for the command and all that was waited for\n");
	describe_full_ring(out, model);
	if (drops[DROP_MAP_FULL]) {
		add_count_and_noun(out, drops[DROP_MAP_FULL], "task", "tasks");
		buffer_printf(out,
			      " could not be tracked, so totals are lower bounds; raise "
			      "--max-tasks from %u\n",
			      model->capture.max_tasks);
	}
	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++) {
		if (!drops[reason] || !wordings[reason].singular)
			continue;
		add_count_and_noun(out, drops[reason], wordings[reason].singular,
				   wordings[reason].plural);
		buffer_printf(out, " %s\n", wordings[reason].consequence);
	}
	describe_gaps(out, &model->loss);
	describe_lost_files(out, model);
	if (model->loss.argument_lists) {
		add_count_and_noun(out, model->loss.argument_lists, "argument list was",
				   "argument lists were");
		buffer_add_string(
			out,
			" lost with an earlier part of the recording, so targets may be missing\n");
	}
}
