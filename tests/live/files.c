/* --files, from the system calls to the model. tests/probes/file-log.c describes the log. */
#include <glob.h>
#include <stdlib.h>
#include <sys/mount.h>

#include "support/live.h"
#include "support/recording.h"
#include "support/scrape.h"

static const char *log_text;

/* Reads the file log, and takes the working directory out of its paths. */
static void read_log(const char *recording)
{
	char *text = output_of(ARGS("file-log", recording)), *to = text;
	const char *directory = text_format("%s/", absolute_path("."));

	for (const char *from = text; *from;)
		if (!strncmp(from, directory, strlen(directory)))
			from += strlen(directory);
		else
			*to++ = *from++;
	*to = '\0';
	log_text = text;
}

static struct capture capture_script(const char *script)
{
	const struct capture capture = capture_run(ARGS(RUN, "--files", "--", "sh", "-ec", script));

	assert_json(capture.report, "loss.file_records", "0");
	read_log(RECORDING);
	return capture;
}

/* Returns the number of the file that is listed as "PATH" or "PATH removed". There must be one. */
static int file_listed_as(const char *listing)
{
	int found = -1;

	for (const char *line = log_text; !strncmp(line, "file ", 5);
	     line = strchr(line, '\n') + 1) {
		char *rest;
		const int number = (int)strtol(line + 5, &rest, 10);

		if (strncmp(rest + 1, listing, strlen(listing)) != 0 ||
		    rest[1 + strlen(listing)] != '\n')
			continue;
		ck_assert_msg(found < 0, "two files are '%s':\n%.8000s", listing, log_text);
		found = number;
	}
	ck_assert_msg(found >= 0, "no file is '%s':\n%.8000s", listing, log_text);
	return found;
}

/* `access` is a pattern for the verb and the program. */
#define assert_access(access, listing)                                                             \
	assert_matches(log_text, text_format("^%s %d ", access, file_listed_as(listing)))
#define assert_no_access(access, listing)                                                          \
	ck_assert_msg(                                                                             \
		!text_matches(log_text, text_format("^%s %d ", access, file_listed_as(listing))),  \
		"%s %s:\n%.8000s", access, listing, log_text)

static size_t count_reads(const char *program, const char *listing)
{
	return text_count(log_text,
			  text_format("\nreads %s %d ", program, file_listed_as(listing)));
}

static void check_opens(void)
{
	assert_access("reads file-calls", "openat2");
	assert_access("reads file-calls", "both");
	assert_access("updates file-calls", "both");
	assert_access("replaces file-calls", "both-empty");
	assert_no_access("reads [^ ]+", "both-empty");
	assert_no_access("(reads|updates) [^ ]+", "path-only");
	assert_access("replaces file-calls", "creat");
	ck_assert(!text_matches(log_text, " (/proc/|/sys/|/dev/|missing|\\.\\.)"));
}

static void check_namings(void)
{
	assert_access("names file-calls", "sub/renamed");
	assert_access("replaces file-calls", "sub/renamed");
	ck_assert_int_eq(file_listed_as("right") + 1, file_listed_as("left"));
	assert_access("names file-calls", "left");
	assert_access("names file-calls", "right");
	assert_access("replaces file-calls", "linked");
	assert_access("replaces file-calls", "sub/unlinkat removed");
	assert_access("replaces file-calls", "sub/tmpfile");
}

START_TEST(each_system_call_is_seen)
{
	assert_succeeds(mkdir("sub", 0755));
	output_of(ARGS("file-calls", "make", "40"));
	workload_copy("noop", "wide");
	capture_script("file-calls calls; file-calls 32-bit; file-calls killed 40 || true");
	check_opens();
	check_namings();
	/* The log names a process after its last program, which inherits "narrow" as well. */
	assert_access("reads wide", "program32");
	ck_assert_uint_eq(count_reads("wide", "narrow"), 2);
	assert_access("replaces wide", "gone removed");
	assert_access("reads wide", "wide");
	for (int at = 0; at < 40; at++)
		ck_assert_uint_eq(count_reads("file-calls", text_format("t%d", at)), 1);
}
END_TEST

static void check_redirections_and_scripts(void)
{
	assert_access("reads noop", "in");
	assert_access("inherits noop", "out");
	assert_access("inherits noop", "seven");
	assert_access("reads generator", "generator");
	assert_access("reads script", "script");
	assert_access("reads script", absolute_path("/bin/sh"));
}

static void check_renames(void)
{
	assert_access("replaces sh", "real/through");
	assert_access("names [^ ]+", "real/through");
	assert_access("replaces sh", "new/inside");
	assert_access("names [^ ]+", "new/inside");
	assert_access("reads sh", "new/inside");
	assert_access("names [^ ]+", "older-moved");
	assert_access("reads sh", "replaced removed");
	assert_no_access("reads sh", "replaced");
}

/* The shell's own commands keep this quick under emulation. */
START_TEST(what_builds_do_is_seen)
{
	workload_copy("noop", "generator");
	file_write("script", 0755, "#!/bin/sh\n");
	file_write("in", 0644, "x\n");
	file_write("older", 0644, "x\n");
	output_of(ARGS("sh", "-ec", "mkdir real old; ln -s real link"));
	capture_script("noop <in >out 7>seven; ./generator; ./script;"
		       "echo >link/tmp; mv link/tmp link/through; : <link/../real/through;"
		       "echo >old/inside; mv old new; : <new/inside;"
		       "mv older older-moved; : <older-moved;"
		       "echo >replaced; : <replaced; echo >other; mv other replaced;"
		       "echo >same; : <same; : <same; : >>same; : <same;"
		       "echo >reused; rm reused; echo >reused; echo >'odd\tname\377'");
	check_redirections_and_scripts();
	check_renames();
	assert_lacks(log_text, "link/");
	/* Opening it to append changes neither its time nor its size, and still makes a version. */
	const char *prefix = text_format("\nreads sh %d same v", file_listed_as("same"));
	const char *first = strstr(log_text, prefix), *last = first;

	ck_assert(first);
	for (const char *next = first; next; next = strstr(next + 1, prefix))
		last = next;
	ck_assert_int_eq(strtol(last + strlen(prefix), NULL, 10),
			 strtol(first + strlen(prefix), NULL, 10) + 1);
	ck_assert_int_ne(file_listed_as("reused"), file_listed_as("reused removed"));
	assert_access("replaces sh", "odd\tname\377");
}
END_TEST

/* With more busy lanes than CPUs, a kernel that can preempt the hook does so often. */
START_TEST(no_open_is_missed_on_busy_cpus)
{
	const int lanes = 16, count = scaled(500, 40);

	output_of(ARGS("file-calls", "make", text_format("%d", count)));
	capture_script(text_format("file-calls lanes %d %d", lanes, count));
	for (int at = 0; at < count; at++)
		ck_assert_uint_eq(count_reads("file-calls", text_format("t%d", at)), lanes);
}
END_TEST

START_TEST(a_deep_path_is_whole_across_a_mount)
{
	/* --states loads the full build of the BPF programs, and --files alone the plain one. */
	static const char *const options[] = { "--files", "--states" };
	const char *const deep =
		"mounted/1/2/3/4/5/6/7/8/9/a-name-of-more-than-24-bytes/11/12/13/14";

	assert_succeeds(mkdir("mounted", 0755));
	mount_tmpfs("mounted", "");
	output_of(ARGS("sh", "-ec", "mkdir -p $0; echo >mounted/near; echo >$0/far", deep));
	for (size_t at = 0; at < COUNT_OF(options); at++) {
		const char *far = text_format("%s/far", deep);

		capture_run(ARGS(RUN, "--files", options[at], "--", "cat", "mounted/near", far));
		read_log(RECORDING);
		assert_access("reads cat", "mounted/near");
		assert_access("reads cat", far);
	}
}
END_TEST

static int64_t seen_ns(const char *prefix, int number)
{
	const char *label = text_format("\nseen %s%d ", prefix, number);
	const char *line = strstr(log_text, label);

	ck_assert_msg(line, "no%s:\n%.8000s", label, log_text);
	return strtoll(line + strlen(label), NULL, 10);
}

/* Returns how many of the ten files from number 10 on were timed without reading the clock. */
static int count_estimated_times(const char *prefix)
{
	int count = 0;

	for (int number = 11; number < 20; number++)
		count += seen_ns(prefix, number) == seen_ns(prefix, number - 1) + 1;
	return count;
}

/* The shell prints the clock and then reads an old file, after a sleep and after a busy loop. */
START_TEST(only_an_old_file_is_timed_early_and_by_a_tick_at_most)
{
	const int64_t tick_ns = 10000000;
	char *clock;

	output_of(ARGS("sh", "-ec",
		       "for n in $(seq 0 19); do echo >old$n; done; touch -t 200101010000 old*"));
	capture_script("exec >clock; now() { read up idle </proc/uptime; cs=${up%.*}${up#*.}; }\n"
		       "sleep 0.3 | { : <old0; read nothing || now; echo $up; : <old1; }\n"
		       ": <old2; now; end=$((cs + 10)); while [ $cs -lt $end ]; do now; done\n"
		       "echo $up; : <old3\n"
		       "for n in $(seq 10 19); do echo >new$n; done\n"
		       "for name in old1? new1?; do : <$name; done");
	clock = file_read("clock");
	for (int number = 1; number <= 3; number += 2) {
		const int64_t before_ns = (int64_t)(strtod(clock, &clock) * 1e9);

		ck_assert_int_gt(before_ns, 0);
		ck_assert_int_ge(seen_ns("old", number), before_ns - tick_ns);
	}
	ck_assert_int_gt(count_estimated_times("old"), 0);
	ck_assert_int_eq(count_estimated_times("new"), 0);
}
END_TEST

/* The reader never sleeps, so its read of "out" is seldom timed by the clock. */
START_TEST(a_read_of_an_old_file_comes_after_its_rename)
{
	output_of(ARGS(
		"sh", "-ec",
		"echo >old; for n in $(seq 8); do echo >staged$n; done; touch -t 200101010000 old staged*"));
	capture_script("for n in $(seq 8); do\n"
		       "  { while [ ! -e done$n ]; do : <old; done; : <out$n; } &\n"
		       "  mv staged$n out$n; : >done$n; wait\n"
		       "done");
	for (int number = 1; number <= 8; number++) {
		assert_access("names (mv|sh)", text_format("out%d", number));
		assert_access("reads sh", text_format("out%d", number));
	}
}
END_TEST

/* Only a file whose ctime is two or more seconds before the capture's clock gets a number. */
static void let_files_rest(void)
{
	sleep(3);
}

/* Returns the version that this program found under that path. It must have read it. */
static long version_read_by(const char *program, const char *path)
{
	const char *start = text_format("\nreads %s ", program), *end = text_format(" %s v", path);

	for (const char *line = log_text; (line = strstr(line, start)); line++) {
		const char *rest = strchr(line + strlen(start), ' ');

		if (!strncmp(rest, end, strlen(end)))
			return strtol(rest + strlen(end), NULL, 10);
	}
	ck_abort_msg("%s did not read %s:\n%.8000s", program, path, log_text);
}

/* Each reader is a copy of one program, so that the log tells them apart. */
START_TEST(a_change_to_a_numbered_file_is_seen)
{
	static const char *const changed[] = { "appended", "outside", "returned" };

	output_of(ARGS(
		"sh", "-ec",
		"mkdir before elsewhere mounted; cd before; echo >moved; cd ..;"
		"for name in same appended outside returned elsewhere/bound; do echo >$name; done;"
		"ln same linked"));
	workload_copy("noop", "first");
	workload_copy("noop", "second");
	workload_copy("noop", "third");
	file_write("read-all", 0644,
		   "for name in same appended outside returned $2; do\n"
		   "  (: <$name; exec ./$1)\n"
		   "done\n");
	let_files_rest();
	struct shell shell = shell_start("reader");
	struct job *recorder = recorder_start(RECORDING, ARGS("--pid", shell.pid_text, "--files"));

	shell_run(&shell, "sh read-all first 'before/moved elsewhere/bound'");
	shell_run(&shell, "sh read-all second 'before/moved linked'");
	file_write("outside", 0644, "longer\n");
	shell_run(&shell, ": >>appended; mv returned away; mv away returned; mv before after");
	shell_run(&shell, "unshare -m sh -c 'mount --bind elsewhere mounted;"
			  "sh read-all third \"after/moved mounted/bound\"'");
	recorder_finish(recorder);
	read_log(RECORDING);
	ck_assert_int_eq(version_read_by("third", "same"), version_read_by("first", "same"));
	ck_assert_int_ne(version_read_by("second", "linked"), version_read_by("first", "same"));
	for (size_t at = 0; at < COUNT_OF(changed); at++) {
		const long first = version_read_by("first", changed[at]);

		ck_assert_int_eq(version_read_by("second", changed[at]), first);
		ck_assert_int_ne(version_read_by("third", changed[at]), first);
	}
	ck_assert_int_ne(version_read_by("third", "after/moved"),
			 version_read_by("second", "before/moved"));
	ck_assert_int_ne(version_read_by("third", "mounted/bound"),
			 version_read_by("first", "elsewhere/bound"));
}
END_TEST

/* Whole records of these opens would be twice what the ring has room for. */
START_TEST(rereads_take_little_room_and_all_arrive)
{
	const int readers = 16, count = 200, threads = 40;

	output_of(ARGS("file-calls", "make", text_format("%d", count)));
	let_files_rest();
	struct shell shell = shell_start("reader");
	struct job *recorder = recorder_start(
		RECORDING, ARGS("--pid", shell.pid_text, "--files", "--buffer-size", "512K"));

	recorder_pause(recorder);
	for (int reader = 0; reader < readers; reader++)
		shell_run(&shell, text_format("file-calls lanes 1 %d", count));
	shell_run(&shell, text_format("file-calls killed %d || true", threads));
	/* The shell outlives the capture, so only a sample can send this read. */
	shell_run(&shell, "read line <t0 || true");
	recorder_finish(recorder);
	assert_json(recording_read(RECORDING).report, "loss.file_records", "0");
	read_log(RECORDING);
	for (int at = 0; at < count; at++)
		ck_assert_uint_eq(count_reads("file-calls", text_format("t%d", at)),
				  readers + (at < threads));
	assert_access("reads (sh|bash|dash)", "t0");
}
END_TEST

static void prepare_race(int count)
{
	output_of(ARGS("sh", "-ec", text_format("mkdir d; cd d; file-calls make %d", count)));
	workload_copy("file-calls", "before");
	workload_copy("file-calls", "after");
	let_files_rest();
}

START_TEST(a_rename_during_a_read_leaves_no_wrong_path)
{
	const int count = scaled(1000, 100);

	prepare_race(count);
	capture_script(
		text_format("file-calls race rename %d; cd d; ../after lanes 1 %d", count, count));
	for (int at = 0; at < count; at++)
		version_read_by("after", text_format("d/t%d", at));
}
END_TEST

START_TEST(a_write_during_a_read_begins_a_version)
{
	const int count = scaled(1000, 100);

	prepare_race(count);
	capture_script(text_format("(cd d; ../before lanes 1 %d); file-calls race write %d;"
				   "cd d; ../after lanes 1 %d",
				   count, count, count));
	for (int at = 0; at < count; at++) {
		const char *path = text_format("d/t%d", at);

		ck_assert_int_ne(version_read_by("after", path), version_read_by("before", path));
	}
}
END_TEST

START_TEST(a_numbered_file_has_its_own_path_in_a_chroot)
{
	output_of(ARGS("sh", "-ec", "mkdir jail; cd jail; file-calls make 1"));
	workload_copy("file-calls", "outside");
	let_files_rest();
	capture_script("(cd jail; ../outside lanes 1 1); file-calls chroot");
	ck_assert_int_ne(version_read_by("file-calls", "/t0"),
			 version_read_by("outside", "jail/t0"));
}
END_TEST

TEST_SUITE(files, a_rename_during_a_read_leaves_no_wrong_path,
	   a_write_during_a_read_begins_a_version, a_numbered_file_has_its_own_path_in_a_chroot,
	   a_change_to_a_numbered_file_is_seen, rereads_take_little_room_and_all_arrive,
	   a_read_of_an_old_file_comes_after_its_rename, each_system_call_is_seen,
	   what_builds_do_is_seen, no_open_is_missed_on_busy_cpus,
	   a_deep_path_is_whole_across_a_mount,
	   only_an_old_file_is_timed_early_and_by_a_tick_at_most);

/* The two layers are fresh filesystems, so they use the same inode numbers. */
START_TEST(a_file_stays_one_through_its_copy_up)
{
	output_of(ARGS("mkdir", "lower", "top", "merged"));
	mount_tmpfs("lower", NULL);
	mount_tmpfs("top", NULL);
	output_of(ARGS("sh", "-ec",
		       "mkdir top/upper top/work; cd lower; file-calls make 30; echo >copied;"
		       "echo >moved"));
	workload_copy("noop", "lower/tool");
	if (in_guest())
		output_of(ARGS("insmod", OVERLAY_MODULE));
	assert_succeeds(mount("overlay", "merged", "overlay", 0,
			      "lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=off"));
	capture_script(
		"cd merged; ./tool; cp tool made; ./made; : <copied; echo >>copied; : <copied; : <moved; mv moved there;"
		": <there; for n in $(seq 0 29); do : <t$n; echo >u$n; : <u$n; done");
	assert_access("reads tool", "merged/tool");
	assert_access("replaces [^ ]+", "merged/made");
	assert_access("reads made", "merged/made");
	assert_access("updates sh", "merged/copied");
	ck_assert_uint_eq(count_reads("sh", "merged/copied"), 2);
	assert_matches(log_text, "^reads sh [0-9]+ merged/copied v[0-9]+ 2$");
	assert_access("names [^ ]+", "merged/there");
	ck_assert_uint_eq(count_reads("sh", "merged/there"), 2);
	for (int at = 0; at < 30; at++) {
		assert_no_access("replaces sh", text_format("merged/t%d", at));
		ck_assert_uint_eq(count_reads("sh", text_format("merged/t%d", at)), 1);
		ck_assert_uint_eq(count_reads("sh", text_format("merged/u%d", at)), 1);
	}
	assert_lacks(log_text, "upper/");
}
END_TEST

SUITE_AT(SUITE_WITH_OVERLAY, overlay, a_file_stays_one_through_its_copy_up);

/* GNU ar builds the new archive in a temporary file, and then copies it into the old one. */
START_TEST(an_archive_is_updated_in_place)
{
	file_write("first.o", 0644, "x\n");
	file_write("second.o", 0644, "x\n");
	output_of(ARGS("ar", "rc", "lib.a", "first.o"));
	capture_script("ar r lib.a second.o; cat lib.a >/dev/null");
	assert_access("reads ar", "second.o");
	assert_matches(log_text, "^reads ar [0-9]+ lib.a ");
	assert_access("(replaces|updates|names) ar", "lib.a");
	assert_access("reads cat", "lib.a");
	assert_lacks(log_text, "first.o");
}
END_TEST

START_TEST(the_sudo_helper_passes_files_on)
{
	user_create(SUDO_WITHOUT_PASSWORD);
	const struct job *job = job_run(ARGS(RUN, "--files", "--", "sh", "-c", "echo >a; cp a b"),
					&(struct job_options){ .prepare = user_become });

	assert_status(job, 0);
	read_log(RECORDING);
	assert_access("replaces sh", "a");
	assert_access("reads cp", "a");
	assert_access("replaces cp", "b");
}
END_TEST

/* Returns whether the process has a program attached to the end of every system call. */
static bool watches_system_calls(pid_t pid)
{
	return strstr(output_of(ARGS("sh", "-c", text_format("cat /proc/%d/fdinfo/*", pid))),
		      "sys_exit");
}

START_TEST(a_running_process_is_seen_only_with_the_flag)
{
	struct shell shell = shell_start("reader");
	struct job *plain = recorder_start("plain", ARGS("--pid", shell.pid_text));
	struct job *recorder = recorder_start(RECORDING, ARGS("--pid", shell.pid_text, "--files"));

	ck_assert(!watches_system_calls(plain->pid));
	ck_assert(watches_system_calls(recorder->pid));
	file_write("in", 0644, "x\n");
	file_write("outside-the-scope", 0644, "x\n");
	shell_run(&shell, "read line <in; echo >out");
	recorder_finish(recorder);
	recorder_finish(plain);
	read_log("plain");
	ck_assert_str_eq(log_text, "");
	read_log(RECORDING);
	assert_access("reads [^ ]+", "in");
	assert_lacks(log_text, "outside-the-scope");
	assert_matches(output_of(ARGS("ptally", "events", RECORDING)), " write .* path=/.*/out$");
}
END_TEST

static void overfill_ring(void)
{
	const int lanes = 3, count = 2000;
	struct shell shell = shell_start("reader");
	struct job *recorder = recorder_start(
		RECORDING, ARGS("--pid", shell.pid_text, "--files", "--buffer-size", "64K"));

	recorder_pause(recorder);
	const int64_t before_ns = cgroup_cpu_ns(&shell.cgroup);

	shell_run(&shell, text_format("file-calls lanes %d %d", lanes, count));
	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);

	assert_cpu_is(&capture, cgroup_cpu_ns(&shell.cgroup) - before_ns);
	assert_json(capture.report, "loss.events", "0");
	ck_assert_uint_eq(count_rows_named(&capture, "file-calls"), lanes + 1);
	read_log(RECORDING);
	/* The one more is the program itself. */
	ck_assert_int_eq(int_at(capture.report, "loss.file_records") +
				 text_count(log_text, "\nreads file-calls "),
			 lanes * count + 1);
	assert_matches(recorder->err.text, "file records were lost.*raise --buffer-size from 64");
}

START_TEST(a_full_ring_loses_only_file_records)
{
	output_of(ARGS("file-calls", "make", "2000"));
	overfill_ring();
}
END_TEST

/* The first files get their numbers before the ring is full. Their lists then do not fit. */
START_TEST(lost_rereads_are_counted)
{
	output_of(ARGS("file-calls", "make", "2000"));
	let_files_rest();
	overfill_ring();
}
END_TEST

/* No sample falls between the shell's two rereads, which are far to either side of the edge. */
START_TEST(a_window_keeps_the_rereads_inside_it)
{
	output_of(ARGS("file-calls", "make", "2"));
	let_files_rest();
	capture_run(ARGS(RUN, "--files", "--interval", "60s", "--", "sh", "-ec",
			 "cat t0 t1 >/dev/null; : <t0; sleep 4; : <t1"));
	const char *early = output_of(ARGS("file-log", RECORDING, "0", "3"));
	const char *late = output_of(ARGS("file-log", RECORDING, "3", "60"));

	assert_matches(early, "^reads sh [0-9]+ [^ ]*/t0 ");
	ck_assert(!text_matches(early, "^reads sh [0-9]+ [^ ]*/t1 "));
	assert_matches(late, "^reads sh [0-9]+ [^ ]*/t1 ");
	assert_lacks(late, "/t0");
}
END_TEST

static const char *newest_store_file(size_t least_count)
{
	glob_t files = { 0 };

	(void)glob("store/*.ptally", 0, NULL, &files);
	return files.gl_pathc >= least_count ? files.gl_pathv[files.gl_pathc - 1] : NULL;
}

/* The capture describes a version once, and the store has to do so again in each of its files. */
START_TEST(each_file_of_a_store_can_be_read_alone)
{
	const struct cgroup cgroup = cgroup_create("watched");
	struct server server =
		server_start(ARGS("--cgroup", cgroup.directory, "--files", "--store", "store",
				  "--interval", "100ms", "--retain-size", "256K"));

	file_write("in", 0644, "x\n");
	output_of(ARGS("in-cgroup", cgroup.directory, "cat", "in"));
	output_of(ARGS("in-cgroup", cgroup.directory, "file-calls", "make", "4000"));
	assert_eventually(newest_store_file(2), "the store never rotated");
	output_of(ARGS("in-cgroup", cgroup.directory, "head", "in"));
	server_stop(&server);
	read_log(newest_store_file(2));
	assert_access("reads head", "in");
	assert_no_access("reads cat", "in");
	read_log("store");
	assert_access("reads head", "in");
	assert_access("reads cat", "in");
}
END_TEST

/* This recording is also the fuzzer's seed for the events of --files. */
START_TEST(a_kept_recording_opens_whole)
{
	read_log(text_format("%s/tests/recordings/files.ptally", build_directory()));
	assert_access("inherits busybox", "/var/tmp/src/new/c");
	assert_access("updates sh", "/var/tmp/src/d");
	assert_matches(log_text, "^reads generator [0-9]+ /var/tmp/src/d v[0-9]+ 21$");
	assert_access("names file-calls", "/var/tmp/src/linked");
	assert_access("names file-calls", "/var/tmp/src/left");
	assert_access("replaces file-calls", "/var/tmp/src/sub/unlinkat removed");
}
END_TEST

HOST_SUITE(files_passed_on, a_kept_recording_opens_whole, an_archive_is_updated_in_place,
	   the_sudo_helper_passes_files_on, a_running_process_is_seen_only_with_the_flag,
	   a_full_ring_loses_only_file_records, lost_rereads_are_counted,
	   a_window_keeps_the_rereads_inside_it, each_file_of_a_store_can_be_read_alone);
