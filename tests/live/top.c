/* `top --batch` on a real kernel, held to a cgroup's own count. */
#include <signal.h>
#include <stdlib.h>

#include "support/live.h"

/* The number that is right-aligned under the heading, in the frame's first row. */
static double first_row_at(const char *frame, const char *heading)
{
	const char *headings = strstr(frame, "\n  PID ") + 1;
	const char *row = strchr(headings, '\n') + 1;

	if (*row == '\n' || !*row)
		return 0;
	const char *cell = row + (strstr(headings, heading) - headings) + strlen(heading);

	ck_assert_int_eq(*cell, ' ');
	while (cell[-1] != ' ' && cell[-1] != '=')
		cell--;
	return strtod(cell, NULL);
}

static double span_s(const char *frame)
{
	char *unit;
	const double span = strtod(strstr(frame, "  over ") + strlen("  over "), &unit);

	ck_assert_msg(*unit == 's' || !strncmp(unit, "ms", 2), "%.80s", frame);
	return *unit == 's' ? span : span / 1000;
}

START_TEST(storm_shows_at_its_true_cpu)
{
	struct cgroup cgroup = cgroup_create("truth");
	struct job *top = job_start(ARGS("ptally", "top", "--batch", "--cgroup", cgroup.directory,
					 "--interval", "250ms", "--top", "3"),
				    NULL);
	double tree_s = 0;

	job_await(top, &top->out, "TREE%");
	struct job *storm =
		job_start(ARGS("in-cgroup", cgroup.directory, "storm", "fork", "2000", "1"), NULL);

	job_await(top, &top->out, "storm ×");
	job_await(top, &top->out, "Procs 0 alive, 0 born, 0 ended");
	job_finish(storm);
	assert_status(storm, 0);
	assert_succeeds(kill(top->pid, SIGTERM));
	job_finish(top);
	assert_status(top, 0);
	for (const char *frame = top->out.text; (frame = strstr(frame, "ptally top  ")); frame++)
		tree_s += first_row_at(frame, "TREE%") / 100 * span_s(frame);
	const double true_s = (double)cgroup_cpu_ns(&cgroup) / 1e9;

	ck_assert_double_ge(true_s, 2);
	ck_assert_double_eq_tol(tree_s / true_s, 1, 0.05);
}
END_TEST

HOST_SUITE(top, storm_shows_at_its_true_cpu);
