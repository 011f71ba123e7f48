/*
 * The counters of most processes are read just twice: at their exec and at their end. Such a
 * process needs no struct thread. The charge from its exec is held, and is added to its cost
 * together with the last one. If anything else happens in between, the thread is created after all.
 * Observers get the same charges at the same moments in either case.
 */
#include "model/internal.h"

bool may_hold_charges(const struct model *model)
{
	const uint32_t needs_each_charge = MODEL_KEEP_THREADS | MODEL_KEEP_SEGMENTS |
					   MODEL_KEEP_SAMPLES | MODEL_KEEP_TRANSITIONS |
					   MODEL_KEEP_WAIT_TOTALS;

	return model->options.is_read_at_end && !keeps(model, needs_each_charge) &&
	       !is_narrowed(model) && !(model->capture.flags & CAPTURE_STATES);
}

/*
 * Returns whether the usage is the main thread's and is in no keyframe, and the process is in no
 * container and has never changed its cgroup.
 */
static bool is_plain_usage(const struct model *model, const struct process *process,
			   const struct thread_usage *usage)
{
	return usage->tid == process->id.pid && usage->start_ns == process->id.start_ns &&
	       !process->detail->moved_ns && !process->cgroup->container_id && !model->in_keyframe;
}

static inline int announce_charge(struct model *model, struct process *process,
				  struct charge *charge, uint64_t read_at_ns)
{
	if (!ingest_of(model)->observers_of[CHANGE_CHARGED])
		return 0;
	charge->image = process_image_at(process, charge->to_ns);
	charge->cgroup = process->cgroup;
	charge->from_ns =
		last_read_ns(model, MAX(read_at_ns, model->capture.start_ns), charge->to_ns);
	return NOTIFY(model, CHANGE_CHARGED, .process = process, .time_ns = charge->to_ns,
		      .charge = charge);
}

int apply_exec_usage(struct model *model, struct process *process, const struct thread_usage *usage,
		     uint64_t time_ns)
{
	const uint64_t cpu_ns = usage->counters.value[COUNTER_CPU_NS];

	if (!ingest_of(model)->holds_charges || process->detail->threads ||
	    process->detail->held_charge || usage->flags != USAGE_VALID || usage->end_ns ||
	    !cpu_ns || time_ns < process->id.start_ns || !is_plain_usage(model, process, usage))
		return apply_usage(model, process, usage, time_ns);
	struct charge *charge = arena_alloc_dirty(&ingest_of(model)->memory, sizeof(*charge));
	const uint64_t system_ns = system_time_ns(usage->counters.value);

	if (!charge)
		return -ENOMEM;
	note_cpu_demand(model, &usage->counters);
	process->detail->held_charge = charge;
	charge->to_ns = time_ns;
	charge->cost = usage->counters;
	charge->cost.value[COUNTER_SYSTEM_NS] = system_ns;
	charge->cost.value[COUNTER_USER_NS] = cpu_ns - system_ns;
	return announce_charge(model, process, charge, process->id.start_ns);
}

static int add_held_cost(struct model *model, struct process *process)
{
	struct charge *held = MOVE_POINTER(process->detail->held_charge);
	const int result = add_to_cost(model, process, &held->cost);

	arena_give(&ingest_of(model)->memory, held, sizeof(*held));
	return result;
}

int apply_usage_after_held(struct model *model, struct process *process,
			   const struct thread_usage *usage, uint64_t time_ns)
{
	struct charge *held = process->detail->held_charge;
	const uint64_t read_at_ns = held->to_ns;
	struct charge last;

	if (usage->flags != (USAGE_VALID | USAGE_FINAL | USAGE_CLOSES) || process->threads > 1 ||
	    !(process->flags & PROCESS_EXITED) || !is_plain_usage(model, process, usage))
		return apply_usage(model, process, usage, time_ns);
	/* This makes the held cost that of the whole life. */
	const bool has_grown =
		advance_counters(held->cost.value, usage->counters.value, last.cost.value);

	last.to_ns = usage->end_ns ?: time_ns;
	note_cpu_demand(model, &last.cost);
	if (add_held_cost(model, process) < 0)
		return -ENOMEM;
	return has_grown ? announce_charge(model, process, &last, read_at_ns) : 0;
}

int give_held_charge_to_thread(struct model *model, struct process *process)
{
	const struct charge *held = process->detail->held_charge;
	struct thread *thread = add_thread(model, process, process->id.pid, process->id.start_ns);

	if (!thread)
		return -ENOMEM;
	thread->seen = held->cost;
	thread->read_at_ns = MAX(thread->read_at_ns, held->to_ns);
	return note_usage_in_waits(model, thread, held->to_ns, false) ?:
									add_held_cost(model, process);
}
