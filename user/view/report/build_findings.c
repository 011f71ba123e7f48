#include "view/report/build_findings.h"

#include "view/describe.h"

enum {
	RACING_STEP_BYTES = 24
};

static const struct {
	const char *summary;
	const char *remedy;
} orders[] = {
	[CAUSE_SERIAL_SUB_MAKE] = { "A sub-make ran one job at a time.",
				    "Use $(MAKE), and no .NOTPARALLEL." },
	[CAUSE_SERIAL_MAKE] = { "make ran one job at a time.",
				"Drop .NOTPARALLEL, or needless prerequisites." },
	[CAUSE_SCRIPT] = { "A script ran independent steps in turn.", "Run them together." },
	[CAUSE_PREREQUISITES] = { "Steps waited for files that they never read.",
				  "Drop that order." },
	[CAUSE_SHARED_PREREQUISITE] = { "Steps waited for one whose files they never read.",
					"Drop that order, but start it first." },
	[CAUSE_UNSEEN_PREREQUISITE] = { "Steps waited for one that ran mkdir or ln.",
					"Give that command its own target." },
	[CAUSE_RECIPE_LINES] = { "A recipe ran independent lines in turn.",
				 "Give each line its own target." },
};

static void describe_serial(struct buffer *out, const struct finding *finding)
{
	const struct label count = format_count(finding->count);
	const char *plural = finding->count == 1 ? "" : "s";

	if (finding->cause == CAUSE_ONE_SLOT)
		buffer_printf(out, "%s steps ran in one job slot.", count.text);
	else if (finding->cause == CAUSE_LATE_START)
		buffer_printf(out, "%s step%s began late and ended alone.", count.text, plural);
	else
		buffer_printf(out, "%s step%s ran while CPUs stood idle.", count.text, plural);
}

bool describe_build_finding(struct buffer *out, const struct finding *finding)
{
	const struct label count = format_count(finding->count);
	const struct label amount = format_duration(finding->amount);
	const char *plural = finding->count == 1 ? "" : "s";

	switch (finding->kind) {
	case FINDING_SERIAL:
		describe_serial(out, finding);
		return true;
	case FINDING_SERIALIZED:
		buffer_add_string(out, orders[finding->cause].summary);
		return true;
	case FINDING_LONG_STEP:
		buffer_printf(out, "%s long step%s ran alone; a typical one took %s.", count.text,
			      plural, amount.text);
		return true;
	case FINDING_CONFIGURE:
		buffer_printf(out, "Configuring took %s.", amount.text);
		return true;
	case FINDING_REPEATED:
		buffer_printf(out, "%s identical rerun%s took %s of CPU.", count.text, plural,
			      amount.text);
		return true;
	case FINDING_DUPLICATE_WORK:
		buffer_printf(out, "Compiling sources again took %s of CPU.", amount.text);
		return true;
	case FINDING_RACE:
		buffer_printf(out, "Steps raced for %s file%s.", count.text, plural);
		return true;
	case FINDING_CCACHE:
		buffer_printf(out, "ccache had %s hit%s and %s miss%s",
			      format_count(finding->cache_hits).text,
			      finding->cache_hits == 1 ? "" : "s", count.text,
			      finding->count == 1 ? "" : "es");
		buffer_printf(out, finding->count ? ", which took %s of CPU." : ".", amount.text);
		return true;
	default:
		return false;
	}
}

static const char *remedy_for_lone_steps(const struct finding *finding)
{
	if (finding->cause == CAUSE_LATE_START)
		return finding->count == 1 ? "Start it first." : "Start them first.";
	return finding->count == 1 ? "Split it." : "Split them.";
}

bool describe_build_remedy(struct buffer *out, const struct report *report,
			   const struct finding *finding)
{
	const uint32_t cpus = model_whole_cpus(report->model);

	switch (finding->kind) {
	case FINDING_SERIAL:
	case FINDING_LONG_STEP:
		if (finding->cause != CAUSE_ONE_SLOT)
			buffer_add_string(out, remedy_for_lone_steps(finding));
		else if (finding->stake_ns)
			buffer_printf(out, "Use -j%u.", cpus);
		else
			buffer_printf(out, "--files shows what -j%u would gain.", cpus);
		return true;
	case FINDING_SERIALIZED:
		buffer_add_string(out, orders[finding->cause].remedy);
		return true;
	case FINDING_CONFIGURE:
		buffer_add_string(out, "Keep the configured tree");
		buffer_add_string(out, finding->cause == CAUSE_NO_CONFIG_CACHE ?
					       ", or use configure -C." :
					       ".");
		return true;
	case FINDING_REPEATED:
		buffer_add_string(out, "Keep the result.");
		return true;
	case FINDING_DUPLICATE_WORK:
		buffer_add_string(out, finding->cause == CAUSE_LIBTOOL ?
					       "Use --disable-static." :
					       "If the flags allow, share one object.");
		return true;
	case FINDING_RACE:
		buffer_add_string(out, finding->evidence[0].race->kind == RACE_TWO_WRITERS ?
					       "Give each step a file of its own." :
					       "Add the missing prerequisite.");
		return true;
	default:
		return finding->kind == FINDING_CCACHE;
	}
}

void describe_race(struct buffer *out, const struct graph *graph, const struct race *race)
{
	static const char *const links[] = { [RACE_EARLY_START] = " did not wait for ",
					     [RACE_STALE_READ] = " read it before the write by ",
					     [RACE_TWO_WRITERS] = " wrote it beside " };

	buffer_add_bytes(out, path_label(graph->steps, text_bytes(race->path)));
	buffer_add_string(out, ": ");
	describe_step(out, graph->steps, graph->nodes.items[race->second].main_process,
		      RACING_STEP_BYTES);
	buffer_add_string(out, links[race->kind]);
	describe_step(out, graph->steps, graph->nodes.items[race->first].main_process,
		      RACING_STEP_BYTES);
}
