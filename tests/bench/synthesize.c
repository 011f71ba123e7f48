/*
 * synthesize (build | flags | files | chain) COUNT [compressed] >FILE: a recording of COUNT
 * processes that never ran, for measuring the readers at sizes that would take too long to capture.
 *
 *   build   make runs sh, gcc, cc1 and as for each source file, eight files at a time
 *   flags   the same, with commands as long as a kernel's: 700 bytes on average
 *   files   like `build`, with --files: each source reads 200 headers and an earlier object
 *   chain   each process is the only child of the one before
 *
 * synthesize store COUNT DIRECTORY: a store of a host that runs ten million processes a week.
 */
#include "base/buffer.h"
#include "base/clock.h"
#include "base/units.h"
#include "recording/writer.h"
#include "serve/store/store.h"

#define START_NS (1000 * NS_PER_S)
#define INTERVAL_NS (250 * NS_PER_MS)

enum {
	LANES = 8,
	COMMAND_BYTES = 2048,
	FLAGS = 60,
	HEADERS = 4000,
	HEADERS_READ = 200,
	PID_LIMIT = 4000000
};

static struct recording_writer *writer;
static struct model *model;
static struct store *store;
static uint64_t births;
static bool has_files;
static char flags[1024] = "-O2 -Wall";

static void tell(struct event event)
{
	if ((store ? model_apply(model, &event) : recording_writer_add(writer, &event)) < 0)
		exit(1);
	if (store)
		store_add_event(store, &event);
}

static uint64_t noise(uint64_t below)
{
	static uint64_t state = 88172645463325252;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state % below;
}

static struct process_info start(const struct process_info *parent, uint64_t at_ns,
				 const char *command)
{
	struct process_info info = { .id = { at_ns, (uint32_t)(100 + births++ % PID_LIMIT) },
				     .threads = 1 };
	const struct bytes name = { command, strcspn(command, " ") };
	char args[COMMAND_BYTES];
	size_t length = 0;

	do
		args[length] = (char)(command[length] == ' ' ? '\0' : command[length]);
	while (command[length++]);
	if (parent)
		info.parent = info.known_ancestor = parent->id;
	tell((struct event){ EVENT_PROCESS, at_ns, info });
	info.execs = 1;
	tell((struct event){ EVENT_IMAGE, at_ns + 100000 + noise(50000), info,
			     .image = { 0,
					name,
					name,
					bytes_of("/src"),
					{ args, length },
					{ USAGE_VALID, info.id.pid, at_ns, .name = name,
					  .counters = { { 50000 + noise(50000) } } } } });
	return info;
}

static void finish(const struct process_info *info, uint64_t at_ns, uint64_t cpu_ns)
{
	const struct counters cost = {
		{ cpu_ns, cpu_ns / 4000000 * 4000000, 0, noise(cpu_ns / 8 + 1), 0, 4096 * noise(8),
		  noise(900000), noise(9000), 80 + noise(4000), 0, 1 + noise(3), noise(9) }
	};

	tell((struct event){ EVENT_EXIT, at_ns, *info,
			     .exit = { at_ns, 4096 * (300 + noise(cpu_ns / 10000 + 1)) } });
	tell((struct event){ EVENT_THREAD_USAGE, at_ns + noise(20000), *info,
			     .usage = { USAGE_VALID | USAGE_FINAL | USAGE_CLOSES, info->id.pid,
					info->id.start_ns, at_ns, .counters = cost } });
}

/* The headers have the first serial numbers. Then each source has one, and its object the next. */
static struct read_version version_of(uint64_t serial, uint64_t seen_ns, char *path)
{
	const uint64_t file = (serial - HEADERS) / 2;

	if (serial < HEADERS)
		sprintf(path, "/src/include/header%lu.h", serial);
	else
		sprintf(path, "/src/dir%lu/file%lu.%c", file % 97, file, serial % 2 ? 'o' : 'c');
	return (struct read_version){ serial, seen_ns,	      1,
				      1000,   { serial + 1 }, .path = bytes_of(path) };
}

static void use_files(const struct process_info *info, uint64_t at_ns, uint64_t file)
{
	static char paths[HEADERS_READ + 3][64];
	struct read_version versions[HEADERS_READ + 2];
	const struct read_version *read[HEADERS_READ + 2];
	uint64_t serial = noise(HEADERS / 2);
	uint32_t count = 0;

	for (; count < HEADERS_READ; serial += 1 + noise(8), count++)
		versions[count] = version_of(serial, at_ns, paths[count]);
	if (file >= 1000) {
		versions[count] = version_of(HEADERS + 2 * (file - 1000) + 1, at_ns, paths[count]);
		count++;
	}
	versions[count] = version_of(HEADERS + 2 * file, at_ns, paths[count]);
	count++;
	for (uint32_t at = 0; at < count; at++)
		read[at] = &versions[at];
	tell((struct event){ EVENT_READS, at_ns, *info, .reads = { at_ns, read, count } });
	const struct read_version object = version_of(HEADERS + 2 * file + 1, 0, paths[count]);

	tell((struct event){
		EVENT_WRITE, at_ns, *info,
		.write = { object.path, object.identity, 0, OPENED_EMPTY | OPENED_NEW } });
}

static uint64_t compile(const struct process_info *make, uint64_t at_ns, uint64_t file)
{
	const uint64_t work_ns = 5 * NS_PER_MS + noise(60 * NS_PER_MS) * (noise(50) ? 1 : 10);
	char source[64];
	char command[COMMAND_BYTES];

	snprintf(source, sizeof(source), "dir%lu/file%lu", file % 97, file);
	snprintf(command, sizeof(command), "sh -c compile-%s %s", source, flags);
	const struct process_info shell = start(make, at_ns, command);

	snprintf(command, sizeof(command), "gcc -c %s.c %s -o %s.o", source, flags, source);
	const struct process_info gcc = start(&shell, at_ns + NS_PER_MS, command);

	snprintf(command, sizeof(command), "cc1 -quiet %s %s.c -o /tmp/cc.s", flags, source);
	const struct process_info cc1 = start(&gcc, at_ns + 2 * NS_PER_MS, command);

	at_ns += 2 * NS_PER_MS + work_ns;
	if (has_files)
		use_files(&cc1, at_ns, file);
	finish(&cc1, at_ns, work_ns);
	snprintf(command, sizeof(command), "as --64 -o %s.o /tmp/cc.s", source);
	const struct process_info as = start(&gcc, at_ns + 100000, command);

	finish(&as, at_ns + 3 * NS_PER_MS, 2 * NS_PER_MS + noise(500000));
	finish(&gcc, at_ns + 3 * NS_PER_MS + 200000, 900000 + noise(200000));
	finish(&shell, at_ns + 3 * NS_PER_MS + 400000, 600000 + noise(200000));
	return at_ns + 4 * NS_PER_MS;
}

static uint64_t build(const struct process_info *make, uint64_t count)
{
	uint64_t free_ns[LANES] = { 0 };
	uint64_t end_ns = START_NS + NS_PER_MS;

	for (uint64_t file = 0; births + 4 <= count; file++) {
		uint64_t *lane = free_ns;

		for (uint64_t *other = free_ns; other < free_ns + LANES; other++)
			lane = *other < *lane ? other : lane;
		*lane = compile(make, MAX(*lane, START_NS + NS_PER_MS + file), file);
		end_ns = MAX(end_ns, *lane);
	}
	return end_ns;
}

static uint64_t host(const struct process_info *make, uint64_t count)
{
	const uint64_t spacing_ns = STORE_DEFAULT_RETAIN_NS / (10000000 / 4);
	uint64_t at_ns = START_NS + NS_PER_MS;

	for (uint64_t file = 0; births + 4 <= count; file++, at_ns += spacing_ns) {
		compile(make, at_ns, file);
		if (file % 4)
			continue;
		tell((struct event){ EVENT_SWEEP, at_ns + spacing_ns, .sweep = { 1, 1, 1 } });
		if (model_prune(model, UINT64_MAX) < 0 ||
		    (file % 400 == 0 && !store_wait(store, 60 * NS_PER_S)))
			exit(1);
	}
	return at_ns;
}

static void open_store(const char *directory)
{
	static struct store_options options;
	struct failure failure = { "" };

	options =
		(struct store_options){ directory, UINT64_C(8) << 30, 2 * STORE_DEFAULT_RETAIN_NS };
	model = model_new(&(struct model_options){ .keep = STORE_MODEL_KEEP });
	if (store_open(&options, model, &store, &failure) < 0) {
		fprintf(stderr, "synthesize: %s\n", failure.text);
		exit(1);
	}
}

static uint64_t chain(struct process_info parent, uint64_t count)
{
	uint64_t at_ns = START_NS + NS_PER_MS;

	for (bool is_root = true; births < count; is_root = false, at_ns += NS_PER_MS) {
		const struct process_info child = start(&parent, at_ns, "sh -c again");

		if (!is_root)
			finish(&parent, at_ns + 500000, 400000);
		parent = child;
	}
	if (count > 1)
		finish(&parent, at_ns, 400000);
	return at_ns;
}

int main(int argc, char **argv)
{
	uint64_t count;

	if (argc < 3 || argc > 4 || parse_count(argv[2], &count) < 0 ||
	    (strcmp(argv[1], "store") != 0 ? argc == 4 && strcmp(argv[3], "compressed") != 0 :
					     argc != 4)) {
		fputs("usage: synthesize (build | flags | files | chain) COUNT [compressed] >FILE\n"
		      "       synthesize store COUNT DIRECTORY\n",
		      stderr);
		return 2;
	}
	for (int flag = 0; !strcmp(argv[1], "flags") && flag < FLAGS; flag++)
		sprintf(flags + strlen(flags), " -%c%.*s%d", "WfmID"[flag % 5], 2 + flag % 17,
			"no-such-option-here", flag);
	has_files = !strcmp(argv[1], "files");
	if (!strcmp(argv[1], "store"))
		open_store(argv[3]);
	else
		writer = recording_writer_new(STDOUT_FILENO,
					      argc == 4 ? WRITER_ARCHIVE : WRITER_PLAIN);
	tell((struct event){ EVENT_START, START_NS,
			     .start = { 1900000000 * NS_PER_S, INTERVAL_NS,
					CAPTURE_ARGS | (has_files ? CAPTURE_FILES : 0), UINT32_MAX,
					LANES, .host = bytes_of("synthetic") } });
	const struct process_info make = start(NULL, START_NS, "make -j8");

	tell((struct event){ EVENT_ROOT, START_NS, .root = make.id });
	const uint64_t end_ns = store			      ? host(&make, count) :
				strcmp(argv[1], "chain") != 0 ? build(&make, count) :
								chain(make, count);

	finish(&make, end_ns + NS_PER_MS, NS_PER_MS + count * 10000);
	tell((struct event){ .kind = EVENT_END, .time_ns = end_ns + 2 * NS_PER_MS });
	recording_writer_free(writer);
	store_free(store);
	return 0;
}
