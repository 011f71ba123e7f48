/* The flight recorder, through the real daemon. */
#include <glob.h>
#include <signal.h>

#include "support/live.h"
#include "support/scrape.h"

#define STORE "disk/store"

static struct server start_daemon(const struct cgroup *cgroup, const char *const *more)
{
	return server_start(args_join(
		ARGS("--cgroup", cgroup->directory, "--store", STORE, "--interval", "100ms"),
		more));
}

static void burn_as(const struct cgroup *cgroup, const char *name)
{
	workload_copy("burn", name);
	output_of(ARGS("in-cgroup", cgroup->directory, text_format("./%s", name), "50"));
}

static glob_t store_files(void)
{
	glob_t files;

	ck_assert_int_eq(glob(STORE "/*.ptally", 0, NULL, &files), 0);
	return files;
}

/* Reads the store while it is being written. */
static void await_exit_of(const char *name)
{
	assert_eventually(strstr(job_run(ARGS("ptally", "events", STORE, "--program", name,
					      "--min-cpu", "50ms"),
					 NULL)
					 ->out.text,
				 name),
			  "%s never reached the store", name);
}

static struct capture read_store(const char *const *window)
{
	json_t *list = document_from(args_join(ARGS("ptally", "list", STORE), window));

	return (struct capture){ .rows = array_at(list, "processes") };
}

static int64_t cpu_ns_in(const char *path)
{
	return int_at(document_from(ARGS("ptally", "report", path)), "totals.cpu_ns.value");
}

/* A file ends at an eighth of the size limit, which a thousand processes reach. */
START_TEST(rotates_and_survives_a_kill)
{
	const struct cgroup cgroup = cgroup_create("watched");
	int64_t apart_ns = 0;

	assert_succeeds(mkdir("disk", 0700));
	struct server server = start_daemon(&cgroup, ARGS("--retain-size", "256K"));
	struct job *resident = job_start(ARGS("in-cgroup", cgroup.directory, "sh", "-c",
					      "burn 20; echo up; read line; burn 20"),
					 NULL);

	job_await(resident, &resident->out, "up");
	burn_as(&cgroup, "first");
	assert_eventually((output_of(ARGS("in-cgroup", cgroup.directory, "storm", "exec", "50")),
			   store_files().gl_pathc > 1),
			  "the store never rotated");
	job_send(resident, "\n");
	job_finish(resident);
	burn_as(&cgroup, "second");
	await_exit_of("second");
	assert_succeeds(kill(server.job->pid, SIGKILL));
	job_finish(server.job);

	const glob_t files = store_files();
	const char *killed = files.gl_pathv[files.gl_pathc - 1];
	const off_t killed_bytes = file_status(killed).st_size;
	const int64_t truth_ns = cgroup_cpu_ns(&cgroup);

	for (size_t at = 0; at < files.gl_pathc; at++)
		apart_ns += cpu_ns_in(files.gl_pathv[at]);
	ck_assert_int_eq(cpu_ns_in(STORE), apart_ns);
	assert_near(apart_ns, truth_ns, truth_ns / 1000);
	ck_assert_int_eq(file_status(killed).st_mode & 0777, 0600);

	server = start_daemon(&cgroup, NULL);
	burn_as(&cgroup, "third");
	server_stop(&server);
	struct capture capture = read_store(NULL);
	const int64_t since_ns = int_at(row_named(&capture, "second"), "start_ns") -
				 int_at(row_named(&capture, "first"), "start_ns");

	ck_assert_int_eq(file_status(killed).st_size, killed_bytes);
	assert_near(cpu_ns_in(STORE), cgroup_cpu_ns(&cgroup), truth_ns / 1000);
	assert_contains(job_run(ARGS("ptally", "tree", STORE), NULL)->err.text,
			"has nothing for the");
	/* The store began before `first` did, so this falls before `second`. */
	capture = read_store(ARGS("--since", text_format("%.6f", (double)since_ns / NS_PER_S)));
	row_named(&capture, "second");
	row_named(&capture, "third");
}
END_TEST

START_TEST(a_full_disk_stops_only_the_store)
{
	const struct cgroup cgroup = cgroup_create("watched");

	assert_succeeds(mkdir("disk", 0700));
	mount_tmpfs("disk", "size=256k");
	struct server server = start_daemon(&cgroup, NULL);

	burn_as(&cgroup, "before");
	await_exit_of("before");
	job_run(ARGS("dd", "if=/dev/zero", "of=disk/filler", "bs=4096"), NULL);
	assert_eventually((output_of(ARGS("in-cgroup", cgroup.directory, "storm", "exec", "50")),
			   series_sum(scrape(&server), "ptally_store_up", NULL) == 0),
			  "the store never stopped");
	job_await(server.job, &server.job->err, "No space left on device");
	burn_as(&cgroup, "during");
	assert_eventually(series_sum(scrape(&server), "ptally_cpu_seconds_total",
				     ARGS("program=\"during\"")) >= 0.045,
			  "the metrics stopped too");

	assert_succeeds(unlink("disk/filler"));
	job_await(server.job, &server.job->err, "has resumed");
	burn_as(&cgroup, "after");
	server_stop(&server);
	const struct capture capture = read_store(NULL);

	row_named(&capture, "before");
	row_named(&capture, "after");
	ck_assert_uint_eq(count_rows_named(&capture, "during"), 0);
	assert_json(document_from(ARGS("ptally", "report", STORE)), "totals.cpu_ns.partial",
		    "true");
}
END_TEST

/* Nothing here depends on the kernel, and each of the many reads is slow under emulation. */
HOST_SUITE(store, rotates_and_survives_a_kill, a_full_disk_stops_only_the_store);
