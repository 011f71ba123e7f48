/* Explains a job's idle time, by following its chain of waits to the end. */
#include "analysis/build/findings_blocked.h"

#include "analysis/build/args_summary.h"
#include "analysis/build/findings_internal.h"

/* The chain is followed at this many instants, which are spread evenly over the idle time. */
enum {
	PROBES = 8
};

/* A chain of waits, and how much of the idle time the wait at its end accounts for. */
struct explanation {
	struct wait_chains chain;
	struct finding finding;
};

static void explanation_done(struct explanation *explanation)
{
	wait_chains_done(&explanation->chain);
}

/* Two runs of one program that waited for the same thing have the same cause. */
static bool has_cause_of(const struct model *model, const struct wait *wait,
			 const struct chain_link *link)
{
	if (wait->reason != link->wait->reason || wait->object != link->wait->object)
		return false;
	const struct process *process = model_find(model, wait->process);

	return process && bytes_equal(process_name(process), process_name(link->process));
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start_ns,
		       ((const struct interval *)right)->start_ns);
}

/* Adds what the waits share with one idle interval. `*first` skips the waits that are over. */
static void add_overlaps(const struct interval *waits, size_t count, size_t *first,
			 const struct interval *idle, struct finding *finding)
{
	uint64_t counted_until_ns = idle->start_ns;

	while (*first < count && waits[*first].end_ns <= idle->start_ns)
		(*first)++;
	for (size_t at = *first; at < count && waits[at].start_ns < idle->end_ns; at++) {
		const uint64_t start_ns = MAX(waits[at].start_ns, counted_until_ns);
		const uint64_t end_ns = MIN(waits[at].end_ns, idle->end_ns);

		if (start_ns >= end_ns)
			continue;
		finding->amount += end_ns - start_ns;
		counted_until_ns = end_ns;
		if (end_ns - start_ns > finding->end_ns - finding->start_ns) {
			finding->start_ns = start_ns;
			finding->end_ns = end_ns;
		}
		finding->count++;
	}
}

/* Measures the idle time during which some process had the same wait as that link. */
static int measure_cause(const struct model *model, const struct idle_time *idle,
			 const struct chain_link *link, struct finding *finding)
{
	VECTOR(struct interval) waits = { 0 };
	size_t first = 0;
	int result = 0;

	VECTOR_FOR_EACH(span, &model->waits.spans)
		if (result == 0 && wait_fills_span(span) && has_cause_of(model, span, link))
			result = vector_push(&waits,
					     (struct interval){ span->from_ns, span->to_ns });
	vector_sort(&waits, by_start);
	for (size_t at = 0; at < idle->count; at++)
		add_overlaps(waits.items, waits.count, &first, &idle->intervals[at], finding);
	vector_done(&waits);
	return result;
}

/* Replaces `best` with the chain at that instant, if that explains more of the idle time. */
static int probe(const struct model *model, const struct idle_time *idle, uint64_t at_ns,
		 struct explanation *best)
{
	CLEANUP(explanation_done) struct explanation tried = { 0 };
	const struct chain_link *known =
		best->finding.amount ? vector_last(&best->chain.links) : NULL;

	if (known && known->wait->from_ns <= at_ns && at_ns <= known->wait->to_ns)
		return 0;
	if (wait_chain_build(model, idle->top, at_ns, &tried.chain) < 0)
		return -ENOMEM;
	const struct chain_link *last = vector_last(&tried.chain.links);

	if (last->wait && measure_cause(model, idle, last, &tried.finding) < 0)
		return -ENOMEM;
	if (tried.finding.amount > best->finding.amount) {
		explanation_done(best);
		*best = tried;
		tried.chain = (struct wait_chains){ 0 };
	}
	return 0;
}

/* Returns the instant that has that much idle time before it. */
static uint64_t idle_instant_ns(const struct idle_time *idle, uint64_t offset_ns)
{
	const struct interval *interval = idle->intervals;

	for (; interval < idle->intervals + idle->count - 1 &&
	       offset_ns >= interval->end_ns - interval->start_ns;
	     interval++)
		offset_ns -= interval->end_ns - interval->start_ns;
	return interval->start_ns + offset_ns;
}

/* A job that is idle at its last sample and has not ended is explained by that wait alone. */
static int explain_hang(const struct model *model, const struct idle_time *idle,
			struct explanation *best)
{
	const struct interval *last = &idle->intervals[idle->count - 1];
	const uint64_t at_ns = last_sampled_ns(model);

	if (idle->top->exit_info.end_ns || at_ns < last->start_ns || at_ns > last->end_ns)
		return 0;
	return probe(model, &(struct idle_time){ idle->top, last, 1 }, at_ns, best);
}

static bool is_daemon_client(const struct process *process)
{
	static const char *const clients[] = { "bazel",	   "bazelisk", "buck",	    "buck2",
					       "buildctl", "distcc",   "docker",    "docker-buildx",
					       "gradle",   "gradlew",  "icecc",	    "mvnd",
					       "nerdctl",  "nix",      "nix-build", "pants",
					       "podman",   "sbt",      "sbtn",	    "sccache" };
	/* Gradle's client is a Java class or archive, such as GradleMain or gradle-wrapper.jar. */
	const struct bytes script = script_of_image(process->image).name;

	return is_named_any(process, clients, ARRAY_SIZE(clients)) ||
	       bytes_contain(script, "Gradle") || bytes_contain(script, "gradle");
}

/* A client's threads wait for the daemon on a socket, or in poll, and for each other on a futex. */
static bool awaits_daemon(const struct chain_link *link)
{
	const enum wait_reason reason = link->wait->reason;

	return (reason == WAIT_SOCKET || reason == WAIT_POLL || reason == WAIT_FUTEX) &&
	       is_daemon_client(link->process);
}

/* Without a chain, all that can be said is what ran at the time. */
static void add_unexplained(const struct report *report, struct finding finding,
			    struct findings *findings)
{
	if (finding.evidence_count && is_daemon_client(finding.evidence[0].process))
		finding.kind = FINDING_DAEMON;
	findings_add_if_significant(findings, report, &finding);
}

int explain_idle_time(const struct report *report, const struct idle_time *idle,
		      const struct finding *unexplained, struct findings *findings)
{
	CLEANUP(explanation_done) struct explanation best = { 0 };
	const struct model *model = report->model;

	if (!idle->count)
		return 0;
	int result = explain_hang(model, idle, &best);
	const bool is_hung = best.finding.amount;
	const bool is_worth_probing = !is_hung && is_significant(report, unexplained->amount);

	for (uint32_t at = 0; result == 0 && is_worth_probing && at < PROBES; at++)
		result = probe(model, idle,
			       idle_instant_ns(idle, scale(unexplained->amount, 2 * at + 1,
							   2 * (uint64_t)PROBES)),
			       &best);
	if (result < 0)
		return result;
	if (!is_hung && !is_significant(report, best.finding.amount)) {
		add_unexplained(report, *unexplained, findings);
		return 0;
	}
	const struct chain_link *last = vector_last(&best.chain.links);

	best.finding.kind = awaits_daemon(last) ? FINDING_DAEMON : FINDING_BLOCKED;
	best.finding.is_hang = is_hung;
	best.finding.stake_ns = best.finding.amount;
	finding_add_evidence(&best.finding, last->process, best.finding.amount, 1);
	findings_add(findings, &best.finding);
	findings->blockage = (struct blockage){ best.chain, unexplained->amount };
	best.chain = (struct wait_chains){ 0 };
	return 0;
}
