/* The daemon when its filesystem freezes or its store is removed. */
#include <fcntl.h>
#include <glob.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#include "support/live.h"
#include "support/scrape.h"

#define STORE "disk/store"

static double metric(const struct server *server, const char *name)
{
	return series_sum(scrape(server), name, NULL);
}

static void burn_as(const struct server *server, const struct cgroup *cgroup, const char *name)
{
	const char *label = text_format("program=\"%s\"", name);

	workload_copy("burn", name);
	output_of(ARGS("in-cgroup", cgroup->directory, text_format("./%s", name), "50"));
	assert_eventually(series_sum(scrape(server), "ptally_cpu_seconds_total", ARGS(label)) >=
				  0.045,
			  "%s never reached the metrics", name);
}

static struct capture read_store(void)
{
	return (struct capture){ .rows = array_at(document_from(ARGS("ptally", "list", STORE)),
						  "processes") };
}

/* The mounts are private to the test, and the loop device goes when the test ends. */
static void mount_own_disk(void)
{
	assert_succeeds(mkdir("disk", 0700));
	mount_tmpfs("disk", "size=4k");
	output_of(ARGS("/usr/sbin/mke2fs", "-qt", "ext4", "disk.img", "64M"));
	output_of(ARGS("mount", "-o", "loop", "disk.img", "disk"));
}

/*
 * The disk thaws when the returned descriptor is closed. Nothing can kill a writer of a frozen
 * filesystem, so the process that thaws it has to outlive a test that fails.
 */
static int freeze_disk(void)
{
	const int disk_fd = open("disk", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ends[2];
	char byte;

	ck_assert_int_ne(file_status("disk").st_dev, file_status(".").st_dev);
	assert_succeeds(pipe2(ends, O_CLOEXEC));
	const pid_t thawer = fork();

	if (!thawer) {
		setsid();
		close(ends[1]);
		_exit(read(ends[0], &byte, 1) != 0 || ioctl(disk_fd, FITHAW, 0) < 0);
	}
	assert_succeeds(thawer);
	file_write(text_format("%s/../cgroup.procs", sandbox_cgroup()->directory), 0,
		   text_format("%d", thawer));
	assert_succeeds(ioctl(disk_fd, FIFREEZE, 0));
	close(disk_fd);
	close(ends[0]);
	return ends[1];
}

/* Adds about a megabyte to the store, in arguments that cannot be compressed. */
static void run_with_random_arguments(const struct cgroup *cgroup)
{
	static char argument[100000];

	for (int run = 0; run < 10; run++) {
		ck_assert_int_eq(getrandom(argument, sizeof(argument), 0), sizeof(argument));
		for (size_t at = 0; at < sizeof(argument); at++)
			argument[at] = argument[at] ?: 1;
		argument[sizeof(argument) - 1] = '\0';
		output_of(ARGS("in-cgroup", cgroup->directory, "noop", argument));
	}
}

/* The log is on the frozen filesystem too, as it is on a host with one disk. */
START_TEST(a_brief_freeze_loses_nothing)
{
	const struct cgroup cgroup = cgroup_create("watched");

	mount_own_disk();
	file_write("disk/log", 0600, "");
	struct server server = { job_start(ARGS("sh", "-c", "exec \"$@\" 2>>disk/log", "sh",
						"ptally", "serve", "--listen", "127.0.0.1:0",
						"--cgroup", cgroup.directory, "--store", STORE),
					   NULL) };

	assert_eventually(strstr(file_read("disk/log"), "/metrics"), "it never became ready");
	server.port = (uint16_t)strtol(strstr(file_read("disk/log"), "0.0.1:") + 6, NULL, 10);
	const int frozen = freeze_disk();

	assert_eventually(metric(&server, "ptally_store_up") == 0, "the stall was never noticed");
	burn_as(&server, &cgroup, "during");
	assert_contains(http_get(&server, "/healthz"), "200 OK");
	close(frozen);
	assert_eventually(metric(&server, "ptally_store_up") == 1, "the store never resumed");
	ck_assert(metric(&server, "ptally_store_outages_total") >= 1);
	server_stop(&server);
	assert_contains(file_read("disk/log"), "has stalled");
	assert_contains(file_read("disk/log"), "has resumed");
	json_t *report = document_from(ARGS("ptally", "report", STORE));

	assert_json(report, "totals.cpu_ns.partial", "false");
	assert_near(int_at(report, "totals.cpu_ns.value"), cgroup_cpu_ns(&cgroup), NS_PER_MS);
}
END_TEST

START_TEST(a_long_freeze_is_bounded_and_leaves_a_hole)
{
	const struct cgroup cgroup = cgroup_create("watched");

	mount_own_disk();
	struct server server = server_start(ARGS("--cgroup", cgroup.directory, "--store", STORE));

	burn_as(&server, &cgroup, "before");
	const int frozen = freeze_disk();

	for (int megabytes = 0; megabytes < 24; megabytes++) {
		run_with_random_arguments(&cgroup);
		ck_assert(metric(&server, "ptally_store_queued_bytes") <= 16 * MIB);
	}
	job_await(server.job, &server.job->err, "events are being dropped");
	burn_as(&server, &cgroup, "during");
	ck_assert(metric(&server, "ptally_store_queued_bytes") > 15 * MIB);
	ck_assert(metric(&server, "ptally_store_up") == 0);
	close(frozen);
	job_await(server.job, &server.job->err, "has resumed");
	burn_as(&server, &cgroup, "after");
	server_stop(&server);
	const struct job *reader = job_run(ARGS("ptally", "summary", STORE), NULL);

	assert_status(reader, 0);
	assert_contains(reader->out.text, "before");
	assert_contains(reader->out.text, "after");
	assert_lacks(reader->out.text, "during");
	assert_contains(reader->err.text, "has nothing for the");
}
END_TEST

START_TEST(starts_on_a_frozen_store)
{
	const struct cgroup cgroup = cgroup_create("watched");

	mount_own_disk();
	assert_succeeds(mkdir(STORE, 0700));
	const int frozen = freeze_disk();
	struct server server = server_start(ARGS("--cgroup", cgroup.directory, "--store", STORE));

	burn_as(&server, &cgroup, "during");
	close(frozen);
	server_stop(&server);
	const struct capture capture = read_store();

	row_named(&capture, "during");
}
END_TEST

/* No sweep falls due within the test, so the daemon has to act between them. */
START_TEST(a_removed_store_is_made_again)
{
	static const char *const removals[] = { "rm -rf " STORE, "rm " STORE "/*",
						"mv " STORE " disk/old" };
	const struct cgroup cgroup = cgroup_create("watched");
	int outages = 0;

	assert_succeeds(mkdir("disk", 0700));
	struct server server = server_start(
		ARGS("--cgroup", cgroup.directory, "--store", STORE, "--interval", "1h"));
	glob_t files;

	assert_eventually(glob(STORE "/*", 0, NULL, &files) == 0, "the store has no file");
	for (; outages < 3; outages++) {
		output_of(ARGS("sh", "-c", removals[outages]));
		job_await(server.job, &server.job->err, "was removed");
		job_await(server.job, &server.job->err, "has resumed");
		ck_assert_int_eq(file_status(STORE).st_mode & 0777, 0700);
	}
	burn_as(&server, &cgroup, "after");
	ck_assert(metric(&server, "ptally_store_outages_total") >= outages);
	assert_contains(job_run(ARGS("ptally", "serve", "--listen", "127.0.0.1:0", "--cgroup",
				     cgroup.directory, "--store", STORE),
				NULL)
				->err.text,
			"another ptally is writing");
	server_stop(&server);
	const struct capture capture = read_store();

	row_named(&capture, "after");
}
END_TEST

HOST_SUITE(store_trouble, a_brief_freeze_loses_nothing, a_long_freeze_is_bounded_and_leaves_a_hole,
	   starts_on_a_frozen_store, a_removed_store_is_made_again);
