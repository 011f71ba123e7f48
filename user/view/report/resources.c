#include "view/report/resources.h"

#include <inttypes.h>

#include "analysis/build/findings_cpu.h"
#include "analysis/build/findings_failures.h"
#include "encode/table.h"

/* Formats "1 CPU", "2 CPUs", "1.5 CPUs" or "0.25 CPUs". */
static struct label format_cpus(double cpus)
{
	struct label label;

	(void)snprintf(label.text, sizeof(label.text), cpus < 10 ? "%.2g" : "%.0f", cpus);
	const size_t length = strlen(label.text);

	(void)snprintf(label.text + length, sizeof(label.text) - length, " CPU%s",
		       strcmp(label.text, "1") != 0 ? "s" : "");
	return label;
}

static double allowed_cpus(const struct model *model)
{
	const struct cpu_supply *supply = &model->cpu_supply;

	return supply->measured_ns ? (double)supply->allowed_ns / (double)supply->measured_ns :
				     model_usable_cpus(model);
}

void describe_parallelism(struct buffer *out, const struct report *report)
{
	const struct cpu_supply *supply = &report->model->cpu_supply;
	const struct measurement queue = sum_measurement(&report->totals[METRIC_RUNQUEUE]);
	const double wall_ns = (double)MAX(report->wall_ns, UINT64_C(1));

	buffer_printf(out, "%.2f of %s%s on average",
		      report->wall_ns ? (double)report->totals[METRIC_CPU].total.value / wall_ns :
					0,
		      format_cpus(model_usable_cpus(report->model)).text,
		      supply->usable_ns < supply->allowed_ns ? " (quota)" : "");
	if (measurement_has_value(queue) && report->wall_ns)
		buffer_printf(out, ", with %s%.2f threads queued", queue.is_lower_bound ? ">=" : "",
			      (double)queue.value / wall_ns);
}

void describe_network(struct buffer *out, const struct report *report)
{
	const struct measurement sent = sum_measurement(&report->totals[METRIC_NET_SENT]);
	const struct measurement received = sum_measurement(&report->totals[METRIC_NET_RECEIVED]);

	if (sent.state == MEASUREMENT_UNSUPPORTED)
		buffer_add_string(out, "unsupported: it needs Linux 6.3, or fentry");
	else
		buffer_printf(out, "%s sent, %s received",
			      format_measurement(sent, UNIT_BYTES).text,
			      format_measurement(received, UNIT_BYTES).text);
}

void describe_cpu_shortage(struct buffer *out, const struct report *report, enum finding_kind kind)
{
	const struct cpu_supply *supply = &report->model->cpu_supply;

	if (kind == FINDING_QUEUE)
		buffer_printf(out, "%.1f threads competed for %s.", runnable_threads(report),
			      format_cpus(model_usable_cpus(report->model)).text);
	else if (kind == FINDING_STARVED)
		buffer_printf(out, "Other load took %s of its %s.",
			      format_share(supply->other_ns, supply->allowed_ns).text,
			      format_cpus(allowed_cpus(report->model)).text);
	else
		buffer_printf(out, "A quota of %s throttled it.",
			      format_cpus(supply->quota_millicpus / 1000.0).text);
}

void describe_cpu_remedy(struct buffer *out, const struct report *report, enum finding_kind kind)
{
	if (kind != FINDING_QUEUE) {
		buffer_add_string(out, kind == FINDING_STARVED ? "Give it CPUs of its own." :
								 "Raise the cgroup's CPU limit.");
		return;
	}
	const struct fewer_jobs fewer = suggest_fewer_jobs(report);

	if (fewer.kind == FEWER_BUILD_JOBS)
		buffer_printf(out, "-j%" PRIu64, fewer.count);
	else
		buffer_printf(out, "%" PRIu64 " %s", fewer.count,
			      fewer.kind == FEWER_THREADS ? "in all" : "at a time");
	buffer_add_string(out, " would be as fast.");
}

void describe_oom_remedy(struct buffer *out, const struct report *report,
			 const struct finding *finding)
{
	const struct cgroup *cgroup = finding->evidence[0].process->cgroup;

	if (cgroup->container_id && !report->model->root.pid) {
		buffer_add_string(out, cgroup->pod ? "To see why, add --pod " :
						     "To see why, add --container ");
		buffer_add_bytes(
			out, text_bytes(cgroup->places[cgroup->pod ? PLACE_POD : PLACE_CONTAINER]));
		return;
	}
	buffer_add_string(out, shared_memory_with_jobs(report, finding->evidence[0].process) ?
				       "Run fewer jobs, or give more memory." :
				       "Give it more memory.");
}

void json_cpu_supply(struct json *json, const struct model *model)
{
	const struct cpu_supply *supply = &model->cpu_supply;

	json_begin_object(json, "cpus");
	json_double(json, "usable", model_usable_cpus(model));
	json_double(json, "allowed", allowed_cpus(model));
	if (supply->quota_millicpus)
		json_double(json, "quota", supply->quota_millicpus / 1000.0);
	else
		json_none(json, "quota");
	json_bytes(json, "quota_cgroup", text_bytes(supply->quota_cgroup));
	json_u64_or_none(json, "throttled_ns", supply->throttled_ns, supply->measured_ns);
	json_u64_or_none(json, "other_load_ns", supply->other_ns, supply->measured_ns);
	json_u64_or_none(json, "idle_ns", supply->idle_ns, supply->measured_ns);
	json_end_object(json);
}
