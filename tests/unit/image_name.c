#include "capture/image_name.h"

#include "event_builder.h"

#define ARGUMENTS(text) ((struct bytes){ text, sizeof(text) })

START_TEST(programs_without_a_path_go_by_their_first_argument)
{
	const struct bytes by_fd = bytes_of("/proc/self/fd/5");
	const struct bytes args = ARGUMENTS("/usr/bin/crun\0run");

	ck_assert(bytes_is(name_of_executed(by_fd, bytes_of("/memfd:copy:/proc/self/exe"), args),
			   "crun"));
	ck_assert(bytes_is(name_of_executed(by_fd, bytes_of("/"), args), "crun"));
	ck_assert(bytes_is(name_of_executed(by_fd, bytes_of("/bin/runc"), args), "runc"));
}
END_TEST

START_TEST(running_programs_get_their_whole_name_back)
{
	const struct bytes python = bytes_of("/usr/bin/python3.11");

	ck_assert(bytes_is(name_of_running(bytes_of("unattended-upgr"), python,
					   ARGUMENTS("python3\0-u\0/bin/unattended-upgrades")),
			   "unattended-upgrades"));
	ck_assert(bytes_is(name_of_running(bytes_of("sh"), bytes_of("/bin/dash"), ARGUMENTS("-sh")),
			   "sh"));
	ck_assert(bytes_is(name_of_running(bytes_of("renamed"), python, ARGUMENTS("a title")),
			   "python3.11"));
}
END_TEST

TEST_SUITE(image_name, programs_without_a_path_go_by_their_first_argument,
	   running_programs_get_their_whole_name_back);
