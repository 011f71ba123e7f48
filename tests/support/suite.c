#include "support/suite.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_TESTS 4096
#define MAX_NAME 256
#define MAX_MESSAGE_BYTES 65536

struct entry {
	const char *suite;
	const TTest *test;
	enum suite_place place;
	size_t order;
	bool selected;
};

static struct entry entries[MAX_TESTS];
static size_t entry_count;

void suite_register(const char *name, enum suite_place place, const TTest *const *tests,
		    size_t count)
{
	if (count > MAX_TESTS - entry_count) {
		fprintf(stderr, "too many tests: raise MAX_TESTS in %s\n", __FILE__);
		exit(EXIT_FAILURE);
	}
	for (size_t i = 0; i < count; i++, entry_count++)
		entries[entry_count] = (struct entry){
			.suite = name, .test = tests[i], .place = place, .order = entry_count
		};
}

bool in_guest(void)
{
	return getenv("PTALLY_TEST_GUEST") != NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = (a->place == SUITE_GUEST_LAST) - (b->place == SUITE_GUEST_LAST);

	if (!order)
		order = strcmp(a->suite, b->suite);
	return order ? order : (a->order > b->order) - (a->order < b->order);
}

static bool select_matching(const char *pattern)
{
	bool found = false;

	for (struct entry *entry = entries; entry < entries + entry_count; entry++) {
		char name[MAX_NAME];

		snprintf(name, sizeof(name), "%s.%s", entry->suite, entry->test->name);
		if (fnmatch(pattern, entry->suite, 0) == 0 || fnmatch(pattern, name, 0) == 0)
			found = entry->selected = true;
	}
	if (!found)
		fprintf(stderr, "no test matches '%s'; --list names them all\n", pattern);
	return found;
}

static const char *reason_not_to_run(const struct entry *entry)
{
	if (entry->place == SUITE_ANYWHERE)
		return NULL;
	if (entry->place == SUITE_WITH_OVERLAY)
		return in_guest() && access(OVERLAY_MODULE, F_OK) < 0 ? "no overlayfs module" :
									NULL;
	if (entry->place == SUITE_HOST)
		return in_guest() ? "host only" : NULL;
	return in_guest() ? NULL : "guest only";
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* This is static so that LeakSanitizer, in the forked test, does not report it as a leak. */
static SRunner *runner;

static bool run_entry(const struct entry *entry, const struct suite_hooks *hooks)
{
	Suite *suite = suite_create(entry->suite);
	TCase *tcase = tcase_create(entry->test->name);
	double start_s = now_s();
	TestResult **failures;
	bool has_passed;

	tcase_set_timeout(tcase, hooks->timeout_s);
	if (hooks->enter)
		tcase_add_checked_fixture(tcase, hooks->enter, NULL);
	tcase_add_test(tcase, entry->test);
	suite_add_tcase(suite, tcase);
	runner = srunner_create(suite);

	if (hooks->before)
		hooks->before();
	srunner_run(runner, entry->suite, entry->test->name, CK_SILENT);
	if (hooks->after)
		hooks->after();

	has_passed = srunner_ntests_run(runner) == 1 && !srunner_ntests_failed(runner);
	failures = srunner_failures(runner);
	printf("%-7s %s.%s (%.1f s)\n", has_passed ? "ok" : "FAIL", entry->suite, entry->test->name,
	       now_s() - start_s);
	for (int i = 0; i < srunner_ntests_failed(runner); i++)
		printf("        %s:%d: %s\n", tr_lfile(failures[i]), tr_lno(failures[i]),
		       tr_msg(failures[i]));
	free(failures);
	srunner_free(runner);
	return has_passed;
}

static int run_selected(const struct suite_hooks *hooks)
{
	unsigned int passed = 0, failed = 0, not_run = 0;

	for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
		const char *reason = reason_not_to_run(entry);

		if (!entry->selected)
			continue;
		if (reason) {
			printf("not run %s.%s (%s)\n", entry->suite, entry->test->name, reason);
			not_run++;
		} else if (run_entry(entry, hooks)) {
			passed++;
		} else {
			failed++;
		}
	}
	printf("%u passed, %u failed, %u not run here\n", passed, failed, not_run);
	return passed && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int suite_main(int argc, char **argv, const struct suite_hooks *hooks)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	check_set_max_msg_size(MAX_MESSAGE_BYTES);
	qsort(entries, entry_count, sizeof(*entries), compare_entries);

	if (argc == 2 && strcmp(argv[1], "--list") == 0) {
		for (size_t i = 0; i < entry_count; i++)
			printf("%s.%s\n", entries[i].suite, entries[i].test->name);
		return EXIT_SUCCESS;
	}
	if (argc == 1 && !select_matching("*"))
		return EXIT_FAILURE;
	for (int i = 1; i < argc; i++)
		if (!select_matching(argv[i]))
			return EXIT_FAILURE;
	return run_selected(hooks);
}
