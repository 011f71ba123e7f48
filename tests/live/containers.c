/* Attribution: made-up layouts on the host; real containers and v1 cgroups in the guests. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>

#include "support/live.h"

#define BURN_MS 30

/* Unique on the host, since --container looks at all of its cgroups. */
static char *make_id(char last)
{
	return text_format("c0ffee%08x%049d%c", (unsigned int)getpid(), 0, last);
}

static char *make_cgroup(const char *path)
{
	char *directory = text_format("%s/%s", sandbox_cgroup()->directory, path);

	output_of(ARGS("mkdir", "-p", directory));
	return directory;
}

static void put_host_file(const char *directory, const char *name, const char *contents)
{
	output_of(ARGS("mkdir", "-p", text_format("host/%s", directory)));
	file_write(text_format("host/%s/%s", directory, name), 0600, contents);
	setenv("PTALLY_HOST_ROOT", absolute_path("host"), 1);
}

static void name_in_docker(const char *id, const char *name)
{
	put_host_file(text_format("var/lib/docker/containers/%s", id), "config.v2.json",
		      text_format("{\"ID\":\"%s\",\"Name\":\"/%s\"}", id, name));
}

/* A command that burns CPU in that cgroup, under a name of its own. */
static char *burner(const char *name, const char *directory)
{
	workload_copy("burn", name);
	return text_format("in-cgroup %s ./%s %d", directory, name, BURN_MS);
}

static struct job *start_recording(const char *const *scope)
{
	struct job *job =
		job_start(args_join(ARGS("ptally", "record", "-o", RECORDING), scope), NULL);

	job_await_ready(job);
	return job;
}

static struct capture stop_recording(struct job *job)
{
	assert_succeeds(kill(job->pid, SIGTERM));
	job_finish(job);
	assert_status(job, 0);
	return (struct capture){ .rows = array_at(document_from(ARGS("ptally", "list", RECORDING)),
						  "processes") };
}

static void assert_container(json_t *row, const char *id, const char *name)
{
	assert_json(row, "container_id", id ? text_format("\"%s\"", id) : "null");
	assert_json(row, "container", name ? text_format("\"%s\"", name) : "null");
}

START_TEST(paths_and_names_reach_the_recording)
{
	const char *outer = make_id('1'), *inner = make_id('2'), *podman = make_id('3');
	const char *script = text_format(
		"%s && %s && %s && %s",
		burner("payload", make_cgroup(text_format("libpod-%s.scope/container", podman))),
		burner("monitor", make_cgroup(text_format("libpod-conmon-%s.scope", podman))),
		burner("nested", make_cgroup(text_format("docker/%s/docker/%s", outer, inner))),
		burner("unnamed", make_cgroup(text_format("docker/%s", outer))));

	name_in_docker(inner, "inner");
	put_host_file("var/lib/containers/storage/overlay-containers", "containers.json",
		      text_format("[{\"id\":\"%s\",\"names\":[\"db\"]}]", podman));
	struct job *job = job_run(ARGS(RUN, "--", "sh", "-c", script), NULL);

	assert_status(job, 0);
	output_of(ARGS("rm", "-r", "host"));
	const struct capture capture = capture_read(job);

	assert_container(row_named(&capture, "payload"), podman, "db");
	assert_container(row_named(&capture, "nested"), inner, "inner");
	assert_container(row_named(&capture, "unnamed"), outer, NULL);
	/* The tests themselves may be running in a container. */
	ck_assert(json_equal(value_at(row_named(&capture, "monitor"), "container_id"),
			     value_at(capture.root, "container_id")));
}
END_TEST

static void assert_scope_refused(const char *wanted, const char *words)
{
	struct job *job =
		job_run(ARGS("ptally", "record", "--container", wanted, "-o", "refused"), NULL);

	assert_status(job, 1);
	assert_contains(job->err.text, words);
	ck_assert(!file_exists("refused"));
}

START_TEST(scope_by_name_and_id)
{
	const char *named = make_id('1'), *other = make_id('2'),
		   *name = text_format("web-%d", getpid());
	const char *by_id = text_format("d%s", make_id('3') + 1);
	const char *script =
		text_format("%s && %s && %s",
			    burner("by-name", make_cgroup(text_format("docker/%s/below", named))),
			    burner("by-id", make_cgroup(text_format("docker-%s.scope", by_id))),
			    burner("outsider", make_cgroup(text_format("docker/%s", other))));

	name_in_docker(named, name);
	assert_scope_refused("no-such-container", "no running container");
	assert_scope_refused(text_format("%.20s", named), "several containers");
	struct job *job = start_recording(
		ARGS("--container", name, "--container", text_format("%.20s", by_id)));

	output_of(ARGS("sh", "-c", script));
	const struct capture capture = stop_recording(job);

	ck_assert_uint_eq(json_array_size(capture.rows), 2);
	assert_container(row_named(&capture, "by-name"), named, name);
	assert_container(row_named(&capture, "by-id"), by_id, NULL);
}
END_TEST

/* The guests have the real thing, below. */
HOST_SUITE(containers, paths_and_names_reach_the_recording, scope_by_name_and_id);

/* Runs a workload under crun, which makes the cgroup and removes it. Returns its status. */
static int run_container(const char *id, const char *program, int argument)
{
	output_of(ARGS("mkdir", "-p", "rootfs"));
	workload_copy(program, text_format("rootfs/%s", program));
	file_write("config.json", 0600,
		   text_format("{\"ociVersion\":\"1.0.0\",\"root\":{\"path\":\"rootfs\"},"
			       "\"process\":{\"cwd\":\"/\",\"args\":[\"/%s\",\"%d\"]},"
			       "\"mounts\":[{\"destination\":\"/proc\",\"type\":\"proc\"},"
			       "{\"destination\":\"/dev\",\"type\":\"tmpfs\"}],"
			       "\"linux\":{\"cgroupsPath\":\"/machine.slice/libpod-%s.scope\","
			       "\"resources\":{\"memory\":{\"limit\":16777216}},"
			       "\"namespaces\":[{\"type\":\"pid\"},{\"type\":\"mount\"},"
			       "{\"type\":\"cgroup\"}]}}",
			       program, argument, id));
	struct job *job = job_run(ARGS("crun", "run", id), NULL);

	ck_assert_str_eq(job->err.text, "");
	return job->status;
}

static json_t *group_keyed(json_t *summary, const char *key)
{
	json_t *group;
	size_t at;

	json_array_foreach(array_at(summary, "groups"), at, group)
		if (!strcmp(string_at(group, "key"), key))
			return group;
	ck_abort_msg("no group '%s' in %s", key, document_show(summary));
	return NULL;
}

START_TEST(crun_containers_and_an_oom_kill)
{
	const char *worker = make_id('1'), *glutton = make_id('2');

	put_host_file("var/lib/containers/storage/overlay-containers", "containers.json",
		      text_format("[{\"id\":\"%s\",\"names\":[\"worker\"]},"
				  "{\"id\":\"%s\",\"names\":[\"glutton\"]}]",
				  worker, glutton));
	struct job *job = start_recording(ARGS("--all"));

	ck_assert_int_eq(run_container(worker, "burn", 200), 0);
	ck_assert_int_eq(run_container(glutton, "peak", 64), 128 + SIGKILL);
	ck_assert_int_eq(job_run(ARGS("sh", "-c", "kill -KILL $$"), NULL)->status, 128 + SIGKILL);
	const struct capture capture = stop_recording(job);
	json_t *victim = row_named(&capture, "peak");

	assert_container(row_named(&capture, "burn"), worker, "worker");
	assert_container(victim, glutton, "glutton");
	assert_json(victim, "oom_killed", "true");
	ck_assert_int_eq(int_at(victim, "signal"), SIGKILL);
	ck_assert_uint_eq(text_count(output_of(ARGS("ptally", "list", RECORDING, "--top", "1000")),
				     "OOM-killed"),
			  1);
	assert_matches(output_of(ARGS("ptally", "events", RECORDING, "--failed")),
		       "OOM-killed.*peak|peak.*OOM-killed");

	json_t *summary = document_from(ARGS("ptally", "summary", RECORDING, "--by", "container"));

	ck_assert_int_ge(int_at(group_keyed(summary, "worker"), "sum"), 200 * NS_PER_MS);
}
END_TEST

GUEST_SUITE(runtime, crun_containers_and_an_oom_kill);

/* Leaves the test's v2 cgroup for the root, where a v1 cgroup is all that says anything. */
static char *in_v1_cgroup(const char *name, const char *path)
{
	output_of(ARGS("mkdir", "-p", text_format("/run/v1%s", path)));
	workload_copy("burn", name);
	return text_format(
		"echo $$ >/sys/fs/cgroup/cgroup.procs && echo $$ >/run/v1%s/cgroup.procs "
		"&& exec ./%s %d",
		path, name, BURN_MS);
}

START_TEST(v1_cgroups_in_the_v2_root)
{
	const char *id = make_id('1'), *path = text_format("/docker/%s", id);

	mount_tmpfs("/run", "");
	assert_succeeds(mkdir("/run/v1", 0755));
	assert_succeeds(mount("cgroup", "/run/v1", "cgroup", 0, "none,name=systemd"));
	const char *service = in_v1_cgroup("service", "/system.slice/a.service");
	const char *contained = in_v1_cgroup("contained", path);

	name_in_docker(id, "legacy");
	struct job *job =
		start_recording(ARGS("--container", "legacy", "--cgroup", "/run/v1/system.slice"));

	output_of(ARGS("sh", "-c", service));
	output_of(ARGS("sh", "-c", contained));
	const struct capture capture = stop_recording(job);
	json_t *summary = document_from(ARGS("ptally", "summary", RECORDING, "--by", "cgroup"));

	ck_assert_str_eq(string_at(row_named(&capture, "service"), "cgroup"),
			 "/system.slice/a.service");
	assert_container(row_named(&capture, "contained"), id, "legacy");
	ck_assert_uint_eq(size_at(summary, "groups"), 2);
	ck_assert_int_ge(int_at(group_keyed(summary, path), "sum"), BURN_MS * NS_PER_MS / 2);
}
END_TEST

/* A v1 hierarchy with cgroups in it outlives its mount. */
LAST_GUEST_SUITE(hybrid, v1_cgroups_in_the_v2_root);
