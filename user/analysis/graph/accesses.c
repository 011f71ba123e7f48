/* Links the steps that read a file to those that wrote it, and finds the races between them. */
#include <ctype.h>

#include "analysis/graph/internal.h"
#include "base/paths.h"

/* Many steps can add to one file. A reader is linked to at most this many, the latest ones. */
enum {
	WRITERS_PER_VERSION = 32,
	FLOCK_DEPTH = 8 /* how far above a writer to look for flock */
};

/* One write whose result is still in the file. */
struct writer {
	const struct file_write *write;
	const struct process *process;
	uint32_t node;
	uint32_t previous; /* the write before this one that also left something, or NO_INDEX */
	uint32_t opening;  /* for an inherited file, the runner's write that opened it */
	uint32_t heirs;	   /* for a runner's write, how many steps inherited the file */
};

struct version_writers {
	uint32_t latest; /* the last write before the version was read, or NO_INDEX */
	uint32_t next;	 /* the first write after that, or NO_INDEX */
};

struct file_state {
	uint32_t latest_writer;
	uint32_t latest_opening; /* by a runner */
	uint32_t latest_version; /* if nothing has written the file since it was read */
};

struct linker {
	struct graph *graph;
	const struct file_log *log;
	VECTOR(struct writer) writers;	  /* in order of time */
	struct version_writers *versions; /* by version */
	struct file_state *files;	  /* by file */
	VECTOR(struct node_item) pairs;
	struct hash_set latest_by_name; /* the latest version that was read under each path */
};

static void linker_done(struct linker *linker)
{
	vector_done(&linker->writers);
	free(linker->versions);
	free(linker->files);
	vector_done(&linker->pairs);
	hash_set_done(&linker->latest_by_name);
}

static bool is_step(const struct graph *graph, uint32_t node)
{
	return node != NO_INDEX && graph->nodes.items[node].kind == NODE_STEP;
}

bool is_cache_file(struct bytes path)
{
	return bytes_contain(path, "/__pycache__/") || bytes_contain(path, "/hsperfdata_") ||
	       bytes_contain(path, "/CMakeFiles/Progress/") ||
	       bytes_end_with(path, bytes_of("/.git/index")) ||
	       bytes_end_with(path, bytes_of(".gcda"));
}

static bool is_lock_file(struct bytes path)
{
	return bytes_end_with(path, bytes_of("lock")) &&
	       !isalpha((uint8_t)path.data[saturating_sub(path.length, strlen("/lock"))]);
}

/* Returns whether the writer ran under flock(1), which lets steps take turns at a file. */
static bool is_under_flock(const struct linker *linker, const struct writer *writer)
{
	const struct process *first = linker->graph->nodes.items[writer->node].process;
	const struct process *process = writer->process;

	for (uint32_t depth = 0; process && depth < FLOCK_DEPTH; depth++) {
		if (bytes_is(process_name(process), "flock"))
			return true;
		process = process == first ? NULL : older_parent(process);
	}
	return false;
}

static bool has_run_ccache(const struct process *process)
{
	const struct image *image = process->image;

	return is_ccache(image) || (image && is_ccache(image->previous));
}

/*
 * Returns whether the step was given the file as its output. A script opens that just before it
 * starts the step. Any other file that a step inherits is a log of the whole build.
 */
static bool inherits_output(const struct linker *linker, const struct writer *writer)
{
	const struct graph *graph = linker->graph;
	const uint32_t runner = graph->nodes.items[writer->node].runner;

	return writer->opening != NO_INDEX && runner != NO_INDEX &&
	       graph->runners.items[runner].kind == RUNNER_SCRIPT &&
	       graph->runners.items[runner].start_node ==
		       linker->writers.items[writer->opening].node;
}

static bool is_version_named(const void *version, const void *path)
{
	return ((const struct file_version *)version)->path == path;
}

/* Returns the latest version that was read under that path, and forgets it. It may be NULL. */
static const struct file_version *take_version_named(struct linker *linker, const struct text *path)
{
	const uint64_t hash = hash_pair((uintptr_t)path, 0);
	const struct file_version *version =
		hash_set_find(&linker->latest_by_name, hash, is_version_named, path);

	if (version)
		hash_set_remove(&linker->latest_by_name, hash, version);
	return version;
}

static int add_write(struct linker *linker, const struct file_write *write)
{
	struct file_state *file = &linker->files[write->file];
	const struct process *process = model_find(linker->graph->model, write->process);
	const uint32_t index = (uint32_t)linker->writers.count;
	struct writer writer = {
		.write = write,
		.process = process,
		.node = process ? graph_node_at(linker->graph, process, write->time_ns) : NO_INDEX,
		.previous = write->kind == WRITE_REPLACES ? NO_INDEX : file->latest_writer,
		.opening = write->kind == WRITE_INHERITED ? file->latest_opening : NO_INDEX,
	};
	const bool is_by_step = is_step(linker->graph, writer.node);

	if (write->kind == WRITE_INHERITED) {
		if (!is_by_step || !inherits_output(linker, &writer) ||
		    (writer.previous != NO_INDEX &&
		     linker->writers.items[writer.previous].node == writer.node))
			return 0;
		linker->writers.items[writer.opening].heirs++;
	} else if (write->kind != WRITE_NAMES) {
		file->latest_opening = is_by_step ? NO_INDEX : index;
	}
	/* A runner that touches a step's output, as go does, leaves that step its writer. */
	file->latest_writer = is_by_step ? index : writer.previous;
	if (is_by_step && file->latest_version != NO_INDEX && write->kind != WRITE_NAMES)
		linker->versions[file->latest_version].next = index;
	const struct file_version *replaced = take_version_named(linker, write->path);

	/* A new file under an old name makes what was read from the old one stale too. */
	if (is_by_step && replaced && replaced->file != write->file)
		linker->versions[replaced - linker->log->versions.items].next = index;
	file->latest_version = NO_INDEX;
	return vector_push(&linker->writers, writer);
}

static int by_time_seen(const void *left, const void *right, void *context)
{
	const struct file_version *versions = context;

	return COMPARE(versions[*(const uint32_t *)left].seen_ns,
		       versions[*(const uint32_t *)right].seen_ns);
}

/* Goes through the writes and the versions in order of time, to find each version's writers. */
static int find_writers(struct linker *linker)
{
	const struct file_log *log = linker->log;
	CLEANUP_FREE uint32_t *order = calloc(log->versions.count + 1, sizeof(*order));
	size_t written = 0;

	if (!order)
		return -ENOMEM;
	for (uint32_t at = 0; at < log->versions.count; at++)
		order[at] = at;
	qsort_r(order, log->versions.count, sizeof(*order), by_time_seen, log->versions.items);
	for (size_t at = 0; at < log->files.count; at++)
		linker->files[at] = (struct file_state){ NO_INDEX, NO_INDEX, NO_INDEX };
	for (size_t at = 0; at <= log->versions.count; at++) {
		const struct file_version *version =
			at < log->versions.count ? &log->versions.items[order[at]] : NULL;

		for (; written < log->writes.count &&
		       (!version || log->writes.items[written].time_ns < version->seen_ns);
		     written++)
			if (add_write(linker, &log->writes.items[written]) < 0)
				return -ENOMEM;
		if (!version)
			break;
		linker->versions[order[at]] =
			(struct version_writers){ linker->files[version->file].latest_writer,
						  NO_INDEX };
		linker->files[version->file].latest_version = order[at];
		take_version_named(linker, version->path);
		if (hash_set_add(&linker->latest_by_name, hash_pair((uintptr_t)version->path, 0),
				 &log->versions.items[order[at]]) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Returns whether several steps inherited the file at once, so that it is none's own output. */
static bool is_shared(const struct linker *linker, const struct writer *writer)
{
	return writer->opening != NO_INDEX && linker->writers.items[writer->opening].heirs > 1;
}

/* ccache shares its own files among its processes. The graph leaves those out. */
static bool is_private_to_ccache(const struct linker *linker, const struct process *reader,
				 uint32_t version)
{
	const uint32_t writer = linker->versions[version].latest;

	return writer != NO_INDEX && has_run_ccache(reader) &&
	       has_run_ccache(linker->writers.items[writer].process);
}

static int list_reads(struct linker *linker)
{
	struct graph *graph = linker->graph;
	const struct file_log *log = linker->log;

	linker->pairs.count = 0;
	VECTOR_FOR_EACH(batch, &log->reads) {
		const struct process *process = model_find(graph->model, batch->process);
		const uint32_t node = process ? graph->of_process[process->index] : NO_INDEX;

		for (uint32_t at = 0; node != NO_INDEX && at < batch->count; at++) {
			const struct node_item pair = {
				node, log->read_versions.items[batch->first + at]
			};

			if (!is_private_to_ccache(linker, process, pair.item) &&
			    vector_push(&linker->pairs, pair) < 0)
				return -ENOMEM;
		}
	}
	return node_lists_build(&graph->reads, graph->nodes.count, linker->pairs.items,
				linker->pairs.count, log->versions.count);
}

static int list_writes(struct linker *linker)
{
	struct graph *graph = linker->graph;

	linker->pairs.count = 0;
	VECTOR_FOR_EACH(writer, &linker->writers) {
		const struct node_item pair = { writer->node, writer->write->file };

		if (is_step(graph, writer->node) && !is_shared(linker, writer) &&
		    !is_cache_file(text_bytes(linker->log->files.items[pair.item].path)) &&
		    vector_push(&linker->pairs, pair) < 0)
			return -ENOMEM;
	}
	return node_lists_build(&graph->writes, graph->nodes.count, linker->pairs.items,
				linker->pairs.count, linker->log->files.count);
}

static enum runner_kind runner_kind_of(const struct graph *graph, uint32_t node)
{
	const uint32_t runner = graph->nodes.items[node].runner;

	return runner == NO_INDEX ? RUNNER_OTHER : graph->runners.items[runner].kind;
}

/* Notes a race if the two steps ran at once, and the file can carry data from one to the other. */
static int add_race(struct linker *linker, enum race_kind kind, const struct writer *writer,
		    uint32_t second)
{
	struct graph *graph = linker->graph;
	const struct race race = { kind, writer->node, second, writer->write->path };
	const struct bytes path = text_bytes(race.path);

	if (race.first == second || !is_step(graph, second) ||
	    !nodes_overlap(&graph->nodes.items[race.first], &graph->nodes.items[second]))
		return 0;
	/* Cargo and go find their own dependencies, so their users have no prerequisite to add. */
	const enum runner_kind runner = runner_kind_of(graph, second);

	if (runner == RUNNER_CARGO || runner == RUNNER_GO || is_shared(linker, writer) ||
	    is_cache_file(path) || is_lock_file(path) || is_under_flock(linker, writer) ||
	    (kind != RACE_EARLY_START && has_run_ccache(writer->process)))
		return 0;
	return vector_push(&graph->races, race);
}

/* Returns when the version was complete. A file's own time counts if it is plausible. */
static uint64_t written_ns(const struct linker *linker, const struct writer *writer,
			   const struct file_version *version)
{
	const uint64_t opened_ns = writer->write->time_ns;
	const uint64_t after_ns = saturating_sub(version->modified_unix_ns,
						 model_unix_ns(linker->graph->model, opened_ns));

	return after_ns <= version->seen_ns - opened_ns ? opened_ns + after_ns : opened_ns;
}

static int link_to_writer(struct linker *linker, uint32_t reader, uint32_t version_index,
			  const struct writer *writer)
{
	struct graph *graph = linker->graph;
	const struct file_version *version = &linker->log->versions.items[version_index];
	const struct graph_node *from = &graph->nodes.items[writer->node];
	const struct graph_node *to = &graph->nodes.items[reader];
	const uint64_t at_ns = written_ns(linker, writer, version);
	const enum runner_kind runner = runner_kind_of(graph, reader);
	/* make and ninja never start a job before its prerequisites' jobs have ended. */
	const bool is_race =
		version->size_bytes &&
		(to->start_ns < at_ns || runner == RUNNER_MAKE || runner == RUNNER_NINJA);
	struct graph_edge edge = { writer->node, reader, EDGE_FILE, version->file, version->path };

	/* A runner also reads what its own jobs wrote, such as their lists of dependencies. */
	if (to->kind != NODE_STEP)
		return from->end_ns <= to->start_ns ? vector_push(&graph->edges, edge) : 0;
	if (nodes_overlap(from, to) && is_under_flock(linker, writer))
		return 0;
	/* Cargo can start a crate as soon as the metadata of those that it needs is written. */
	if (to->start_ns < from->end_ns ||
	    bytes_end_with(text_bytes(version->path), bytes_of(".rmeta")))
		edge.early_ns = scale(from->own_ns,
				      saturating_sub(from->end_ns, MAX(at_ns, from->start_ns)),
				      from->end_ns - from->start_ns);
	if (is_race && add_race(linker, RACE_EARLY_START, writer, reader) < 0)
		return -ENOMEM;
	return vector_push(&graph->edges, edge);
}

static int link_version(struct linker *linker, uint32_t reader, uint32_t version_index)
{
	const struct file_version *version = &linker->log->versions.items[version_index];
	const struct version_writers *writers = &linker->versions[version_index];
	uint32_t linked = reader;

	if (writers->next != NO_INDEX && version->size_bytes &&
	    add_race(linker, RACE_STALE_READ, &linker->writers.items[writers->next], reader) < 0)
		return -ENOMEM;
	if (writers->latest == NO_INDEX || is_cache_file(text_bytes(version->path)))
		return 0;
	for (uint32_t at = writers->latest, depth = 0;
	     at != NO_INDEX && depth < WRITERS_PER_VERSION;
	     at = linker->writers.items[at].previous, depth++) {
		const struct writer *writer = &linker->writers.items[at];

		/* A link gives the file another name, which a reader of the first name does not
		 * need. */
		if (writer->node == reader || writer->node == linked ||
		    (writer->write->kind == WRITE_NAMES &&
		     !path_is_within(text_bytes(version->path), text_bytes(writer->write->path))))
			continue;
		linked = writer->node;
		if (link_to_writer(linker, reader, version_index, writer) < 0)
			return -ENOMEM;
	}
	return 0;
}

static bool has_same_name(const void *item, const void *key)
{
	return ((const struct writer *)item)->write->path == key;
}

/*
 * Looks at a write together with the one before it under the same name. A step that renames a file
 * needs the step that made it. Two steps that write one name at once are a race, unless both only
 * add to the file.
 */
static int link_writer(struct linker *linker, struct writer *writer, struct hash_set *by_name)
{
	struct graph *graph = linker->graph;
	const struct file_write *write = writer->write;
	const uint64_t hash = hash_pair((uintptr_t)write->path, 0);
	const struct writer *before = hash_set_find(by_name, hash, has_same_name, write->path);

	if (write->kind == WRITE_NAMES) {
		const uint32_t from = writer->previous == NO_INDEX ?
					      writer->node :
					      linker->writers.items[writer->previous].node;
		const struct graph_edge edge = { from, writer->node, EDGE_FILE, write->file,
						 write->path };

		return from == writer->node ? 0 : vector_push(&graph->edges, edge);
	}
	if (before) {
		hash_set_remove(by_name, hash, before);
		if ((write->kind == WRITE_REPLACES && !is_shared(linker, before)) &&
		    add_race(linker, RACE_TWO_WRITERS, writer, before->node) < 0)
			return -ENOMEM;
	}
	return hash_set_add(by_name, hash, writer);
}

int graph_add_file_edges(struct graph *graph)
{
	const struct file_log *log = &graph->model->files;
	CLEANUP(hash_set_done) struct hash_set by_name = { 0 };
	CLEANUP(linker_done)
	struct linker linker = {
		.graph = graph,
		.log = log,
		.versions = calloc(log->versions.count + 1, sizeof(*linker.versions)),
		.files = calloc(log->files.count + 1, sizeof(*linker.files)),
	};

	if (!linker.versions || !linker.files ||
	    vector_grow(&linker.writers.items, &linker.writers.capacity, log->writes.count + 1,
			sizeof(struct writer)) < 0 ||
	    find_writers(&linker) < 0 || list_reads(&linker) < 0 || list_writes(&linker) < 0)
		return -ENOMEM;
	for (uint32_t node = 0; node < graph->nodes.count; node++)
		FOR_EACH_INDEX(version, &graph->reads, node)
			if (link_version(&linker, node, *version) < 0)
				return -ENOMEM;
	VECTOR_FOR_EACH(writer, &linker.writers)
		if (is_step(graph, writer->node) && link_writer(&linker, writer, &by_name) < 0)
			return -ENOMEM;
	return 0;
}
