/* This file words the report's findings, and writes them and the critical path as JSON. */
#include "view/describe.h"
#include "view/graph/graph.h"
#include "view/json_model.h"
#include "view/report/blocked.h"
#include "view/report/build_findings.h"
#include "view/report/report.h"
#include "view/report/resources.h"
#include "view/waits/words.h"

enum {
	STEP_NAME_BYTES = 48
};

static const struct {
	const char *name;
	const char *remedy;
} kinds[FINDING_KINDS] = {
	[FINDING_OOM] = { "oom_killed", NULL },
	[FINDING_FAILED] = { "failed", "" },
	[FINDING_DAEMON] = { "daemon", "--include PID counts the daemon." },
	[FINDING_BLOCKED] = { "blocked", NULL },
	[FINDING_IDLE] = { "idle", "Overlap the wait." },
	[FINDING_RACE] = { "race", NULL },
	[FINDING_SERIAL] = { "serial", NULL },
	[FINDING_SERIALIZED] = { "serialized", NULL },
	[FINDING_LONG_STEP] = { "long_step", NULL },
	[FINDING_CONFIGURE] = { "configure", NULL },
	[FINDING_QUEUE] = { "too_many_jobs", NULL },
	[FINDING_STARVED] = { "cpu_contention", NULL },
	[FINDING_THROTTLED] = { "throttled", NULL },
	[FINDING_REPEATED] = { "repeated", NULL },
	[FINDING_DUPLICATE_WORK] = { "duplicate_work", NULL },
	[FINDING_CCACHE] = { "ccache", NULL },
	[FINDING_TINY_PROCESSES] = { "swarm", "Batch them." },
	[FINDING_MEMORY] = { "memory_peak", "" },
};

static bool is_about_memory(const struct finding *finding)
{
	return finding->kind == FINDING_OOM || finding->kind == FINDING_MEMORY;
}

static bool is_about_cpu_shortage(const struct finding *finding)
{
	return finding->kind == FINDING_QUEUE || finding->kind == FINDING_STARVED ||
	       finding->kind == FINDING_THROTTLED;
}

/* Formats a time as seconds since the capture began. */
static struct label format_offset(const struct report *report, uint64_t time_ns)
{
	struct label label;

	(void)snprintf(label.text, sizeof(label.text), "%.1fs",
		       (double)saturating_sub(time_ns, report->model->first_ns) / 1e9);
	return label;
}

/* Says how long a condition held, and when it began or in how many intervals it held. */
static void describe_intervals(struct buffer *out, const struct report *report,
			       const struct finding *finding, const char *what)
{
	buffer_printf(out, "%s for %s", what, format_duration(finding->amount).text);
	if (finding->count == 1)
		buffer_printf(out, ", from %s.", format_offset(report, finding->start_ns).text);
	else
		buffer_printf(out, " in %s stretches.", format_count(finding->count).text);
}

void describe_finding(struct buffer *out, const struct report *report,
		      const struct finding *finding)
{
	const struct label count = format_count(finding->count);
	const struct label amount =
		format_value(finding->amount, is_about_memory(finding) ? UNIT_BYTES : UNIT_NS);
	const bool is_one = finding->count == 1;

	if (describe_build_finding(out, finding))
		return;
	switch (finding->kind) {
	case FINDING_OOM:
		buffer_printf(out, "%s process%s OOM-killed.", count.text,
			      is_one ? " was" : "es were");
		break;
	case FINDING_FAILED:
		buffer_printf(out, "%s step%s failed, and so did the command.", count.text,
			      is_one ? "" : "s");
		break;
	case FINDING_DAEMON:
		buffer_printf(out, "A daemon's client waited for %s.", amount.text);
		break;
	case FINDING_BLOCKED:
		describe_blockage(out, report, finding);
		break;
	case FINDING_IDLE:
		describe_intervals(out, report, finding, "No core was in use");
		break;
	case FINDING_QUEUE:
	case FINDING_STARVED:
	case FINDING_THROTTLED:
		describe_cpu_shortage(out, report, finding->kind);
		break;
	case FINDING_TINY_PROCESSES:
		buffer_printf(out, "%s tiny processes took %s of CPU.", count.text, amount.text);
		break;
	default:
		buffer_printf(out, "Memory peaked at %s", amount.text);
		if (finding->start_ns)
			buffer_printf(out, ", at %s",
				      format_offset(report, finding->start_ns).text);
		buffer_add_char(out, '.');
	}
}

void describe_remedy(struct buffer *out, const struct report *report, const struct finding *finding)
{
	if (describe_build_remedy(out, report, finding))
		return;
	if (is_about_cpu_shortage(finding))
		describe_cpu_remedy(out, report, finding->kind);
	else if (finding->kind == FINDING_BLOCKED)
		describe_blockage_remedy(out, report);
	else if (finding->kind == FINDING_OOM)
		describe_oom_remedy(out, report, finding);
	else if (finding->remedied_bytes)
		buffer_printf(out, "One job at a time needs %s.",
			      format_size(finding->remedied_bytes).text);
	else
		buffer_add_string(out, kinds[finding->kind].remedy);
}

void describe_evidence(struct buffer *out, const struct report *report,
		       const struct finding *finding, size_t at)
{
	const struct evidence *evidence = &finding->evidence[at];
	const enum finding_kind kind = finding->kind;
	const bool is_program = is_about_cpu_shortage(finding) || kind == FINDING_TINY_PROCESSES;

	if (finding_has_chain(report, finding)) {
		describe_blockage_chain(out, report, WHOLE_CHAIN_LINKS);
		return;
	}
	if (evidence->race) {
		describe_race(out, &report->graph, evidence->race);
		return;
	}
	if (is_program)
		buffer_add_bytes(out, process_name(evidence->process));
	else
		describe_step(out, &report->steps, evidence->process, STEP_NAME_BYTES);
	buffer_add_string(out, " (");
	if (kind == FINDING_REPEATED || kind == FINDING_DUPLICATE_WORK ||
	    kind == FINDING_TINY_PROCESSES)
		buffer_printf(out, "%s runs, ", format_count(evidence->count).text);
	if (is_about_cpu_shortage(finding))
		buffer_add_string(out, evidence->count > 1 ? "queued in sum " : "queued ");
	if (kind == FINDING_FAILED)
		buffer_printf(out, "%s, pid %u)", describe_status(evidence->process).text,
			      evidence->process->id.pid);
	else
		buffer_printf(out, "%s)",
			      format_value(evidence->amount,
					   is_about_memory(finding) ? UNIT_BYTES : UNIT_NS)
				      .text);
}

static void json_step_members(struct json *json, const struct report *report,
			      const struct process *process)
{
	json_process(json, "id", process);
	json_bytes(json, "name", process_name(process));
	json_bytes(json, "target", target_of(&report->steps, process));
}

/* Writes the buffer's text, and empties the buffer for the next sentence. */
static void json_sentence(struct json *json, const char *key, struct buffer *text)
{
	json_bytes(json, key, text->length ? buffer_bytes(text) : bytes_of(""));
	json->pending.failed |= text->failed;
	text->length = 0;
}

static void json_race(struct json *json, const struct graph *graph, const struct race *race)
{
	json_bytes(json, "file", text_bytes(race->path));
	json_begin_object(json, "writer");
	json_step_name(json, graph, &graph->nodes.items[race->first]);
	json_end_object(json);
}

static void json_finding(struct json *json, const struct report *report,
			 const struct finding *finding)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	const char *amount_key = is_about_memory(finding) ? "rss_bytes" : "time_ns";

	json_begin_object(json, NULL);
	json_text(json, "kind", kinds[finding->kind].name);
	json_u64(json, "stake_ns", finding->stake_ns);
	describe_finding(&text, report, finding);
	json_sentence(json, "summary", &text);
	describe_remedy(&text, report, finding);
	json_sentence(json, "remedy", &text);
	json_u64(json, "count", finding->count);
	json_u64(json, amount_key, finding->amount);
	if (finding->kind == FINDING_CCACHE) {
		json_u64(json, "hits", finding->cache_hits);
		json_u64(json, "misses", finding->count);
	}
	if (finding->start_ns) {
		json_u64(json, "start_ns", finding->start_ns);
		json_u64(json, "end_ns", finding->end_ns);
	}
	if (finding_has_chain(report, finding))
		json_chain(json, "chain", report->model, &report->findings.blockage.chain, 0);
	json_begin_array(json, "evidence");
	for (size_t at = 0; at < finding->evidence_count; at++) {
		json_begin_object(json, NULL);
		json_step_members(json, report, finding->evidence[at].process);
		json_u64(json, "count", finding->evidence[at].count);
		json_u64(json, amount_key, finding->evidence[at].amount);
		if (finding->evidence[at].race)
			json_race(json, &report->graph, finding->evidence[at].race);
		describe_evidence(&text, report, finding, at);
		json_sentence(json, "text", &text);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void json_findings(struct json *json, const struct report *report)
{
	json_begin_array(json, "findings");
	for (size_t at = 0; at < report->findings.count; at++)
		json_finding(json, report, &report->findings.items[at]);
	json_end_array(json);
}

void json_critical_path(struct json *json, const struct report *report)
{
	const struct graph *graph = &report->graph;

	json_begin_array(json, "critical_path");
	VECTOR_FOR_EACH(at, &graph->path) {
		const struct graph_node *step = &graph->nodes.items[*at];

		json_begin_object(json, NULL);
		json_step_name(json, graph, step);
		json_u64(json, "start_ns", step->start_ns);
		json_u64(json, "end_ns", step->end_ns);
		json_u64(json, "own_ns", step->own_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_bool(json, "critical_path_inferred", !graph->has_files);
	json_bool(json, "critical_path_known", graph_knows_path(graph));
	json_u64(json, "work_ns", graph->work_ns);
	json_u64(json, "span_ns", graph->span_ns);
	json_u64(json, "slots_full_ns", graph->slots_full_ns);
}
