/* The sudo helper does only what the command line would, and only for the user who ran sudo. */
#include <stdlib.h>

#include "launch/helper.h"
#include "support/live.h"

static const struct job_options as_user = { .prepare = user_become };

struct listener {
	int fd;
	const char *name;
};

/* The socket belongs to whoever calls listen(). */
static struct listener listen_as(uid_t uid)
{
	static uint32_t count;
	const struct listener listener = { socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
					   text_format("ptally-test-%d-%u", getpid(), count++) };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t length = strlen(listener.name);

	memcpy(address.sun_path + 1, listener.name, length);
	assert_succeeds(bind(listener.fd, (const struct sockaddr *)&address,
			     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)));
	assert_succeeds(seteuid(uid));
	const int result = listen(listener.fd, 1);

	assert_succeeds(seteuid(0));
	assert_succeeds(result);
	return listener;
}

static struct job *start_helper(const struct listener *listener)
{
	return job_run(ARGS("env", text_format("SUDO_UID=%d", USER_UID), "ptally", HELPER_COMMAND,
			    listener->name),
		       NULL);
}

/* Plays the launcher's part up to the reply, and returns the socket. */
static int ask(struct capture_options options, struct helper_reply *ret_reply)
{
	const struct listener listener = listen_as(USER_UID);
	const struct job *helper = start_helper(&listener);

	assert_status(helper, 0);
	const int fd = accept(listener.fd, NULL, NULL);

	options.interval_ns = NS_PER_S;
	ck_assert_int_eq(write(fd, &options, sizeof(options)), sizeof(options));
	ck_assert_int_eq(recv(fd, ret_reply, sizeof(*ret_reply), MSG_WAITALL), sizeof(*ret_reply));
	return fd;
}

static void assert_refused(struct capture_options options, const char *cause)
{
	struct helper_reply reply;

	close(ask(options, &reply));
	ck_assert_msg(reply.error < 0, "the helper did not refuse: %s", cause);
	assert_contains(reply.failure.text, cause);
}

START_TEST(sizes_have_the_limits_of_the_command_line)
{
	assert_refused((struct capture_options){ .ring_bytes = 32 * KIB }, "--buffer-size");
	assert_refused((struct capture_options){ .ring_bytes = 2048 * MIB }, "--buffer-size");
	assert_refused((struct capture_options){ .ring_bytes = UINT64_MAX }, "--buffer-size");
	assert_refused((struct capture_options){ .max_tasks = UINT32_MAX }, "--max-tasks");
	assert_refused((struct capture_options){ .scope.is_all = true }, "its caller's processes");
}
END_TEST

START_TEST(a_flag_is_zero_or_one)
{
	struct capture_options options = { 0 };

	memset(&options.has_files, 2, sizeof(bool));
	assert_refused(options, "options are damaged");
}
END_TEST

START_TEST(socket_of_another_user_is_refused)
{
	const struct listener listener = listen_as(USER_UID + 1);
	const struct job *helper = start_helper(&listener);

	assert_status(helper, 1);
	assert_contains(helper->err.text, "not to the user who ran sudo");
	helper = job_run(ARGS("ptally", HELPER_COMMAND, listener.name), NULL);
	assert_status(helper, 1);
	assert_contains(helper->err.text, "SUDO_UID");
}
END_TEST

static struct job *start_daemon(const struct job_options *options)
{
	struct job *daemon = job_start(ARGS("converse"), options);

	job_await(daemon, &daemon->out, "listening\n");
	return daemon;
}

START_TEST(only_own_processes_can_be_included)
{
	user_create(SUDO_WITHOUT_PASSWORD);
	const char *foreign = text_format("%d", start_daemon(NULL)->pid);
	const char *own = text_format("%d", start_daemon(&as_user)->pid);
	struct job *job = job_run(ARGS(RUN, "--include", foreign, "--", "noop"), &as_user);

	assert_status(job, 125);
	assert_matches(job->err.text, "another user.*sudo ptally run");
	job = job_run(ARGS(RUN, "--include", own, "--", "noop"), &as_user);
	assert_status(job, 0);
	assert_contains(output_of(ARGS("ptally", "list", RECORDING)), "converse");
}
END_TEST

/* Returns whether the recording that the helper sends has a row for the command. */
static bool serves_command(const struct job *command)
{
	const struct helper_request requests[] = { { HELPER_START },
						   { HELPER_ADD_COMMAND, (uint32_t)command->pid },
						   { HELPER_FINISH } };
	struct helper_reply reply;
	const int fd = ask((struct capture_options){ 0 }, &reply);
	FILE *recording = fopen(RECORDING, "we");
	char block[4096];

	ck_assert_int_eq(reply.error, 0);
	ck_assert_int_eq(write(fd, requests, sizeof(requests)), sizeof(requests));
	for (ssize_t length; (length = read(fd, block, sizeof(block))) > 0;)
		ck_assert_int_eq(fwrite(block, 1, (size_t)length, recording), length);
	assert_succeeds(fclose(recording));
	return strstr(job_run(ARGS("ptally", "list", RECORDING), NULL)->out.text, "converse");
}

START_TEST(only_an_own_process_can_be_the_command)
{
	user_create(NULL);
	ck_assert(serves_command(start_daemon(&as_user)));
	ck_assert(!serves_command(start_daemon(NULL)));
}
END_TEST

/* Too few descriptors are a way to make libbpf complain. */
START_TEST(debug_messages_reach_the_user)
{
	static const char script[] = "ulimit -n 24; exec ptally run -- noop";

	/* This is the narrow rule that the manual gives. */
	user_create(USER_NAME " ALL=(root) NOPASSWD: /run/build/ptally capture-helper *\n");
	const struct job *quiet = job_run(ARGS("sh", "-c", script), &as_user);
	const struct job *loud =
		job_run(ARGS("env", "PTALLY_DEBUG=1", "sh", "-c", script), &as_user);

	assert_contains(quiet->err.text, "cannot load the BPF programs");
	assert_lacks(quiet->err.text, "libbpf: ");
	assert_contains(loud->err.text, "libbpf: ");
}
END_TEST

/* Like sudo-rs, this sudo reports a wrong password on standard error and then reads another. */
START_TEST(sudo_is_heard_while_it_waits)
{
	user_create(NULL);
	file_write("sudo", 0755, "#!/bin/sh\necho 'try again' >&2\nexec linger\n");
	struct job *job =
		job_start(ARGS("sh", "-c", "PATH=.:$PATH exec ptally run -- noop"), &as_user);

	job_await(job, &job->err, "try again\n");
}
END_TEST

HOST_SUITE(helper, sizes_have_the_limits_of_the_command_line, a_flag_is_zero_or_one,
	   socket_of_another_user_is_refused, only_own_processes_can_be_included,
	   only_an_own_process_can_be_the_command, debug_messages_reach_the_user,
	   sudo_is_heard_while_it_waits);
