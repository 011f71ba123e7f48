/* Features are found by probing. For the kernels that are tested, the version says which to expect.
 */
#include <stdlib.h>
#include <sys/personality.h>

#include "support/live.h"

static const char *features_from(const char *const *doctor)
{
	json_t *report = document_from(doctor);

	assert_json(report, "checks.5.status", "\"ok\"");
	assert_json(report, "checks.9.name", "\"features\"");
	assert_json(report, "checks.9.status", "\"ok\"");
	return string_at(report, "checks.9.detail");
}

START_TEST(each_feature_is_found_from_its_version_on)
{
	static const struct {
		const char *name;
		int version;
	} since[] = { { "direct reads", 602 },
		      { "a hook before exec", 610 },
		      { "memory at exit", 616 },
		      { "preemptible hooks", 700 } };
	const char *found = features_from(ARGS("ptally", "doctor"));
	char *rest;
	const long major = strtol(file_read("/proc/sys/kernel/osrelease"), &rest, 10);
	const long version = 100 * major + strtol(rest + 1, NULL, 10);

	for (size_t at = 0; at < COUNT_OF(since); at++)
		ck_assert_msg((strstr(found, since[at].name) != NULL) ==
				      (version >= since[at].version),
			      "'%s' is wrong in: %s", since[at].name, found);
}
END_TEST

static void pretend_to_be_2_6(void)
{
	personality(UNAME26);
}

START_TEST(the_version_number_decides_nothing)
{
	const struct job *doctor = job_run(ARGS("ptally", "doctor"),
					   &(struct job_options){ .prepare = pretend_to_be_2_6 });

	assert_status(doctor, 0);
	assert_contains(doctor->out.text, "Linux 2.6.");
	assert_matches(doctor->out.text, "^ok +programs");
	assert_contains(doctor->out.text, features_from(ARGS("ptally", "doctor")));
}
END_TEST

TEST_SUITE(features, each_feature_is_found_from_its_version_on);
HOST_SUITE(version_number, the_version_number_decides_nothing);
