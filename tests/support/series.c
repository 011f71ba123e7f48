#include "support/series.h"

#include "support/text.h"

json_t *series_named(json_t *history, const char *name)
{
	json_t *found = NULL, *recorder;
	size_t i, count = 0;

	json_array_foreach(array_at(history, "recorders"), i, recorder) {
		if (strcmp(string_at(recorder, "name"), name) == 0) {
			found = recorder;
			count++;
		}
	}
	ck_assert_msg(count == 1, "%zu recorders are named %s", count, name);
	return found;
}

json_t *exported_trace(const char *format)
{
	struct job *job =
		job_run(ARGS("ptally", "export", RECORDING, "--format", format, "-o", "-"), NULL);

	assert_status(job, 0);
	return strcmp(format, "chrome") == 0 ? trace_from_chrome(job->out.text) :
					       trace_from_perfetto(job->out.text, job->out.size);
}
