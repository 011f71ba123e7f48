/*
 * file-log RECORDING_OR_STORE [SINCE_S UNTIL_S]: prints the model's file log. Files and versions
 * are given by index.
 *
 *   file FILE PATH [removed]
 *   replaces|updates|inherits|names PROGRAM FILE PATH    in order of time
 *   reads PROGRAM FILE PATH vVERSION SIZE                with the path under which it was read
 *   seen PATH NS                                         when a version was first read
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "model/model.h"
#include "recording/reader.h"
#include "recording/store_reader.h"

static void print_access(const struct model *model, const char *verb, struct process_id id,
			 uint32_t file, const struct text *path)
{
	const struct bytes name = process_name(model_find(model, id));

	printf("%s %.*s %u %s", verb, (int)name.length, name.data, file, path->data);
}

static void print_log(const struct model *model)
{
	static const char *const verbs[] = { "replaces", "updates", "inherits", "names" };
	const struct file_log *log = &model->files;

	VECTOR_FOR_EACH(file, &log->files)
		printf("file %td %s%s\n", file - log->files.items, file->path->data,
		       file->is_removed ? " removed" : "");
	VECTOR_FOR_EACH(write, &log->writes) {
		print_access(model, verbs[write->kind], write->process, write->file,
			     log->files.items[write->file].path);
		putchar('\n');
	}
	VECTOR_FOR_EACH(reads, &log->reads)
		for (uint32_t at = reads->first; at < reads->first + reads->count; at++) {
			const uint32_t index = log->read_versions.items[at];
			const struct file_version *version = &log->versions.items[index];

			print_access(model, "reads", reads->process, version->file, version->path);
			printf(" v%u %" PRIu64 "\n", index, version->size_bytes);
		}
	VECTOR_FOR_EACH(version, &log->versions)
		printf("seen %s %" PRIu64 "\n", version->path->data, version->seen_ns);
}

static int read_input(const char *path, struct model *model, struct failure *failure)
{
	struct reader_summary summary;
	struct stat status;

	if (stat(path, &status) < 0)
		err(1, "%s", path);
	if (S_ISDIR(status.st_mode))
		return store_read(&(struct store_query){ path }, model_sink(model), failure);
	return recording_read(open(path, O_RDONLY), model_sink(model), true, &summary, failure);
}

int main(int argc, char **argv)
{
	struct model_options options = { .keep = MODEL_KEEP_FILES };
	struct failure failure = { "" };

	if (argc != 2 && argc != 4)
		errx(2, "expected a recording or a store, and perhaps a window");
	if (argc == 4) {
		options.since = (struct instant){ INSTANT_OFFSET,
						  .ns = strtoull(argv[2], NULL, 10) * NS_PER_S };
		options.until = (struct instant){ INSTANT_OFFSET,
						  .ns = strtoull(argv[3], NULL, 10) * NS_PER_S };
	}
	CLEANUP(model_freep) struct model *model = model_new(&options);

	if (!model || read_input(argv[1], model, &failure) < 0 || model_finish(model) < 0)
		errx(1, "%s: %s", argv[1], failure.text);
	print_log(model);
	return 0;
}
