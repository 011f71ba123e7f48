/* Finds out how many jobs each runner may run at once. */
#include <ctype.h>

#include "analysis/build/target_tools.h"
#include "analysis/graph/internal.h"

static const struct {
	const char *name;
	enum runner_kind kind;
	char letter; /* of the option that sets the number of jobs */
	const char *long_option;
	const char *flags_before; /* the letters that can precede that one in a word, as in -kj4 */
} tools[] = {
	{ "make", RUNNER_MAKE, 'j', "--jobs", "bBdeikLmnpqrRsStvw" },
	{ "gmake", RUNNER_MAKE, 'j', "--jobs", "bBdeikLmnpqrRsStvw" },
	{ "ninja", RUNNER_NINJA, 'j', "-j", "nv" },
	{ "samu", RUNNER_NINJA, 'j', "-j", "nv" },
	{ "cargo", RUNNER_CARGO, 'j', "--jobs", "qrv" },
	{ "go", RUNNER_GO, 'p', "--p", "" },
	{ "scons", RUNNER_OTHER, 'j', "--jobs", "ikQs" },
	{ "parallel", RUNNER_OTHER, 'j', "--jobs", "0k" },
	{ "xargs", RUNNER_OTHER, 'P', "--max-procs", "0rtx" },
};

static size_t find_tool(const struct process *process)
{
	size_t at = 0;

	while (at < ARRAY_SIZE(tools) && !bytes_is(process_name(process), tools[at].name))
		at++;
	return at;
}

/* Returns the number, or UNLIMITED_SLOTS for 0, or 0 if the word is not a number. */
static uint32_t parse_slots(struct bytes word)
{
	uint32_t slots = 0;

	if (!word.length || word.length > 6)
		return 0;
	for (size_t at = 0; at < word.length; at++) {
		if (!isdigit((uint8_t)word.data[at]))
			return 0;
		slots = slots * 10 + (uint32_t)(word.data[at] - '0');
	}
	return slots ?: UNLIMITED_SLOTS;
}

/* Removes the tool's option for jobs from the start of the word. Returns false if it is not there.
 */
static bool strip_jobs_option(struct bytes *word, size_t tool)
{
	if (strip_prefix(word, tools[tool].long_option))
		return true;
	if (!strip_prefix(word, "-"))
		return false;
	while (word->length && word->data[0] && strchr(tools[tool].flags_before, word->data[0]))
		*word = bytes_after(*word, 1);
	return strip_prefix(word, (const char[]){ tools[tool].letter, '\0' });
}

/* Returns the number of job slots that the runner's command asks for, or 0 if it names none. */
static uint32_t requested_slots(const struct runner *runner)
{
	const size_t tool = find_tool(runner->process);
	uint32_t slots = 0;

	if (tool == ARRAY_SIZE(tools))
		return 0;
	struct bytes rest = image_args(runner->process->image);

	for (struct bytes word; next_word(&rest, &word) && !bytes_is(word, "--");) {
		if (!strip_jobs_option(&word, tool))
			continue;
		struct bytes after = rest;
		const bool is_bare = !word.length;

		if (is_bare)
			(void)next_word(&after, &word);
		else
			(void)strip_prefix(&word, "=");
		if (parse_slots(word))
			slots = parse_slots(word);
		else if (is_bare && runner->kind == RUNNER_MAKE)
			slots = UNLIMITED_SLOTS;
	}
	return slots;
}

uint32_t default_slots(const struct graph *graph, enum runner_kind kind)
{
	const uint32_t cpus = model_whole_cpus(graph->model);

	if (kind == RUNNER_NINJA)
		return cpus <= 2 ? cpus + 1 : cpus + 2;
	return kind == RUNNER_CARGO || kind == RUNNER_GO ? cpus : 1;
}

/* Counts each runner's jobs, and notes whether any two of them ran at once. */
static void count_jobs(struct graph *graph, uint64_t *last_end_ns)
{
	VECTOR_FOR_EACH(node, &graph->nodes) {
		if (node->runner == NO_INDEX || node->kind == NODE_RUNNER_END)
			continue;
		struct runner *runner = &graph->runners.items[node->runner];

		runner->jobs++;
		if (node->process == runner->process)
			continue;
		runner->runs_in_parallel |= node->start_ns < last_end_ns[node->runner];
		last_end_ns[node->runner] = MAX(last_end_ns[node->runner],
						node[node->kind == NODE_RUNNER_START].end_ns);
	}
}

static enum runner_kind kind_of(const struct runner *runner)
{
	const size_t tool = find_tool(runner->process);

	if (tool < ARRAY_SIZE(tools))
		return tools[tool].kind;
	const struct image *image = runner->process->image;
	const bool is_shell =
		tool_role(process_name(runner->process)) == ROLE_SHELL ||
		(image && tool_role(bytes_base_name(text_bytes(image->exe))) == ROLE_SHELL);

	return runner->runs_in_parallel && !is_shell ? RUNNER_OTHER : RUNNER_SCRIPT;
}

int graph_classify_runners(struct graph *graph)
{
	CLEANUP_FREE uint64_t *last_end_ns = calloc(graph->runners.count + 1, sizeof(*last_end_ns));

	if (!last_end_ns)
		return -ENOMEM;
	count_jobs(graph, last_end_ns);
	for (uint32_t at = 0; at < graph->runners.count; at++) {
		struct runner *runner = &graph->runners.items[at];
		const uint32_t outer = runner->parent == NO_INDEX ?
					       NO_INDEX :
					       graph->runners.items[runner->parent].pool;

		runner->kind = kind_of(runner);
		runner->slots = requested_slots(runner);
		/* A make without -j gets its slots from the jobserver of the make above it. */
		const bool shares_slots = runner->kind == RUNNER_MAKE && !runner->slots &&
					  outer != NO_INDEX &&
					  graph->runners.items[outer].kind == RUNNER_MAKE;

		runner->pool = runner->kind == RUNNER_SCRIPT || shares_slots ? outer : at;
	}
	return 0;
}
