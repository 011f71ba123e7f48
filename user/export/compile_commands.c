/* Writes a compilation database, which clangd and clang-tidy read as compile_commands.json. */
#include "analysis/build/args_summary.h"
#include "base/failure.h"
#include "base/paths.h"
#include "encode/json.h"
#include "export/export.h"

struct database {
	struct json json;
	struct steps steps;
	struct buffer path;
	size_t entries;
};

static void database_done(struct database *database)
{
	steps_done(&database->steps);
	buffer_done(&database->path);
}

/*
 * Returns whether the process may be a compiler driver, or a cache in front of one. A script such
 * as libtool is not, because it changes the arguments.
 */
static bool may_compile(const struct steps *steps, const struct process *process)
{
	if (!has_own_command(process) || !process->image->args || !process->image->cwd ||
	    tool_role(process_name(process)) != ROLE_OTHER ||
	    script_of_image(process->image).name.data)
		return false;
	const struct target target = target_of_image(process->image);
	const struct step *step = step_of(steps, process);

	return !target.only_preprocesses && target.part == PART_NONE &&
	       (target.kind == TARGET_SOURCE || target.has_several_sources ||
		(step && step->head == process && step->kind == TARGET_SOURCE));
}

/* Writes the command for one source, without the other sources that it names. */
static void write_entry(struct database *database, const struct image *image, struct bytes source)
{
	struct json *json = &database->json;
	struct bytes words = image_args(image);
	struct bytes unseen = args_after_program(image_name(image), words);
	struct bytes next = { 0 };

	database->path.length = 0;
	path_resolve(&database->path, text_bytes(image->cwd), source);
	if (is_trial_source(buffer_bytes(&database->path)))
		return;
	database->entries++;
	json_begin_object(json, NULL);
	json_bytes(json, "directory", text_bytes(image->cwd));
	json_bytes(json, "file", buffer_bytes(&database->path));
	json_begin_array(json, "arguments");
	(void)next_source(&unseen, &next);
	for (struct bytes word; bytes_split(&words, '\0', &word);) {
		if (word.data != next.data || word.data == source.data)
			json_bytes(json, NULL, word);
		if (word.data == next.data)
			(void)next_source(&unseen, &next);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_entries(struct database *database, const struct process *process)
{
	const struct image *image = process->image;
	struct bytes rest = args_after_program(image_name(image), image_args(image));
	const struct bytes target = target_of(&database->steps, process);
	struct bytes source;

	if (image->flags & IMAGE_ARGS_CUT) {
		log_warning(
			"the command of %s is too long to have been recorded whole, so it is left out",
			format_process_id(process->id).text);
		return;
	}
	/* The source may be in a response file, or have an unusual extension. */
	if (!next_source(&rest, &source)) {
		if (target.length && !bytes_is(process_name(process), "javac"))
			write_entry(database, image, target);
		return;
	}
	do
		write_entry(database, image, source);
	while (next_source(&rest, &source));
}

static int write_database(FILE *file, const struct export_request *request)
{
	const struct model *model = request->model;
	CLEANUP(database_done) struct database database = { .json = { file, .line_depth = 1 } };
	/* By process index: it, or one of its ancestors, is in the database. */
	CLEANUP_FREE bool *is_covered = calloc(model->processes.count + 1, sizeof(*is_covered));

	if (!is_covered || steps_build(model, &database.steps) < 0)
		return -ENOMEM;
	json_begin_array(&database.json, NULL);
	for (size_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);

		is_covered[at] = older_parent(process) && is_covered[process->parent->index] &&
				 process->id.start_ns >= process->parent->image->start_ns;
		if (is_covered[at] || !may_compile(&database.steps, process))
			continue;
		is_covered[at] = true;
		write_entries(&database, process);
	}
	json_end_array(&database.json);
	if (!database.entries)
		log_warning(
			"the recording has no compiler's command; record a clean build, without --no-args");
	return json_finish(&database.json) < 0 || database.path.failed ? -ENOMEM : 0;
}

const struct exporter compile_commands_exporter = { .keep = MODEL_KEEP_ARGS | MODEL_KEEP_IMAGES,
						    .write = write_database };
