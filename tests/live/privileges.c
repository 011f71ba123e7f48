/* What root will not be tricked into, and what the command does not inherit. */
#include <linux/capability.h>
#include <sys/xattr.h>

#include "support/live.h"

START_TEST(root_follows_no_link_of_another_user)
{
	const char *const targets[] = { "planted", "through/victim", "own", "pipe" };

	file_write("victim", 0600, "precious");
	assert_succeeds(symlink("victim", "planted") | symlink(".", "through") |
			symlink("planted", "own") | mkfifo("pipe", 0666));
	assert_succeeds(lchown("planted", USER_UID, 0) | lchown("through", USER_UID, 0) |
			lchown("pipe", USER_UID, 0));
	for (size_t at = 0; at < COUNT_OF(targets); at++) {
		const char *const *const writers[] = {
			ARGS("ptally", "run", "-o", targets[at], "--", "noop"),
			ARGS("ptally", "run", "--json", targets[at], "--", "noop"),
			ARGS("ptally", "record", "--cgroup", "/none", "-o", targets[at]),
			ARGS("ptally", "export", "none", "--format", "chrome", "-o", targets[at]),
		};

		for (size_t writer = 0; writer < COUNT_OF(writers); writer++) {
			const struct job *job = job_run(writers[writer], NULL);

			assert_status(job, writer < 2 ? 125 : 1);
			assert_contains(job->err.text, "of another user");
		}
	}
	const struct job *server =
		job_run(ARGS("ptally", "serve", "--cgroup", cgroup_create("idle").path, "--listen",
			     "127.0.0.1:0", "--store", "through/"),
			NULL);

	assert_status(server, 1);
	assert_contains(server->err.text, "of another user");
	ck_assert_str_eq(file_read("victim"), "precious");
	assert_succeeds(symlink(RECORDING, "trusted"));
	capture_run(ARGS("ptally", "run", "-o", "trusted", "--", "noop"));
}
END_TEST

START_TEST(two_capabilities_suffice_and_stay_behind)
{
	const struct vfs_cap_data grant = {
		.magic_etc = VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE,
		.data[1].permitted = CAP_TO_MASK(CAP_BPF) | CAP_TO_MASK(CAP_PERFMON),
	};

	user_create(NULL);
	output_of(ARGS("cp", text_format("%s/ptally", build_directory()), "granted"));
	assert_succeeds(setxattr("granted", "security.capability", &grant, sizeof(grant), 0));
	struct job *job =
		job_run(ARGS("./granted", "run", "--states", "-o", RECORDING, "--", "sh", "-c",
			     "grep '^Cap[IPEA]' /proc/self/status; ls -l /proc/$$/fd/"),
			&(struct job_options){ .prepare = user_become });

	assert_status(job, 0);
	ck_assert_uint_eq(text_count(job->out.text, "\t0000000000000000\n"), 4);
	ck_assert_uint_eq(text_count(job->out.text, " -> "), 3);
	const struct capture capture = capture_read(job);

	ck_assert_int_eq(int_at(capture.root, "uid"), USER_UID);
}
END_TEST

TEST_SUITE(privileges, two_capabilities_suffice_and_stay_behind);
HOST_SUITE(links, root_follows_no_link_of_another_user);
