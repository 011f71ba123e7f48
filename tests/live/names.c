/* The names of scripts, in the readers and in the live commands. */
#include "support/live.h"
#include "support/recording.h"
#include "support/scrape.h"

static void write_scripts(void)
{
	file_write("first", 0755, "#!/usr/bin/env sh\n:\n");
	file_write("second", 0755, "#!/usr/bin/env sh\n:\n");
	file_write("plain.sh", 0644, ":\n");
}

START_TEST(scripts_have_their_own_names)
{
	write_scripts();
	struct capture capture = capture_run(
		ARGS(RUN, "--", "sh", "-c", "./first; ./second; sh -e plain.sh; exit 0"));
	const char *scripts = output_of(ARGS("ptally", "summary", "--by", "script", RECORDING));

	assert_json(row_named(&capture, "first"), "script", "\"first\"");
	assert_json(row_named(&capture, "second"), "script", "\"second\"");
	assert_json(capture.root, "script", "null");
	assert_matches(scripts, "^plain.sh +1 ");
	assert_matches(scripts, "^first +1 ");
	assert_matches(output_of(ARGS("ptally", "summary", RECORDING)), "^second +1 ");
	assert_matches(output_of(ARGS("ptally", "tree", RECORDING)), "(─|-)first$");
	assert_contains(output_of(ARGS("ptally", "list", RECORDING)), "sh [plain.sh]");

	capture = capture_run(ARGS(RUN, "--no-args", "--", "./first"));
	assert_json(capture.root, "name", "\"first\"");
}
END_TEST

START_TEST(live_commands_give_the_same_names)
{
	const struct cgroup cgroup = cgroup_create("watched");
	struct server server = server_start(ARGS("--cgroup", cgroup.directory));
	struct job *events = job_start(
		ARGS("ptally", "events", "--cgroup", cgroup.directory, "--format", "jsonl"), NULL);
	struct job *top = job_start(ARGS("ptally", "top", "--batch", "--cgroup", cgroup.directory,
					 "--interval", "250ms"),
				    NULL);

	job_await_ready(events);
	job_await(top, &top->out, "TREE%");
	file_write("waiter", 0755, "#!/usr/bin/env sh\necho up\nread line\nexit 0\n");
	struct job *script =
		job_start(ARGS("in-cgroup", cgroup.directory, "./waiter", "marker"), NULL);

	job_await(script, &script->out, "up");
	/* Under its interpreter's name, it would be "sh ./waiter marker". */
	job_await(top, &top->out, " waiter marker");
	job_await(top, &top->out, " waiter marker");
	job_close_input(script);
	job_finish(script);
	job_await(events, &events->out, "\"exit\"");
	recorder_finish(events);
	recorder_finish(top);
	assert_matches(events->out.text, "\"exit\".*\"name\": ?\"waiter\"");
	assert_eventually(series_sum(scrape(&server), "ptally_processes_exited_total",
				     ARGS("program=\"waiter\"")) == 1,
			  "serve did not count the script under its name");
	server_stop(&server);
}
END_TEST

/* The guest's env is busybox, which cannot be recognised in a capture without arguments. */
HOST_SUITE(names, scripts_have_their_own_names, live_commands_give_the_same_names);
