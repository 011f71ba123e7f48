#include "support/recording.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "support/live.h"

void share_one_cpu_with(pid_t pid)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	assert_succeeds(sched_setaffinity(0, sizeof(cpus), &cpus));
	assert_succeeds(sched_setaffinity(pid, sizeof(cpus), &cpus));
}

void await_off_cpu(pid_t pid)
{
	const char *path = text_format("/proc/%d/syscall", pid);

	assert_eventually(!strstr(file_read(path), "running"), "%d keeps running", pid);
}

char *shell_run(struct shell *shell, const char *command)
{
	const size_t from = shell->job->out.size;

	job_send(shell->job, text_format("%s\necho @done\n", command));
	job_await(shell->job, &shell->job->out, "@done\n");
	if (shell->pid)
		await_off_cpu(shell->pid);
	return strndup(shell->job->out.text + from,
		       shell->job->out.awaited - from - strlen("@done\n"));
}

struct shell shell_start(const char *cgroup_name)
{
	struct shell shell = { .cgroup = cgroup_create(cgroup_name) };

	shell.job = job_start(ARGS("in-cgroup", shell.cgroup.directory, "sh"), NULL);
	shell.pid = (pid_t)strtol(shell_run(&shell, "echo $$"), NULL, 10);
	shell.pid_text = text_format("%d", shell.pid);
	await_off_cpu(shell.pid);
	return shell;
}

pid_t shell_start_sleeper(struct shell *shell, const char *program, const char *arguments)
{
	const char *printed = shell_run(shell, text_format("%s %s & echo $!", program, arguments));
	const pid_t pid = (pid_t)strtol(printed, NULL, 10);
	const char *name_path = text_format("/proc/%d/comm", pid);
	const char *status_path = text_format("/proc/%d/status", pid);

	assert_eventually(!strncmp(file_read(name_path), program, strnlen(program, 15)) &&
				  strstr(file_read(status_path), "S (sleeping)"),
			  "%s did not go to sleep", program);
	await_off_cpu(pid);
	return pid;
}

struct job *recorder_start(const char *file, const char *const *arguments)
{
	struct job *job =
		job_start(args_join(ARGS("ptally", "record", "-o", file), arguments), NULL);

	job_await_ready(job);
	return job;
}

void recorder_pause(const struct job *recorder)
{
	siginfo_t info;

	assert_succeeds(kill(recorder->pid, SIGSTOP));
	assert_succeeds(waitid(P_PID, (id_t)recorder->pid, &info, WSTOPPED));
}

void recorder_finish(struct job *recorder)
{
	assert_succeeds(kill(recorder->pid, SIGTERM));
	assert_succeeds(kill(recorder->pid, SIGCONT));
	job_finish(recorder);
	assert_status(recorder, 0);
}

struct capture recording_read(const char *file)
{
	const struct capture capture = {
		.report = document_from(ARGS("ptally", "report", file)),
		.rows = array_at(document_from(ARGS("ptally", "list", file)), "processes"),
	};
	json_t *loss = value_at(capture.report, "loss"), *seen = json_object(), *total, *row;
	const char *counter;
	size_t at;

	json_object_foreach(value_at(capture.report, "totals"), counter, total) {
		const char *reason = json_string_value(json_object_get(total, "reason"));

		if (reason && !strcmp(reason, "needs_network"))
			continue;
		int64_t sum = int_at(loss, counter);

		json_array_foreach(capture.rows, at, row)
			sum += json_integer_value(json_object_get(row, counter));
		ck_assert_msg(sum == int_at(total, "value"), "rows and loss miss the total of %s",
			      counter);
	}
	json_array_foreach(capture.rows, at, row)
		json_object_set(seen, json_string_value(json_object_get(row, "id")), row);
	ck_assert_uint_eq(json_object_size(seen), json_array_size(capture.rows));
	ck_assert_int_eq(int_at(capture.report, "processes"),
			 (int64_t)json_array_size(capture.rows) + int_at(loss, "processes"));
	return capture;
}

void assert_cpu_is(const struct capture *capture, int64_t truth_ns)
{
	ck_assert_int_gt(truth_ns, 0);
	assert_json(capture->report, "totals.cpu_ns.partial", "false");
	assert_near(capture_total(capture, "cpu_ns"), truth_ns, truth_ns / 1000);
}
