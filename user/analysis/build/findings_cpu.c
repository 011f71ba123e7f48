#include "analysis/build/findings_cpu.h"

#include "analysis/build/findings_internal.h"

#define CROWDED_NS (500 * NS_PER_MS)

enum {
	CROWDED_PERCENT = 75,	/* queue wait as a share of CPU time */
	FULL_PERCENT = 70,	/* CPU time as a share of what the CPUs could give */
	OTHER_LOAD_PERCENT = 5, /* the delay that it caused as a share of the wall time */
};

/* Fewer jobs are suggested only if other load had at most this many runnable threads per CPU. */
#define OTHER_THREADS_PER_CPU 0.25

static uint64_t total_ns(const struct report *report, enum metric metric)
{
	return report->totals[metric].total.value;
}

static double runnable_ns(const struct report *report)
{
	return (double)total_ns(report, METRIC_CPU) + (double)total_ns(report, METRIC_RUNQUEUE);
}

double runnable_threads(const struct report *report)
{
	return runnable_ns(report) / (double)MAX(report->wall_ns, UINT64_C(1));
}

static bool is_crowded(const struct report *report)
{
	return total_ns(report, METRIC_RUNQUEUE) >=
	       MAX(scale(total_ns(report, METRIC_CPU), CROWDED_PERCENT, 100), CROWDED_NS);
}

/*
 * Returns whether fewer jobs would have got as much CPU time. The scheduler shares a CPU among
 * runnable threads, so beside other load each job that is given up is CPU time given away. A
 * recording that did not measure other load is taken to have had all that there was room for.
 */
static bool has_cpus_to_itself(const struct report *report)
{
	const struct cpu_supply *supply = &report->model->cpu_supply;
	const double cpus = model_usable_cpus(report->model);
	const double capacity_ns = cpus * (double)report->wall_ns;
	const double cpu_ns = (double)total_ns(report, METRIC_CPU);
	const double taken_ns = supply->measured_ns ? (double)supply->delay_by_other_ns * cpus :
						      capacity_ns - cpu_ns;

	return cpu_ns >= capacity_ns * FULL_PERCENT / 100 &&
	       runnable_threads(report) * taken_ns <= OTHER_THREADS_PER_CPU * cpus * cpu_ns;
}

struct fewer_jobs suggest_fewer_jobs(const struct report *report)
{
	static const char *const take_jobs[] = { "make", "gmake", "ninja", "samu", "cargo" };
	bool has_build_tool = false;
	double jobs_ns = 0;

	VECTOR_FOR_EACH(program, &report->programs)
		has_build_tool |= is_named_any(program->first, take_jobs, ARRAY_SIZE(take_jobs));
	VECTOR_FOR_EACH(process, &report->model->processes)
		if (!(*process)->children)
			jobs_ns += (double)metric_read(report->model, *process, METRIC_WALL).value;
	/* It takes more than one job to fill a CPU if the jobs sleep for part of their time. */
	const double jobs_per_cpu = jobs_ns / MAX(runnable_ns(report), 1.0);
	const uint32_t cpus = model_whole_cpus(report->model);

	if (jobs_per_cpu < 0.5)
		return (struct fewer_jobs){ FEWER_THREADS, cpus };
	return (struct fewer_jobs){
		has_build_tool ? FEWER_BUILD_JOBS : FEWER_PROCESSES,
		(uint64_t)MIN(cpus * MAX(jobs_per_cpu, 1.0) + 0.75, (double)UINT32_MAX),
	};
}

/* Returns a finding whose evidence is the programs that waited longest for a CPU. */
static struct finding queue_finding(const struct report *report, enum finding_kind kind,
				    uint64_t stake_ns)
{
	struct finding finding = { .kind = kind,
				   .stake_ns = MIN(stake_ns, report->wall_ns),
				   .count = report->processes,
				   .amount = total_ns(report, METRIC_RUNQUEUE) };

	VECTOR_FOR_EACH(program, &report->programs)
		if (program->runqueue.total.value > finding.amount / 100)
			finding_add_evidence(&finding, program->first,
					     program->runqueue.total.value, program->processes);
	return finding;
}

void find_cpu_shortage(const struct report *report, struct findings *findings)
{
	const struct cpu_supply *supply = &report->model->cpu_supply;
	const struct finding quota =
		queue_finding(report, FINDING_THROTTLED, supply->delay_by_quota_ns);
	const struct finding other =
		queue_finding(report, FINDING_STARVED, supply->delay_by_other_ns);
	const struct finding own = queue_finding(report, FINDING_QUEUE, 0);
	const size_t earlier = findings->count;

	/* CPU time that the capture missed would look like other load. */
	if (model_is_incomplete(report->model))
		return;
	findings_add_if_significant(findings, report, &quota);
	/* A long queue needs its explanation even if little time is at stake. */
	if (is_crowded(report) && other.stake_ns >= scale(report->wall_ns, OTHER_LOAD_PERCENT, 100))
		findings_add(findings, &other);
	else
		findings_add_if_significant(findings, report, &other);
	if (findings->count == earlier && report->is_build && is_crowded(report) &&
	    has_cpus_to_itself(report))
		findings_add(findings, &own);
}
