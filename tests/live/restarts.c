/* A watched cgroup or container that is removed and started again is followed. */
#include <signal.h>
#include <stdlib.h>

#include "support/live.h"
#include "support/recording.h"
#include "support/scrape.h"

/* Makes the cgroup, runs a few processes in it at once, and removes it. Returns their CPU. */
static int64_t live_once(const char *name)
{
	const struct cgroup cgroup = cgroup_create(name);

	output_of(ARGS("in-cgroup", cgroup.directory, "storm", "exec", "4", "5"));
	assert_eventually(
		strstr(file_read(text_format("%s/cgroup.events", cgroup.directory)), "populated 0"),
		"it is still in use");
	const int64_t cpu_ns = cgroup_cpu_ns(&cgroup);

	assert_succeeds(rmdir(cgroup.directory));
	return cpu_ns;
}

START_TEST(a_cgroup_is_followed_from_its_first_process)
{
	const struct cgroup slice = cgroup_create("slice"),
			    service = cgroup_create("slice/service");
	struct job *recorder = recorder_start(RECORDING, ARGS("--cgroup", service.directory));
	int64_t truth_ns = 0;

	/* It is the kernel side that follows, so this works with the reader stopped. */
	recorder_pause(recorder);
	assert_succeeds(rmdir(service.directory));
	for (int life = 0; life < 3; life++) {
		assert_succeeds(rmdir(slice.directory));
		cgroup_create("slice");
		live_once("slice/service2");
		truth_ns += live_once("slice/service");
	}
	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);

	ck_assert_uint_eq(count_rows_named(&capture, "noop"), 3 * 4);
	assert_near(capture_total(&capture, "cpu_ns"), truth_ns, truth_ns / 20);
}
END_TEST

static char *name_container(char digit, const char *name)
{
	char *id = text_format("beef%08x%051d%c", (unsigned int)getpid(), 0, digit);
	const char *directory = text_format("host/var/lib/docker/containers/%s", id);

	output_of(ARGS("mkdir", "-p", directory));
	file_write(text_format("%s/config.v2.json", directory), 0600,
		   text_format("{\"ID\":\"%s\",\"Name\":\"/%s\"}", id, name));
	setenv("PTALLY_HOST_ROOT", absolute_path("host"), 1);
	return text_format("docker-%s.scope", id);
}

static double exited(const struct server *server)
{
	return series_sum(scrape(server), "ptally_processes_exited_total", NULL);
}

START_TEST(a_container_is_followed_under_its_old_id_and_a_new_one)
{
	const char *name = text_format("api-%d", getpid());
	const char *first = name_container('1', name);
	const struct cgroup original = cgroup_create(first);
	struct server server = server_start(ARGS("--container", name));

	assert_succeeds(rmdir(original.directory));
	live_once(first);
	assert_eventually(exited(&server) == 5, "the restart was not followed");
	for (const char *digit = "23"; *digit; digit++) {
		const double before = exited(&server);
		struct shell shell = shell_start(name_container(*digit, name));

		job_await(server.job, &server.job->err, "has a new id");
		shell_run(&shell, "storm exec 4");
		job_close_input(shell.job);
		job_finish(shell.job);
		assert_eventually(exited(&server) == before + 6,
				  "the new container is not followed");
		assert_eventually(rmdir(shell.cgroup.directory) == 0, "it is still in use");
	}
	server_stop(&server);
}
END_TEST

/* The name is made of hex digits, and so is also the beginning of another container's id. */
START_TEST(a_name_is_never_taken_for_an_id_later)
{
	const char *name = text_format("beef%08x", (unsigned int)getpid());
	const struct cgroup original = cgroup_create(name_container('1', name));
	struct shell stranger = shell_start(name_container('2', "stranger"));
	struct server server = server_start(ARGS("--container", name));

	assert_succeeds(rmdir(original.directory));
	/* This is time for several searches while only the stranger could match. */
	sleep(2);
	struct shell successor = shell_start(name_container('3', name));

	job_await(server.job, &server.job->err, "has a new id");
	shell_run(&stranger, "storm exec 4");
	shell_run(&successor, "burn 1");
	assert_eventually(
		series_count(scrape(&server), "ptally_processes_exited_total", ARGS("\"burn\"")),
		"the successor is not followed");
	ck_assert_int_eq(exited(&server), 1);
	server_stop(&server);
}
END_TEST

TEST_SUITE(restarts, a_name_is_never_taken_for_an_id_later,
	   a_cgroup_is_followed_from_its_first_process,
	   a_container_is_followed_under_its_old_id_and_a_new_one);
