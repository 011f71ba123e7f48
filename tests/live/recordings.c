/* Files from elsewhere: those of earlier releases, and hostile ones. */
#include <sys/resource.h>
#include <zlib.h>

#include "support/live.h"

static void limit_memory_and_time(void)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 200 * MIB, 200 * MIB });
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 20, 20 });
}

/* One chunk of `record`, repeated to fill `size`, `copies` times over. */
static void write_chunks(const char *record, size_t record_size, uint32_t size, int copies)
{
	FILE *file = fopen("bomb", "w");
	Bytef *records = malloc(size), *chunk = malloc(size);
	uLongf stored = size - 20;

	size -= size % record_size;
	for (size_t at = 0; at < size; at += record_size)
		memcpy(records + at, record, record_size);
	ck_assert_int_eq(compress(chunk + 20, &stored, records, size), Z_OK);
	memcpy(chunk, "\xf1PTchnk\x1f", 9);
	memcpy(chunk + 8, (uint32_t[]){ (uint32_t)stored, size }, 8);
	memcpy(chunk + 16,
	       &(uint32_t){ (uint32_t)crc32(crc32(0, chunk + 8, 8), chunk + 20, (uInt)stored) }, 4);
	fwrite("\x89ptally\n\2\0\0\0", 1, 12, file);
	for (int copy = 0; copy < copies; copy++)
		fwrite(chunk, 1, 20 + stored, file);
	fclose(file);
}

static void write_bomb(const char *record, size_t record_size, uint32_t size)
{
	write_chunks(record, record_size, size, 100);
}

static void assert_refused(const char *pattern)
{
	const struct job *job = job_run(ARGS("ptally", "report", "bomb"),
					&(struct job_options){ .prepare = limit_memory_and_time });

	assert_status(job, 1);
	assert_matches(job->err.text, pattern);
	ck_assert_uint_eq(text_count(job->err.text, "\n"), 1);
}

START_TEST(bombs_are_refused_under_a_cap)
{
	write_bomb("\x23\x01\x02", 3, 4 * MIB);
	assert_refused("bomb: holds more than 4 records for each byte");
	/* Each is the birth of another process. */
	write_bomb("\x01\x04\x02\x02\x01\x00", 6, 4 * MIB);
	assert_refused("bomb: too large for the memory here; .*--since");
	/* Each is an exec whose arguments are one letter, and then a copy that repeats it for 64
	 * KiB. */
	write_bomb("\x02\x0e\0\0\0\0\0\0\0\x03\x81\x80\x08\x01x\x01", 16, 64 * 1024);
	assert_refused("bomb: holds more than 16384 bytes of arguments for each byte");
	/* Each is a process that reads 1,024 files. */
	write_bomb("\x08\x09\0\0\0\0\0\0\x80\x08\0", 11, 4 * MIB);
	assert_refused("bomb: holds more than 1024 bytes of paths and reads for each byte");
	write_bomb("\x23\x01\x02", 3, 5 * MIB);
	assert_refused("bomb: damaged at offset 12 .*limit of 4 MiB");
}
END_TEST

/* Some 600,000 processes that are all alive at once. Each comes with a sample of its thread. */
static void write_births(void)
{
	write_bomb("\x03\x05\x02\x02\x01\x00\x08", 7, 4 * MIB);
}

/* Runs each reader on the bomb, in a shell command that begins with `before`. */
static void assert_every_reader_refuses(const char *before, const char *limit)
{
	static const char *const readers[] = { "report",
					       "list",
					       "tree",
					       "summary",
					       "stacks",
					       "history",
					       "events >/dev/null",
					       "top --batch",
					       "diff bomb",
					       "export --format html -o out",
					       "export --format perfetto -o out",
					       "export --format pprof -o out",
					       "list - <" };

	for (size_t at = 0; at < sizeof(readers) / sizeof(*readers); at++) {
		const struct job *job = job_run(
			ARGS("sh", "-c", text_format("%s ptally %s bomb", before, readers[at])),
			NULL);

		assert_status(job, 1);
		assert_contains(job->err.text, text_format("a reader may use %s", limit));
	}
}

/* Thousands of processes, whose arguments are one letter repeated for 64 KiB or a little less. */
static void write_long_commands(void)
{
	static const char birth_and_exec[22] =
		"\x01\x04\x02\x02\x01\x00\x02\x0e\0\0\0\0\0\0\0\x03\x81\x80\x08\x01x\x01";
	static char records[7000][sizeof(birth_and_exec)];

	for (size_t at = 0; at < sizeof(records) / sizeof(*records); at++) {
		/* The varint at offset 16 is twice the length, plus one. Equal lists would be
		 * shared. */
		const size_t length_field = 2 * (64 * KIB - at) + 1;

		memcpy(records[at], birth_and_exec, sizeof(birth_and_exec));
		records[at][16] = (char)(length_field | 0x80);
		records[at][17] = (char)(length_field >> 7 | 0x80);
		records[at][18] = (char)(length_field >> 14);
	}
	write_chunks(*records, sizeof(records), sizeof(records), 1);
}

START_TEST(an_exit_without_final_counters_is_listed)
{
	static const char birth_and_exit[13] = "\x01\x04\x02\x02\x01\x00\x04\x05\x02\0\0\0\0";

	write_chunks(birth_and_exit, sizeof(birth_and_exit), KIB, 1);
	const struct job *job =
		job_run(ARGS("ptally", "events", "--format", "jsonl", "bomb"), NULL);

	assert_status(job, 0);
	assert_contains(job->out.text, "\"event\":\"exit\"");
	assert_contains(job->out.text, "\"cpu_ns\":\"lower_bound\"");
}
END_TEST

/* Real builds are like this too: a long command that resembles the last takes a few bytes. */
START_TEST(long_commands_get_the_memory_that_they_need)
{
	write_long_commands();
	assert_json(document_from(ARGS("ptally", "report", "bomb")), "processes", "7000");
	output_of(ARGS("gzip", "bomb"));
	assert_json(document_from(ARGS("ptally", "report", "bomb.gz")), "processes", "7000");
}
END_TEST

START_TEST(a_small_file_gets_little_memory)
{
	write_births();
	const struct job *job = job_run(ARGS("ptally", "list", "bomb"), NULL);
	struct rusage usage;

	assert_status(job, 1);
	assert_matches(job->err.text, "bomb: too large .*384MiB, 256 bytes for each byte read");
	assert_succeeds(getrusage(RUSAGE_CHILDREN, &usage));
	ck_assert_int_lt(usage.ru_maxrss * KIB, 400 * MIB);
}
END_TEST

START_TEST(the_user_can_choose_the_limit)
{
	write_births();
	assert_every_reader_refuses("PTALLY_MEMORY_LIMIT=24M",
				    "24.0MiB (set by PTALLY_MEMORY_LIMIT)");
	const struct job *job =
		job_run(ARGS("env", "PTALLY_MEMORY_LIMIT=lots", "ptally", "list", "bomb"), NULL);

	assert_status(job, 1);
	assert_contains(job->err.text, "PTALLY_MEMORY_LIMIT is 'lots'; give a size");
}
END_TEST

START_TEST(a_reader_refuses_before_its_cgroup_kills_it)
{
	const char *inner = cgroup_create("inner").directory;

	write_births();
	file_write("/sys/fs/cgroup/cgroup.subtree_control", 0, "+memory");
	file_write(text_format("%s/memory.max", sandbox_cgroup()->directory), 0, "48M");
	assert_every_reader_refuses(text_format("in-cgroup %s", inner),
				    "36.0MiB (three quarters of its cgroup's limit)");
}
END_TEST

static const char *kept_recording(const char *name)
{
	return text_format("%s/tests/recordings/%s.ptally", build_directory(), name);
}

/* `cgroup_us` is what the cgroup around all but the first process had used. Returns the rows. */
static json_t *open_and_add_up(const char *path, const char *processes, int64_t cgroup_us)
{
	json_t *report = document_from(ARGS("ptally", "report", path));
	json_t *rows =
		array_at(document_from(ARGS("ptally", "list", path, "--threads")), "processes");

	assert_json(report, "processes", processes);
	assert_json(report, "capture.complete", "true");
	ck_assert_int_eq((int_at(report, "totals.cpu_ns.value") - int_at(rows, "0.cpu_ns")) / 1000,
			 cgroup_us);
	return rows;
}

/* Does the same for a recording that was made with --states, and looks for those too. */
static json_t *open_whole(const char *path, const char *processes, int64_t cgroup_us)
{
	json_t *rows = open_and_add_up(path, processes, cgroup_us);

	assert_contains(output_of(ARGS("ptally", "history", path, "--format", "csv")), ",runnable");
	return rows;
}

START_TEST(version_1_opens_whole)
{
	const char *path = kept_recording("v1");
	json_t *rows = open_whole(path, "9", 8276021);

	assert_json(rows, "8.argv", "[\"burn\", \"20\", \"3\"]");
	assert_json(rows, "8.exit_code", "3");
	assert_json(rows, "8.cgroup", "\"/build\"");
	assert_json(rows, "8.cwd", "\"/var/tmp/src\"");
	assert_json(rows, "8.user", "\"root\"");
	assert_json(rows, "4.peak_rss_bytes", "9031680");
	ck_assert_uint_eq(size_at(rows, "7.thread_rows"), 3);
	assert_json(document_from(ARGS("ptally", "history", path, "--name", "phase")),
		    "recorders.0.history.1.value", "\"link\"");
}
END_TEST

/* Its four long commands lie in three chunks. */
START_TEST(version_2_opens_whole)
{
	json_t *rows = open_whole(kept_recording("v2"), "16", 261135);

	for (int number = 1000; number < 2000; number++)
		assert_json(rows, text_format("12.argv.%d", number - 999),
			    text_format("\"%d\"", number));
	assert_json(rows, "12.argv.1001", "\"file4.c\"");
	assert_json(rows, "15.argv", "[\"burn\", \"20\", \"3\"]");
	assert_json(rows, "15.exit_code", "3");
	assert_json(rows, "15.cgroup", "\"/build\"");
	assert_json(rows, "15.cwd", "\"/var/tmp/src\"");
	assert_json(rows, "15.peak_rss_bytes", "557056");
	ck_assert_uint_eq(size_at(rows, "14.thread_rows"), 3);
}
END_TEST

START_TEST(version_3_opens_whole)
{
	json_t *rows = open_whole(kept_recording("v3"), "9", 697510);

	assert_json(rows, "3.uid", "0");
	assert_json(rows, "3.euid", "4242");
	assert_json(rows, "4.title", "null");
	assert_json(rows, "5.title", "\"worker-1\"");
	assert_json(rows, "6.write_bytes", "1048576");
	assert_json(rows, "7.cancelled_write_bytes", "1048576");
	assert_json(rows, "8.argv", "[\"burn\", \"20\", \"3\"]");
}
END_TEST

/* Most of its records are short. It lasted long enough for `run` to sample less often. */
START_TEST(version_4_opens_whole)
{
	const char *path = kept_recording("v4");
	json_t *rows = open_and_add_up(path, "14", 309959);

	assert_json(document_from(ARGS("ptally", "report", path)), "capture.interval_ns",
		    "500000000");
	assert_json(rows, "8.exe", "\"/build/tests/workloads/noop\"");
	assert_json(rows, "8.minor_faults", "37");
	assert_json(rows, "10.argv", "[\"burn\", \"20\", \"3\"]");
	assert_json(rows, "10.exit_code", "3");
	assert_json(rows, "10.cgroup", "\"/build\"");
	assert_json(rows, "10.cwd", "\"/var/tmp/src\"");
	assert_json(rows, "10.peak_rss_bytes", "557056");
}
END_TEST

START_TEST(a_store_that_spans_an_upgrade_invents_nothing)
{
	assert_succeeds(mkdir("store", 0700));
	output_of(
		ARGS("cp", kept_recording("v2"), "store/00000001-20261225T183338.267785Z.ptally"));
	output_of(
		ARGS("cp", kept_recording("v3"), "store/00000002-20261226T105710.000000Z.ptally"));
	json_t *rows = array_at(document_from(ARGS("ptally", "list", "store")), "processes");

	ck_assert_uint_eq(json_array_size(rows), 16 + 9);
	assert_json(rows, "0.euid", "null");
	assert_json(rows, "0.cancelled_write_bytes", "null");
	assert_json(rows, "0.inexact.cancelled_write_bytes", "\"unsupported\"");
	assert_json(rows, "21.title", "\"worker-1\"");
}
END_TEST

/* On one CPU, make ran two recipes of three lines, each of which waited for a FIFO to be opened. */
START_TEST(kept_waits_and_recipes_open_whole)
{
	const char *path = kept_recording("waits");
	json_t *waits = document_from(ARGS("ptally", "waits", path));

	assert_json(waits, "waits.1.object", "\"/src/gatea\"");
	assert_json(waits, "waits.1.time_ns", "7483468611");
	assert_json(waits, "contention.0.time_ns", "16630996");
	ck_assert_uint_eq(size_at(document_from(ARGS("ptally", "graph", path)), "steps"), 2);
	assert_matches(output_of(ARGS("ptally", "report", "--full", path)), "/src/gateb\n\n");
}
END_TEST

HOST_SUITE(recordings, kept_waits_and_recipes_open_whole,
	   a_store_that_spans_an_upgrade_invents_nothing, bombs_are_refused_under_a_cap,
	   a_small_file_gets_little_memory, long_commands_get_the_memory_that_they_need,
	   an_exit_without_final_counters_is_listed, the_user_can_choose_the_limit,
	   version_1_opens_whole, version_2_opens_whole, version_3_opens_whole,
	   version_4_opens_whole);
GUEST_SUITE(memory_cgroup, a_reader_refuses_before_its_cgroup_kills_it);
