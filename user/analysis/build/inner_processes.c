#include "analysis/build/inner_processes.h"

#include "analysis/build/args_summary.h"
#include "analysis/build/findings_internal.h"
#include "analysis/footprint.h"
#include "base/clock.h"

/* A process that lived this close to a peak of memory may be named as one of its holders. */
#define PEAK_MARGIN_NS (10 * NS_PER_MS)
/* A process that slept for this long may be named as the cause of idle time. */
#define NOTABLE_SLEEP_NS (100 * NS_PER_MS)

static enum merge_role role_of(struct bytes name)
{
	const enum tool_role role = tool_role(name);

	if (role == ROLE_COMPILER || role == ROLE_ASSEMBLER)
		return MERGE_ROLE_INNER;
	return role == ROLE_SHELL ? MERGE_ROLE_SHELL : MERGE_ROLE_NONE;
}

/*
 * A driver of several sources has a step for each, and one that names none needs its cc1's. For any
 * other, this also notes where its source is.
 */
static bool is_outer_image(struct image *image)
{
	const struct target target = target_of_image(image);

	if (target.kind != TARGET_SOURCE || target.has_several_sources)
		return false;
	remember_source(image, target);
	return !is_ccache(image);
}

static bool lived_near(const struct process *process, uint64_t time_ns)
{
	return process->id.start_ns <= saturating_add(time_ns, PEAK_MARGIN_NS) &&
	       time_ns <= saturating_add(process->exit_info.end_ns, PEAK_MARGIN_NS);
}

static uint64_t life_ns(const struct process *process)
{
	return process->exit_info.end_ns - process->id.start_ns;
}

static bool lived_near_a_peak(const struct model *model, const struct process *process)
{
	return lived_near(process, model->peak.time_ns) ||
	       lived_near(process, footprint_peak_so_far_ns(model));
}

static bool may_merge(const struct model *model, const struct process *process)
{
	const uint64_t awake_ns = saturating_add(process_cost(process, COUNTER_CPU_NS),
						 process_cost(process, COUNTER_RUNQUEUE_NS));

	return saturating_sub(life_ns(process), awake_ns) < NOTABLE_SLEEP_NS &&
	       !lived_near_a_peak(model, process);
}

/* find_tiny_processes() relies on every merged shell being tiny. */
static bool is_plain_shell(const struct model *model, const struct process *shell,
			   const struct process *driver)
{
	return process_cost(shell, COUNTER_CPU_NS) < TINY_CPU_NS &&
	       saturating_sub(life_ns(shell), life_ns(driver)) < NOTABLE_SLEEP_NS &&
	       tool_role(process_name(shell)) == ROLE_SHELL &&
	       !script_of_image(shell->image).name.data && !image_redirects(shell->image) &&
	       !lived_near_a_peak(model, shell);
}

struct model_merging inner_process_merging(void)
{
	return (struct model_merging){ MERGE_INNER,
				       MERGE_AFTER_PROCESSES,
				       .role_of = role_of,
				       .is_outer_image = is_outer_image,
				       .may_merge = may_merge,
				       .is_plain_shell = is_plain_shell };
}
