/* The metrics of `ptally serve`, held to the counters of the cgroups that they describe. */
#include <math.h>
#include <signal.h>

#include "support/live.h"
#include "support/scrape.h"

#define CPU "ptally_cpu_seconds_total"
#define STARTED "ptally_processes_started_total"
#define EXITED "ptally_processes_exited_total"

static char *container_id(char digit)
{
	return memset(text_format("%64s", ""), digit, 64);
}

static char *id_label(char digit)
{
	return text_format("container_id=\"%s\"", container_id(digit));
}

static struct cgroup container_create(char digit)
{
	return cgroup_create(text_format("watched/docker-%s.scope", container_id(digit)));
}

static void run_in(const struct cgroup *cgroup, const char *const *command, int status)
{
	struct job *job = job_run(args_join(ARGS("in-cgroup", cgroup->directory), command), NULL);

	assert_status(job, status);
}

/* A parent can reap a child that has yet to leave the CPU, and only then is its cost final. */
static char *scrape_finalized(const struct server *server, int living_threads)
{
	char *text;

	assert_eventually(series_sum(text = scrape(server), "ptally_tasks", NULL) == living_threads,
			  "the dead were never finalized");
	return text;
}

static void assert_cpu(const char *text, const char *const *labels, int64_t truth_ns)
{
	const double seen_ns = series_sum(text, CPU, labels) * NS_PER_S;

	ck_assert_msg(fabs(seen_ns - truth_ns) <= 0.005 * truth_ns,
		      "%.0f ns, not %lld, in:\n%.3000s", seen_ns, (long long)truth_ns, text);
}

static char *check_threads_that_exit(const struct server *server)
{
	const struct cgroup container = container_create('a');
	struct job *job = job_start(
		ARGS("in-cgroup", container.directory, "crowd", "threads", "3", "30"), NULL);

	job_await(job, &job->out, "burned");
	const char *before = scrape(server);

	ck_assert(series_sum(before, CPU, ARGS(id_label('a'))) >= 0.06);
	ck_assert(series_sum(before, "ptally_processes", ARGS(id_label('a'))) == 1);
	ck_assert(series_sum(before, "ptally_resident_bytes", ARGS(id_label('a'))) > 0);
	job_send(job, "\n");
	job_await(job, &job->out, "joined");
	const char *between = scrape_finalized(server, 1);

	assert_no_counter_decreased(before, between);
	job_close_input(job);
	job_finish(job);
	char *after = scrape_finalized(server, 0);

	assert_no_counter_decreased(between, after);
	assert_cpu(after, ARGS(id_label('a')), cgroup_cpu_ns(&container));
	ck_assert(series_sum(after, "ptally_processes", NULL) == 0);
	ck_assert(series_sum(after, "ptally_resident_bytes", NULL) == 0);
	return after;
}

static char *check_cgroup_made_again(const struct server *server, char *before)
{
	int64_t truth_ns = 0;

	for (int round = 1; round <= 2; round++) {
		const struct cgroup container = container_create('b');

		run_in(&container, ARGS("burn", round == 1 ? "60" : "10", "3"), 3);
		char *after = scrape_finalized(server, 0);

		truth_ns += cgroup_cpu_ns(&container);
		assert_succeeds(rmdir(container.directory));
		assert_no_counter_decreased(before, after);
		assert_cpu(after, ARGS(id_label('b')), truth_ns);
		ck_assert(series_sum(after, STARTED, ARGS(id_label('b'))) == round);
		ck_assert(series_sum(after, EXITED, ARGS(id_label('b'), "\"failure\"")) == round);
		before = after;
	}
	return before;
}

static void check_cap(const struct server *server, const char *before, int max_groups)
{
	const struct cgroup container = container_create('c');
	const int programs = 2000;

	run_in(&container, ARGS("crowd", "names", text_format("%d", programs)), 0);
	const char *after = scrape_finalized(server, 0);

	assert_no_counter_decreased(before, after);
	ck_assert_int_eq(series_count(after, "ptally_processes", NULL), max_groups);
	ck_assert(series_sum(after, CPU, ARGS(id_label('c'), "program=\"(other)\"")) > 0);
	assert_cpu(after, ARGS(id_label('c')), cgroup_cpu_ns(&container));
	ck_assert(series_sum(after, STARTED, ARGS(id_label('c'))) == programs + 1);
	ck_assert(series_sum(after, EXITED, ARGS(id_label('c'), "\"success\"")) == programs + 1);
}

START_TEST(counters_never_fall_and_the_cap_loses_nothing)
{
	const struct cgroup watched = cgroup_create("watched");
	struct server server = server_start(
		ARGS("--cgroup", watched.directory, "--max-groups", "20", "--store", "store"));

	check_cap(&server, check_cgroup_made_again(&server, check_threads_that_exit(&server)), 20);
	const char *last = scrape(&server);

	assert_cpu(last, NULL, cgroup_cpu_ns(&watched));
	ck_assert(series_sum(last, "ptally_store_up", NULL) == 1);
	ck_assert(series_sum(last, "process_cpu_seconds_total", NULL) > 0);
	ck_assert(series_sum(last, "process_resident_memory_bytes", NULL) > MIB);
	ck_assert(series_sum(last, "ptally_bpf_memory_bytes", NULL) > MIB);
	server_stop(&server);

	/* SIGTERM ends the store's file properly, with the arguments that no label holds. */
	struct job *list =
		job_run(ARGS("sh", "-c", "ptally list --format csv store/*.ptally"), NULL);

	assert_status(list, 0);
	ck_assert_str_eq(list->err.text, "");
	assert_contains(list->out.text, "burn 60 3");
}
END_TEST

static void check_lost_totals(const struct server *server)
{
	const struct cgroup container = container_create('d');
	const int forks = 1500;
	const char *text;

	assert_succeeds(kill(server->job->pid, SIGSTOP));
	run_in(&container, ARGS("storm", "fork", text_format("%d", forks)), 0);
	assert_succeeds(kill(server->job->pid, SIGCONT));
	assert_eventually(series_sum(text = scrape(server), EXITED, NULL) >= forks + 1,
			  "some exits never arrived");
	ck_assert(series_sum(text, STARTED, NULL) == forks + 1);
	ck_assert(series_sum(text, EXITED, ARGS(id_label('d'))) == forks + 1);
	ck_assert(series_sum(text, CPU, ARGS(id_label('d'), "program=\"(lost)\"")) > 0);
	ck_assert(series_sum(text, "ptally_lost_events_total", ARGS("ring_full")) > 0);
	assert_cpu(text, ARGS(id_label('d')), cgroup_cpu_ns(&container));
}

START_TEST(overload_shows_as_lost_and_as_ill_health)
{
	const struct cgroup watched = cgroup_create("watched");
	struct server server = server_start(
		ARGS("--cgroup", watched.directory, "--buffer-size", "64K", "--max-tasks", "256"));

	check_lost_totals(&server);
	job_await(server.job, &server.job->err, "did not fit in the ring buffer");
	assert_contains(http_get(&server, "/healthz"), "200 OK");

	struct job *crowd = job_start(
		ARGS("in-cgroup", watched.directory, "crowd", "threads", "300", "0"), NULL);

	job_await(crowd, &crowd->out, "burned");
	const char *health = http_get(&server, "/healthz");

	assert_contains(health, "HTTP/1.1 503");
	assert_contains(health, "--max-tasks");
	assert_contains(scrape(&server), "\nptally_healthy 0\n");
	job_await(server.job, &server.job->err, "could not be tracked");
	server_stop(&server);
}
END_TEST

START_TEST(a_nested_pid_namespace_is_reported)
{
	struct server server = { job_start(
		ARGS("in-namespace", "pid", "ptally", "serve", "--listen", "127.0.0.1:0"), NULL) };

	job_await(server.job, &server.job->err, "not the host's pid namespace");
	job_await(server.job, &server.job->err, "/metrics");
	server.port = (uint16_t)strtol(strstr(server.job->err.text, "0.0.1:") + 6, NULL, 10);
	assert_contains(scrape(&server), "\nptally_host_pid_namespace 0\n");
	json_t *verdict = document_from(ARGS("in-namespace", "pid", "ptally", "doctor"));

	assert_json(verdict, "checks.8.name", "\"namespace\"");
	assert_json(verdict, "checks.8.status", "\"warning\"");
	assert_contains(string_at(verdict, "checks.8.remedy"), "hostPID");
}
END_TEST

START_TEST(brief_container_is_in_the_next_scrape)
{
	const char *files = text_format("/var/lib/docker/containers/%s", container_id('e'));
	const struct cgroup container = { text_format("/sys/fs/cgroup/docker-%s.scope",
						      container_id('e')) };
	struct server server = server_start(NULL);
	const char *before = scrape(&server);

	output_of(ARGS("mkdir", "-p", files));
	file_write(text_format("%s/config.v2.json", files), 0600,
		   text_format("{\"ID\": \"%s\", \"Name\": \"/hungry\"}", container_id('e')));
	file_write("/sys/fs/cgroup/cgroup.subtree_control", 0, "+memory");
	assert_succeeds(mkdir(container.directory, 0755));
	file_write(text_format("%s/memory.max", container.directory), 0, "8M");
	run_in(&container, ARGS("peak", "64"), 128 + SIGKILL);
	/* This takes long enough for the victim to have left the CPU. */
	output_of(ARGS("burn", "50"));
	const int64_t truth_ns = cgroup_cpu_ns(&container);

	assert_succeeds(rmdir(container.directory));
	const char *after = scrape(&server);
	const char *const *labels = ARGS(id_label('e'), "container=\"hungry\"", "program=\"peak\"");

	assert_no_counter_decreased(before, after);
	assert_cpu(after, ARGS("container=\"hungry\""), truth_ns);
	ck_assert(series_sum(after, "ptally_oom_kills_total", labels) == 1);
	ck_assert(series_sum(after, "ptally_oom_kills_total", NULL) == 1);
	ck_assert(series_sum(after, EXITED, ARGS(id_label('e'), "\"signal\"")) == 1);
	ck_assert(series_sum(after, "ptally_processes", ARGS("program=\"ksoftirqd\"")) == 2);
	assert_contains(after, "\nptally_host_pid_namespace 1\n");
	server_stop(&server);
	output_of(ARGS("rm", "-r", files));
}
END_TEST

TEST_SUITE(serve, a_nested_pid_namespace_is_reported);
HOST_SUITE(serve_metrics, counters_never_fall_and_the_cap_loses_nothing,
	   overload_shows_as_lost_and_as_ill_health);
GUEST_SUITE(serve_host, brief_container_is_in_the_next_scrape);
