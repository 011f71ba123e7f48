/*
 * Writes `export --format pprof`, which is a Profile message of google/pprof's profile.proto. Each
 * node of the ancestry trie becomes a function, a location and a sample.
 */
#include "analysis/build/report.h"
#include "analysis/trie.h"
#include "encode/protobuf.h"
#include "export/export.h"
#include "view/loss.h"

enum field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NS = 9,
	PROFILE_DURATION_NS = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	VALUE_TYPE = 1,
	VALUE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_TEXT = 2,
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

enum {
	ONLY_MAPPING = 1,
	METRIC_LIMIT = 5 /* the usual four, and the one that was asked for */
};

/* These are the indexes of the strings that add_header() puts first in the string table. */
enum first_string {
	STRING_EMPTY,
	STRING_BEGAN,
	STRING_EARLIER,
	FIRST_STRING_COUNT
};

struct profile {
	FILE *file;
	const struct model *model;
	const struct process *root; /* the wrapped command, or NULL */
	struct trie trie;
	enum metric metrics[METRIC_LIMIT];
	size_t metric_count;
	/*
	 * Each trie node has a value for each metric, and then its count of processes. The node's
	 * index is also the id of its location and of its function.
	 */
	uint64_t (*values)[METRIC_LIMIT + 1];
	uint64_t string_count;
	struct buffer out;
};

static void profile_done(struct profile *profile)
{
	trie_done(&profile->trie);
	free(profile->values);
	buffer_done(&profile->out);
}

static void flush(struct profile *profile)
{
	if (profile->out.length)
		(void)fwrite(profile->out.data, 1, profile->out.length, profile->file);
	profile->out.length = 0;
}

/*
 * Appends to the string table and returns the index. Protobuf allows fields in any order, so the
 * table is written as it grows. Do not call this inside a nested message.
 */
static uint64_t add_string(struct profile *profile, struct bytes text)
{
	protobuf_text(&profile->out, PROFILE_STRING, text);
	return profile->string_count++;
}

/* Limits a value to INT64_MAX, because every number in a profile is signed. */
static uint64_t clamped(uint64_t value)
{
	return MIN(value, (uint64_t)INT64_MAX);
}

/* Chooses the usual metrics that the recording has, and the one that was requested. */
static void choose_metrics(struct profile *profile, enum metric requested)
{
	static const enum metric usual[] = { METRIC_CPU, METRIC_RUNQUEUE, METRIC_READ,
					     METRIC_WRITE };
	bool has_requested = false;

	for (size_t at = 0; at < ARRAY_SIZE(usual); at++) {
		if (!measurement_has_value(metric_support(profile->model, usual[at])))
			continue;
		profile->metrics[profile->metric_count++] = usual[at];
		has_requested |= usual[at] == requested;
	}
	if (!has_requested)
		profile->metrics[profile->metric_count++] = requested;
}

static void add_cost(struct profile *profile, uint32_t node, const struct counters *cost,
		     uint64_t processes)
{
	uint64_t *values = profile->values[node];

	for (size_t at = 0; at < profile->metric_count; at++)
		values[at] = saturating_add(values[at], cost->value[profile->metrics[at]]);
	values[profile->metric_count] = saturating_add(values[profile->metric_count], processes);
}

static int sum_costs_by_node(struct profile *profile)
{
	const struct model *model = profile->model;
	CLEANUP_FREE uint32_t *nodes = calloc(model->processes.count + 1, sizeof(*nodes));

	if (!nodes || trie_add(&profile->trie, model, nodes) < 0 || trie_finish(&profile->trie) < 0)
		return -ENOMEM;
	profile->values = calloc(profile->trie.nodes.count, sizeof(*profile->values));
	if (!profile->values)
		return -ENOMEM;
	VECTOR_FOR_EACH(process, &model->processes) {
		const struct counters cost = process_counters(*process);

		add_cost(profile, nodes[(*process)->index], &cost, 1);
	}
	add_cost(profile, profile->trie.lost_node, &model->loss.lost.counters,
		 model->loss.lost.processes);
	return 0;
}

/* Declares one column of the samples' values, and returns the string index of its name. */
static uint64_t add_sample_type(struct profile *profile, const char *name, enum unit unit)
{
	static const char *const units[] = {
		[UNIT_COUNT] = "count", [UNIT_NS] = "nanoseconds", [UNIT_BYTES] = "bytes"
	};
	const uint64_t type = add_string(profile, bytes_of(name));
	const uint64_t unit_name = add_string(profile, bytes_of(units[unit]));
	const size_t message = protobuf_begin(&profile->out, PROFILE_SAMPLE_TYPE);

	protobuf_uint(&profile->out, VALUE_TYPE, type);
	protobuf_uint(&profile->out, VALUE_UNIT, unit_name);
	protobuf_end(&profile->out, message);
	return type;
}

static void add_header(struct profile *profile)
{
	static const char *const strings[FIRST_STRING_COUNT] = { "", "began", "earlier" };
	const struct model *model = profile->model;

	for (size_t at = 0; at < ARRAY_SIZE(strings); at++)
		(void)add_string(profile, bytes_of(strings[at]));
	for (size_t at = 0; at < profile->metric_count; at++) {
		const struct metric_info *metric = &metrics[profile->metrics[at]];
		const uint64_t type = add_sample_type(profile, metric->name, metric->unit);

		if (profile->metrics[at] == profile->trie.rules.metric)
			protobuf_uint(&profile->out, PROFILE_DEFAULT_TYPE, type);
	}
	(void)add_sample_type(profile, "processes", UNIT_COUNT);
	protobuf_uint(&profile->out, PROFILE_TIME_NS,
		      clamped(model_unix_ns(model, model_start_ns(model))));
	protobuf_uint(&profile->out, PROFILE_DURATION_NS,
		      clamped(elapsed_ns(model, profile->root)));
}

/*
 * Adds a mapping that claims to have its function names. Without one, pprof looks for a binary to
 * read them from.
 */
static void add_mapping(struct profile *profile)
{
	const struct process *root = profile->root;
	const uint64_t name = add_string(profile, root ? process_name(root) : bytes_of("ptally"));
	const size_t message = protobuf_begin(&profile->out, PROFILE_MAPPING);

	protobuf_uint(&profile->out, MAPPING_ID, ONLY_MAPPING);
	protobuf_uint(&profile->out, MAPPING_FILE, name);
	protobuf_uint(&profile->out, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(&profile->out, message);
}

/* Says in the profile's comments what was lost, and whether the totals are exact. */
static void add_comments(struct profile *profile)
{
	const struct measurement total = profile->trie.nodes.items[TRIE_ROOT].total;
	CLEANUP(buffer_done) struct buffer notes = { 0 };

	describe_loss(&notes, profile->model);
	if (total.is_lower_bound)
		buffer_add_string(&notes, "the totals are lower bounds\n");
	if (total.is_estimate)
		buffer_add_string(&notes, "costs at the edges of the window are estimates\n");
	if (!notes.length)
		buffer_add_string(&notes, "nothing was lost\n");
	struct bytes rest = buffer_bytes(&notes);

	for (struct bytes note; bytes_split(&rest, '\n', &note);)
		protobuf_uint(&profile->out, PROFILE_COMMENT, add_string(profile, note));
	profile->out.failed |= notes.failed;
}

/*
 * Adds the function and the location for a trie node. The function gets no system name, because
 * pprof would then treat the name as C++ and strip its brackets.
 */
static void add_frame(struct profile *profile, uint32_t at)
{
	const uint64_t name = add_string(profile, text_bytes(profile->trie.nodes.items[at].name));
	struct buffer *out = &profile->out;
	const size_t function = protobuf_begin(out, PROFILE_FUNCTION);

	protobuf_uint(out, FUNCTION_ID, at);
	protobuf_uint(out, FUNCTION_NAME, name);
	protobuf_end(out, function);
	const size_t location = protobuf_begin(out, PROFILE_LOCATION);

	protobuf_uint(out, LOCATION_ID, at);
	protobuf_uint(out, LOCATION_MAPPING, ONLY_MAPPING);
	const size_t line = protobuf_begin(out, LOCATION_LINE);

	protobuf_uint(out, LINE_FUNCTION, at);
	protobuf_end(out, line);
	protobuf_end(out, location);
}

/* Adds a trie node's own cost, with its stack from the node up to the root. */
static void add_sample(struct profile *profile, uint32_t at)
{
	const struct trie_node *nodes = profile->trie.nodes.items;
	struct buffer *out = &profile->out;
	const size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
	size_t part = protobuf_begin(out, SAMPLE_LOCATIONS);

	for (uint32_t frame = at; frame != TRIE_ROOT; frame = nodes[frame].parent)
		buffer_add_varint(out, frame);
	protobuf_end(out, part);
	part = protobuf_begin(out, SAMPLE_VALUES);
	for (size_t value = 0; value <= profile->metric_count; value++)
		buffer_add_varint(out, clamped(profile->values[at][value]));
	protobuf_end(out, part);
	if (nodes[at].terminal.early || nodes[at].intermediate.early) {
		part = protobuf_begin(out, SAMPLE_LABEL);
		protobuf_uint(out, LABEL_KEY, STRING_BEGAN);
		protobuf_uint(out, LABEL_TEXT, STRING_EARLIER);
		protobuf_end(out, part);
	}
	protobuf_end(out, sample);
}

static int write_pprof(FILE *file, const struct export_request *request)
{
	const struct model *model = request->model;
	CLEANUP(profile_done)
	struct profile profile = {
		.file = file,
		.model = model,
		.root = model->root.pid ? model_find(model, model->root) : NULL,
		.trie.rules.metric = request->metric,
	};

	choose_metrics(&profile, request->metric);
	if (sum_costs_by_node(&profile) < 0)
		return -ENOMEM;
	add_header(&profile);
	add_mapping(&profile);
	add_comments(&profile);
	flush(&profile);
	for (uint32_t at = 1; at < profile.trie.nodes.count && !ferror(file); at++) {
		add_frame(&profile, at);
		if (trie_own(&profile.trie.nodes.items[at]).members)
			add_sample(&profile, at);
		flush(&profile);
	}
	return profile.out.failed ? -ENOMEM : 0;
}

const struct exporter pprof_exporter = { .is_binary = true,
					 .is_gzipped = true,
					 .write = write_pprof };
