/* A container's own figures against its cgroup's files, filters, and who killed a process. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "support/live.h"
#include "support/scrape.h"

#define POD_UID "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"

static char *make_id(char last)
{
	return text_format("facade%08x%049d%c", (unsigned int)getpid(), 0, last);
}

/* Names a container as the kubelet's link does. */
static void name_in_kubelet(const char *id, const char *pod_namespace_container)
{
	output_of(ARGS("mkdir", "-p", "host/var/log/containers"));
	file_write(text_format("host/var/log/containers/%s-%s.log", pod_namespace_container, id),
		   0600, "");
	setenv("PTALLY_HOST_ROOT", absolute_path("host"), 1);
}

static char *make_container(char last, const char *names)
{
	char *directory = text_format("%s/all/pod%.35s%c/%s", sandbox_cgroup()->directory, POD_UID,
				      last, make_id(last));

	output_of(ARGS("mkdir", "-p", directory));
	name_in_kubelet(make_id(last), names);
	return directory;
}

static json_t *incident_in(const char *option, const char *name)
{
	return value_at(document_from(ARGS("ptally", "report", "store", option, name)), "incident");
}

START_TEST(pods_are_told_apart_everywhere)
{
	const char *shop = make_container('1', "shop_prod_app"),
		   *blog = make_container('2', "blog_staging_app");
	struct server server =
		server_start(ARGS("--cgroup", text_format("%s/all", sandbox_cgroup()->directory),
				  "--store", "store", "--redact"));
	const char *text;

	for (int run = 0; run < 3; run++)
		job_run(ARGS("in-cgroup", shop, "burn", "20", "3", "--token=hunter2"), NULL);
	output_of(ARGS("in-cgroup", blog, "burn", "50"));
	assert_eventually(series_sum(text = scrape(&server), "ptally_container_exits_total",
				     ARGS("pod=\"blog\"", "success")) == 1,
			  "blog's exit is not in %.3000s", text);
	ck_assert(series_sum(text, "ptally_container_starts_total", ARGS("pod=\"shop\"")) == 3);
	ck_assert(series_sum(text, "ptally_container_exits_total",
			     ARGS("pod=\"shop\"", "failure")) == 3);
	ck_assert(series_sum(text, "ptally_container_last_exit_code", ARGS("pod=\"shop\"")) == 3);
	assert_near(
		1e9 * series_sum(text, "ptally_container_cpu_seconds_total", ARGS("pod=\"blog\"")),
		cgroup_cpu_ns(&(struct cgroup){ (char *)blog }), NS_PER_MS);
	server_stop(&server);

	assert_matches(output_of(ARGS("ptally", "summary", "store", "--by", "container")),
		       "prod/shop/app +3 ");
	assert_matches(output_of(ARGS("ptally", "summary", "store", "--by", "namespace")),
		       "staging +1 ");
	assert_contains(output_of(ARGS("ptally", "top", "store", "--view", "pods")),
			"staging/blog");
	assert_contains(output_of(ARGS("ptally", "list", "store")), "prod/shop/app  ");
	ck_assert_int_eq(int_at(incident_in("--pod", "shop"), "places.0.exits.2.exit_code"), 3);
	const char *const *readers[] = { ARGS("list"), ARGS("events"), ARGS("tree", "--no-fold"),
					 ARGS("top"),
					 ARGS("export", "--format", "chrome", "-o", "-") };

	for (size_t at = 0; at < sizeof(readers) / sizeof(*readers); at++) {
		const char *const *command = args_join(args_join(ARGS("ptally"), readers[at]),
						       ARGS("store", "--container"));

		text = output_of(args_join(command, ARGS("shop/app")));
		assert_contains(text, "burn");
		assert_lacks(text, "burn 50");
		assert_lacks(text, "hunter2");
		assert_lacks(output_of(args_join(command, ARGS("app", "--namespace", "staging"))),
			     "burn 20");
	}
	struct job *job = job_run(ARGS("ptally", "list", "store", "--pod", "shp"), NULL);

	assert_status(job, 1);
	assert_contains(job->err.text, "choose from prod/shop, staging/blog");
}
END_TEST

/* The server keeps a cgroup's files open, and must notice that they are those of a removed one. */
START_TEST(a_cgroup_that_is_made_again_is_read_again)
{
	char *shop = make_container('1', "shop_prod_app");
	struct server server =
		server_start(ARGS("--cgroup", text_format("%s/all", sandbox_cgroup()->directory)));
	int64_t cpu_ns = 0;

	for (int run = 0; run < 2; run++) {
		output_of(ARGS("in-cgroup", shop, "burn", "30"));
		cpu_ns += cgroup_cpu_ns(&(struct cgroup){ shop });
		assert_eventually(
			llabs(cpu_ns -
			      (int64_t)(1e9 * series_sum(scrape(&server),
							 "ptally_container_cpu_seconds_total",
							 NULL))) < 5 * (int64_t)NS_PER_MS,
			"run %d is not counted", run);
		assert_eventually(rmdir(shop) == 0, "cannot remove %s", shop);
		assert_succeeds(mkdir(shop, 0755));
	}
	server_stop(&server);
}
END_TEST

START_TEST(secrets_reach_no_file)
{
	const struct capture capture =
		capture_run(ARGS(RUN, "--redact=pin-[0-9]+", "--redact", "--", "noop", "--password",
				 "hunter2", "pin-1234", "kept"));

	assert_json(capture.root, "argv", "[\"noop\", \"--password\", \"***\", \"***\", \"kept\"]");
	capture_run(ARGS(RUN, "--", "noop", "--password", "hunter2"));
	assert_contains(
		output_of(ARGS("ptally", "export", RECORDING, "--format", "chrome", "-o", "-")),
		"hunter2");
	assert_lacks(output_of(ARGS("ptally", "export", RECORDING, "--redact", "--format", "chrome",
				    "-o", "-")),
		     "hunter2");
}
END_TEST

HOST_SUITE(pods, pods_are_told_apart_everywhere, a_cgroup_that_is_made_again_is_read_again,
	   secrets_reach_no_file);

START_TEST(the_sender_of_a_fatal_signal_is_named)
{
	const char *shop = make_container('1', "shop_prod_app");
	struct server server =
		server_start(ARGS("--cgroup", text_format("%s/all", sandbox_cgroup()->directory),
				  "--store", "store"));
	struct job *victim = job_start(ARGS("in-cgroup", shop, "sh", "-c",
					    "trap : HUP; echo $$ ready; while :; do sleep 1; done"),
				       NULL);

	job_await(victim, &victim->out, "ready");
	/* The job's own pid is that of in-cgroup, which must live to wait for the shell. */
	assert_succeeds(kill((pid_t)strtol(victim->out.text, NULL, 10), SIGHUP));
	struct job *killer = job_run(
		ARGS("sh", "-c", text_format("kill -USR1 $(cat %s/cgroup.procs)", shop)), NULL);

	job_finish(victim);
	server_stop(&server);
	json_t *incident = incident_in("--pod", "shop");

	ck_assert_int_eq(int_at(incident, "kills.0.signal"), SIGUSR1);
	ck_assert_int_eq(strtol(string_at(incident, "kills.0.sender.id"), NULL, 10), killer->pid);
	ck_assert_str_eq(string_at(incident, "kills.0.sender.name"), "sh");
}
END_TEST

TEST_SUITE(signals, the_sender_of_a_fatal_signal_is_named);

static int64_t number_in(const char *directory, const char *file, const char *key)
{
	const char *found = strstr(file_read(text_format("%s/%s", directory, file)), key);

	ck_assert_ptr_nonnull(found);
	return strtoll(found + strlen(key), NULL, 10);
}

/* tests/tools/cgroup-v1.sh does the same in cgroup v1. */
START_TEST(limits_are_read_and_an_oom_kill_is_explained)
{
	const char *directory = text_format("/sys/fs/cgroup/docker-%s.scope", make_id('1'));
	const char *enter = text_format("echo $$ >%s/cgroup.procs", directory);

	file_write("/sys/fs/cgroup/cgroup.subtree_control", 0, "+cpu +memory");
	assert_succeeds(mkdir(directory, 0755));
	file_write(text_format("%s/cpu.max", directory), 0, "25000 100000");
	file_write(text_format("%s/memory.max", directory), 0, "16M");
	name_in_kubelet(make_id('1'), "shop_prod_app");
	mount_tmpfs("/mnt", "");
	struct server server = server_start(ARGS("--store", "store"));
	struct job *holder = job_start(
		ARGS("sh", "-c",
		     text_format(
			     "%s && burn 200 && dd if=/dev/zero of=/mnt/a bs=1M count=8 2>/dev/null && echo ready && exec pause",
			     enter)),
		NULL);

	job_await(holder, &holder->out, "ready");
	/* The holder may still be throttled during its exec, so the counter is read on both sides.
	 */
	const int64_t before_ns = 1000 * number_in(directory, "cpu.stat", "throttled_usec ");
	const char *text = scrape(&server);
	const int64_t after_ns = 1000 * number_in(directory, "cpu.stat", "throttled_usec ");
	const int64_t used_bytes = number_in(directory, "memory.current", "");

	ck_assert_int_gt(before_ns, 0);
	assert_between(1e9 * series_sum(text, "ptally_container_throttled_seconds_total", NULL),
		       before_ns - 1, after_ns + 1);
	assert_between(series_sum(text, "ptally_container_memory_working_set_bytes", NULL), 8 * MIB,
		       used_bytes + MIB);
	ck_assert(series_sum(text, "ptally_container_cpu_limit_cores", NULL) == 0.25);
	ck_assert(series_sum(text, "ptally_container_memory_limit_bytes", NULL) == 16 * MIB);
	ck_assert_int_eq(
		job_run(ARGS("sh", "-c",
			     text_format(
				     "%s && echo 1000 >/proc/self/oom_score_adj && exec peak 64",
				     enter)),
			NULL)
			->status,
		128 + SIGKILL);
	server_stop(&server);
	assert_succeeds(kill(holder->pid, SIGTERM));
	job_finish(holder);
	json_t *incident = incident_in("--pod", "shop");

	ck_assert_str_eq(string_at(incident, "oom_kills.0.victim.name"), "peak");
	ck_assert_str_eq(string_at(incident, "oom_kills.0.trigger.name"), "peak");
	ck_assert_str_eq(string_at(incident, "oom_kills.0.place"), "prod/shop/app");
	ck_assert_int_eq(int_at(incident, "oom_kills.0.limit_bytes"), 16 * MIB);
	assert_near(int_at(incident, "oom_kills.0.shmem_bytes"), 8 * MIB, MIB);
	assert_between(int_at(incident, "oom_kills.0.holders.0.rss_bytes"), 5 * MIB, 10 * MIB);
	ck_assert_int_gt(int_at(incident, "host.memory_limit_bytes"),
			 int_at(incident, "host.peak_working_set_bytes"));
	assert_succeeds(rmdir(directory));
}
END_TEST

GUEST_SUITE(container_limits, limits_are_read_and_an_oom_kill_is_explained);
