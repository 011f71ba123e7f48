#include "export/trace/process.h"

#include "analysis/lanes.h"
#include "view/describe.h"

int process_slicer_init(struct process_slicer *slicer, const struct model *model)
{
	slicer->model = model;
	return steps_build(model, &slicer->steps);
}

void process_slicer_done(struct process_slicer *slicer)
{
	steps_done(&slicer->steps);
	buffer_done(&slicer->title);
	buffer_done(&slicer->command);
	buffer_done(&slicer->quality_notes);
}

void describe_process_slice(const struct process_slicer *slicer, const struct process *process,
			    struct buffer *out)
{
	describe_label(out, &slicer->steps, process);
}

static size_t add_text(struct process_slicer *slicer, size_t count, const char *key,
		       struct bytes text)
{
	if (!text.length)
		return count;
	slicer->args[count] = (struct slice_arg){ key, text };
	return count + 1;
}

static size_t add_identity(struct process_slicer *slicer, const struct process *process)
{
	const struct process_id creator = process_creator(process);
	size_t count = 0;

	slicer->id = format_process_id(process->id);
	slicer->parent = creator.pid ? format_process_id(creator) : (struct label){ "" };
	slicer->status = describe_status(process);
	describe_command(&slicer->command, process->image, false);
	count = add_text(slicer, count, "command", buffer_bytes(&slicer->command));
	count = add_text(slicer, count, "cwd",
			 text_bytes(process->image ? process->image->cwd : NULL));
	count = add_text(slicer, count, "status", bytes_of(slicer->status.text));
	count = add_text(slicer, count, "id", bytes_of(slicer->id.text));
	count = add_text(slicer, count, "parent", bytes_of(slicer->parent.text));
	if (process->parent && process_id_equal(process->parent->id, creator))
		count = add_text(slicer, count, "parent_name", process_name(process->parent));
	return add_text(slicer, count, "container",
			text_bytes(process->cgroup->container ?: process->cgroup->container_id));
}

int process_slice(struct process_slicer *slicer, const struct process *process,
		  struct slice *ret_slice)
{
	slicer->title.length = slicer->command.length = slicer->quality_notes.length = 0;
	describe_process_slice(slicer, process, &slicer->title);
	size_t count = add_identity(slicer, process);

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct measurement measurement = metric_read(slicer->model, process, metric);

		if (!measurement_has_value(measurement))
			continue;
		slicer->args[count++] =
			(struct slice_arg){ metrics[metric].key, .number = measurement.value };
		if (measurement_quality(measurement))
			buffer_printf(&slicer->quality_notes, "%s%s: %s",
				      slicer->quality_notes.length ? ", " : "", metrics[metric].key,
				      measurement_quality(measurement));
	}
	*ret_slice = (struct slice){
		.start_ns = lifetime_start_ns(slicer->model, process),
		.end_ns = lifetime_end_ns(slicer->model, process),
		.category = "process",
		.name = buffer_bytes(&slicer->title),
		.args = slicer->args,
		.arg_count =
			add_text(slicer, count, "inexact", buffer_bytes(&slicer->quality_notes)),
	};
	return slicer->title.failed || slicer->command.failed || slicer->quality_notes.failed ?
		       -ENOMEM :
		       0;
}
