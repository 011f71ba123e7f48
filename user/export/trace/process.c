#include "export/trace/process.h"

#include "analysis/lanes.h"
#include "view/describe.h"

void process_slicer_done(struct process_slicer *slicer)
{
	steps_done(&slicer->steps);
	buffer_done(&slicer->name);
	buffer_done(&slicer->command);
	buffer_done(&slicer->quality_notes);
}

struct bytes process_slice_name(struct process_slicer *slicer, const struct process *process)
{
	slicer->name.length = 0;
	describe_label(&slicer->name, &slicer->steps, process);
	return buffer_bytes(&slicer->name);
}

/* Adds a text argument to the slice, unless the text is empty. */
static void add_text(struct process_slicer *slicer, const char *key, struct bytes text)
{
	if (text.length)
		slicer->args[slicer->arg_count++] = (struct slice_arg){ key, text };
}

static void add_identity(struct process_slicer *slicer, const struct process *process)
{
	const struct process_id creator = process_creator(process);

	slicer->id = format_process_id(process->id);
	slicer->parent = creator.pid ? format_process_id(creator) : (struct label){ "" };
	slicer->status = describe_status(process);
	describe_command(&slicer->command, process->image, false);
	add_text(slicer, "command", buffer_bytes(&slicer->command));
	add_text(slicer, "cwd", text_bytes(process->image ? process->image->cwd : NULL));
	add_text(slicer, "status", bytes_of(slicer->status.text));
	add_text(slicer, "id", bytes_of(slicer->id.text));
	add_text(slicer, "parent", bytes_of(slicer->parent.text));
	if (process->parent && process_id_equal(process->parent->id, creator))
		add_text(slicer, "parent_name", process_name(process->parent));
	add_text(slicer, "container", text_bytes(process->cgroup->places[PLACE_CONTAINER]));
}

int process_slice(struct process_slicer *slicer, const struct process *process,
		  struct slice *ret_slice)
{
	slicer->arg_count = slicer->command.length = slicer->quality_notes.length = 0;
	add_identity(slicer, process);
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct measurement measurement = metric_read(slicer->model, process, metric);

		if (!measurement_has_value(measurement))
			continue;
		slicer->args[slicer->arg_count++] =
			(struct slice_arg){ metrics[metric].key, .number = measurement.value };
		if (measurement_quality(measurement))
			buffer_printf(&slicer->quality_notes, "%s%s: %s",
				      slicer->quality_notes.length ? ", " : "", metrics[metric].key,
				      measurement_quality(measurement));
	}
	add_text(slicer, "inexact", buffer_bytes(&slicer->quality_notes));
	*ret_slice = (struct slice){
		.start_ns = lifetime_start_ns(slicer->model, process),
		.end_ns = lifetime_end_ns(slicer->model, process),
		.category = "process",
		.name = process_slice_name(slicer, process),
		.args = slicer->args,
		.arg_count = slicer->arg_count,
	};
	return slicer->command.failed || slicer->quality_notes.failed ? -ENOMEM : 0;
}
