/* This file prints the incident report for people: what happened, the gravest first, and two
 * tables. */
#include <string.h>

#include "base/clock.h"
#include "base/printable.h"
#include "encode/escape.h"
#include "encode/table.h"
#include "view/describe.h"
#include "view/incident/incident.h"
#include "view/report/report.h"

#define LEAST_DELAY_NS (100 * NS_PER_MS)
/* A delay of this length is mentioned however small a part of the window it is. */
#define LONG_DELAY_NS (5 * NS_PER_S)

enum {
	LABEL_COLUMNS = 12,
	WIDEST_COLUMNS = 100,
	NARROWEST_COLUMNS = 40,
	BRIEF_ITEMS = 3,
	BRIEF_ROWS = 6,
	FULL_PROGRAMS = 20,
	BUSY_HOST_PERCENT = 70,
};

/* Functions named add_* append to `line`, and those named print_* write it out and empty it. */
struct page {
	struct output output;
	enum format format;
	const struct model *model;
	const struct incident *incident;
	size_t limit; /* of the items in each list */
	size_t findings;
	struct buffer line;
};

static void print_line(struct page *page, const char *label, enum style style)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	const struct output *output = &page->output;

	if (page->format == FORMAT_MARKDOWN) {
		escape_markdown(&text, buffer_bytes(&page->line));
		(void)fprintf(output->file,
			      *label && *label != ' ' ? "- **%s:** %s\n" : "  - %s %s\n",
			      skip_spaces(label), buffer_string(&text));
	} else {
		buffer_add_printable(&text, buffer_bytes(&page->line), output->is_ascii);
		for (struct bytes rest = buffer_bytes(&text); rest.length; label = "") {
			const size_t used =
				output_fitted(output, bytes_of(label), LABEL_COLUMNS, style);
			const struct bytes line =
				output_take_line(&rest, output->columns - LABEL_COLUMNS);

			(void)fprintf(output->file, "%*s%.*s\n", (int)(LABEL_COLUMNS - used), "",
				      (int)line.length, line.data);
		}
	}
	page->line.failed |= text.failed;
	page->line.length = 0;
}

static void print_finding(struct page *page, const char *label, enum style style)
{
	if (!page->findings++)
		(void)fputc('\n', page->output.file);
	print_line(page, label, style);
}

static void add_text(struct page *page, const struct text *text, const char *fallback)
{
	buffer_add_bytes(&page->line, text ? text_bytes(text) : bytes_of(fallback));
}

/* The date is left out if the window is within one day, since the first line has it. */
static struct label format_time(const struct page *page, uint64_t time_ns)
{
	const struct model *model = page->model;
	const struct label first = format_wall_time(model_unix_ns(model, model_start_ns(model)));
	const struct label last = format_wall_time(model_unix_ns(model, model_end_ns(model)));
	struct label time = format_wall_time(model_unix_ns(model, time_ns));
	const size_t date_bytes = strcspn(first.text, " ") + 1;

	if (!strncmp(first.text, last.text, date_bytes) &&
	    !strncmp(first.text, time.text, date_bytes))
		memmove(time.text, time.text + date_bytes, sizeof(time.text) - date_bytes);
	return time;
}

static struct label format_cores(uint64_t millicpus)
{
	struct label label;

	(void)snprintf(label.text, sizeof(label.text), "%.2f", (double)millicpus / 1000);
	return label;
}

static struct label format_status(struct exit_info exit_info)
{
	const struct process ended = ended_with(exit_info);

	return describe_status(&ended);
}

/* Appends the name and the pid, and the place unless that is `known_place`. */
static void add_actor(struct page *page, const struct actor *actor, const struct text *known_place)
{
	add_text(page, actor->name, "(unknown)");
	if (actor->id.pid)
		buffer_printf(&page->line, " (%u)", actor->id.pid);
	if (!actor->place || actor->place == known_place)
		return;
	buffer_add_string(&page->line, " in ");
	add_text(page, actor->place, "");
}

static void print_overview(struct page *page, const struct report *report)
{
	const struct model *model = page->model;
	const struct place_figures *host = &page->incident->host;
	const uint64_t *values = host->figures.value;

	for (enum place_kind kind = PLACE_COUNT; kind-- > 0;)
		for (size_t at = 0; at < model->options.selection.by[kind].count; at++)
			buffer_printf(&page->line, "%s%s %s", page->line.length ? ", " : "",
				      place_names[kind],
				      model->options.selection.by[kind].patterns[at]);
	buffer_printf(&page->line, " on %s, from %s to %s %s", describe_host(model).data,
		      format_wall_time(model_unix_ns(model, model_start_ns(model))).text,
		      format_time(page, model_end_ns(model)).text,
		      format_zone(model_unix_ns(model, model_end_ns(model))).text);
	print_line(page, "report", STYLE_BOLD);
	buffer_printf(
		&page->line, "%s in %s process%s, and %s waiting for a CPU",
		format_measurement(sum_measurement(&report->totals[METRIC_CPU]), UNIT_NS).text,
		format_count(report->processes).text, report->processes == 1 ? "" : "es",
		format_measurement(sum_measurement(&report->totals[METRIC_RUNQUEUE]), UNIT_NS)
			.text);
	if (!report->processes) {
		page->line.length = 0;
		buffer_add_string(&page->line, "none: nothing ran there in this window");
	}
	print_line(page, "CPU", STYLE_BOLD);
	if (!host->measured_ns)
		return;
	buffer_printf(&page->line, "%s of %s CPUs busy; at most %s of %s in use",
		      format_cores(scale(values[FIGURE_CPU_NS], 1000, host->measured_ns)).text,
		      format_count(values[FIGURE_LIMIT_MILLICPUS] / 1000).text,
		      format_size(values[FIGURE_WORKING_SET_BYTES]).text,
		      format_size(values[FIGURE_MEMORY_LIMIT_BYTES]).text);
	if (has_figure(&host->figures, FIGURE_IO_PRESSURE_NS))
		buffer_printf(
			&page->line, "; pressure: CPU %s, memory %s, I/O %s",
			format_share(values[FIGURE_CPU_PRESSURE_NS], host->measured_ns).text,
			format_share(values[FIGURE_MEMORY_PRESSURE_NS], host->measured_ns).text,
			format_share(values[FIGURE_IO_PRESSURE_NS], host->measured_ns).text);
	print_line(page, "host", STYLE_BOLD);
}

static void print_oom_limit(struct page *page, const struct kill *kill)
{
	if (!kill->full_cgroup) {
		buffer_printf(&page->line, "no cgroup was at its limit; the host has %s",
			      format_size(kill->limit_bytes).text);
	} else {
		buffer_printf(&page->line, "%s, that of ", format_size(kill->limit_bytes).text);
		add_text(page, kill->full_place ?: kill->full_cgroup, "");
	}
	print_line(page, "  limit", STYLE_PLAIN);
}

/* The larger of the two kinds of memory comes first. */
static void print_oom_holders(struct page *page, const struct kill *kill)
{
	bool has_shmem = (kill->flags & KILL_HAS_MEMORY) && kill->shmem_bytes;

	for (size_t at = 0; at <= HOLDER_LIMIT; at++) {
		const struct actor *holder =
			at < MIN(page->limit, (size_t)HOLDER_LIMIT) && kill->holders[at].rss_bytes ?
				&kill->holders[at] :
				NULL;

		if (has_shmem && (!holder || kill->shmem_bytes >= holder->rss_bytes)) {
			buffer_printf(&page->line, "%stmpfs and shared memory %s",
				      page->line.length ? "; " : "",
				      format_size(kill->shmem_bytes).text);
			has_shmem = false;
		}
		if (!holder)
			break;
		buffer_add_string(&page->line, page->line.length ? "; " : "");
		add_actor(page, holder, kill->victim.place);
		buffer_printf(&page->line, " %s", format_size(holder->rss_bytes).text);
	}
	if (!(kill->flags & KILL_HAS_MEMORY))
		buffer_add_string(&page->line, "; its tmpfs could not be read in time");
	print_line(page, "  held by", STYLE_PLAIN);
}

static void add_other_victims(struct page *page, const struct kill *kill)
{
	const uint64_t named = MIN(kill->others_killed, MIN(page->limit, (size_t)HOLDER_LIMIT));

	for (size_t at = 0; at < named; at++) {
		buffer_add_string(&page->line, at ? ", " : ", and with it ");
		add_actor(page, &kill->others[at], kill->victim.place);
	}
	if (named < kill->others_killed)
		buffer_printf(&page->line, " and %s more",
			      format_count(kill->others_killed - named).text);
}

static void print_oom_kill(struct page *page, const struct kill *kill)
{
	buffer_printf(&page->line, "at %s the kernel killed ",
		      format_time(page, kill->time_ns).text);
	add_actor(page, &kill->victim, NULL);
	add_other_victims(page, kill);
	if (!kill->limit_bytes)
		buffer_add_string(&page->line, "; the recording does not say why");
	print_finding(page, "OOM kill", STYLE_BAD);
	if (!kill->limit_bytes)
		return;
	print_oom_limit(page, kill);
	add_actor(page, &kill->sender, kill->victim.place);
	buffer_add_string(&page->line, " asked for more memory");
	print_line(page, "  trigger", STYLE_PLAIN);
	print_oom_holders(page, kill);
}

static void print_kill(struct page *page, const struct kill *kill)
{
	const char *name = sigabbrev_np((int)kill->signal_number);
	const struct process ended = ended_with(kill->exit_info);

	buffer_printf(&page->line, "at %s ", format_time(page, kill->time_ns).text);
	add_actor(page, &kill->victim, NULL);
	if (name)
		buffer_printf(&page->line, " got SIG%s from ", name);
	else
		buffer_printf(&page->line, " got signal %u from ", kill->signal_number);
	if (!kill->has_sender || (kill->flags & KILL_BY_KERNEL)) {
		buffer_add_string(&page->line, kill->has_sender ? "the kernel" :
								  "a sender that was not recorded");
	} else if (process_id_equal(kill->sender.id, kill->victim.id)) {
		buffer_add_string(&page->line, "itself");
	} else {
		add_actor(page, &kill->sender, kill->victim.place);
		buffer_add_string(&page->line, kill->sender.parent_name ? ", started by " : "");
		add_text(page, kill->sender.parent_name, "");
	}
	if (process_signal(&ended) < 0)
		buffer_printf(&page->line, ", and ended with %s", describe_status(&ended).text);
	print_finding(page, "signal", STYLE_WARNING);
}

static void print_left_out(struct page *page, uint64_t count, bool are_kept)
{
	if (!count)
		return;
	buffer_printf(&page->line, "%s more came before%s", format_count(count).text,
		      are_kept ? "; --full lists them" : "");
	print_line(page, "", STYLE_PLAIN);
}

/* Prints the latest of the kills, oldest first. */
static void print_kills(struct page *page, const struct kill_list *list, size_t limit,
			void (*print)(struct page *page, const struct kill *kill))
{
	const size_t shown = MIN(list->latest.count, limit);

	for (size_t at = list->latest.count - shown; at < list->latest.count; at++)
		print(page, &list->latest.items[at]);
	print_left_out(page, list->count - shown, shown < list->latest.count);
}

static void print_exits(struct page *page, const struct place_account *account)
{
	const size_t count = account->exits.count;

	if (!count)
		return;
	add_text(page, account->place, "");
	if (account->exit_count == 1)
		buffer_add_string(&page->line, " exited once");
	else
		buffer_printf(&page->line, " exited %s times, %s of them with a failure",
			      format_count(account->exit_count).text,
			      format_count(account->failures).text);
	print_finding(page, account->exit_count > 1 ? "restarts" : "exit",
		      account->failures ? STYLE_BAD : STYLE_BOLD);
	for (size_t at = count - MIN(count, page->limit); at < count; at++) {
		const struct container_exit *exit = &account->exits.items[at];

		buffer_printf(&page->line, "%s  ", format_time(page, exit->exit_info.end_ns).text);
		add_text(page, exit->program, "(unknown)");
		buffer_printf(
			&page->line, ": %s after %s", format_status(exit->exit_info).text,
			format_duration(saturating_sub(exit->exit_info.end_ns, exit->start_ns))
				.text);
		print_line(page, "", STYLE_PLAIN);
	}
	print_left_out(page, account->exit_count - MIN(count, page->limit), page->limit < count);
}

static struct measurement throttled_time(const struct place_account *account)
{
	return (struct measurement){ account->measured.figures.value[FIGURE_THROTTLED_NS],
				     .is_lower_bound = account->measured.is_partial,
				     .is_estimate = account->measured.is_estimate &&
						    !account->measured.is_partial };
}

static void print_throttling(struct page *page, const struct place_account *account)
{
	const struct throttling *throttling = &account->throttling;
	const uint64_t *values = account->measured.figures.value;

	if (throttling->throttled_ns < LEAST_DELAY_NS)
		return;
	add_text(page, account->place, "");
	buffer_printf(&page->line,
		      " was held back for %s by its limit of %s cores; between %s and %s that "
		      "happened in %s of the periods in which it was busy",
		      format_measurement(throttled_time(account), UNIT_NS).text,
		      format_cores(values[FIGURE_LIMIT_MILLICPUS]).text,
		      format_time(page, throttling->from_ns).text,
		      format_time(page, throttling->to_ns).text,
		      format_share(throttling->throttled_periods, throttling->periods).text);
	print_finding(page, "throttled", STYLE_WARNING);
}

static void print_program(struct page *page, const struct program_account *program,
			  uint64_t part_ns, uint64_t whole_ns)
{
	buffer_printf(&page->line, "%6s  ", format_share(part_ns, whole_ns).text);
	add_text(page, program->name, "(not recorded)");
	buffer_add_string(&page->line, program->place ? " in " :
				       program->name  ? " on the host" :
							"");
	add_text(page, program->place, "");
	print_line(page, "", STYLE_PLAIN);
}

static void print_crowding(struct page *page)
{
	const struct incident *incident = page->incident;
	const uint64_t *host = incident->host.figures.value;
	const uint64_t busy_percent =
		scale(scale(host[FIGURE_CPU_NS], 1000, incident->host.measured_ns), 100,
		      host[FIGURE_LIMIT_MILLICPUS]);
	uint64_t taken_ns = 0;
	uint64_t wanted_ns = 0;

	VECTOR_FOR_EACH(item, &incident->places) {
		const struct place_account *account = *item;

		taken_ns = saturating_add(taken_ns, account->taken_ns);
		wanted_ns = saturating_add(wanted_ns,
					   saturating_add(account->cpu_ns, account->runqueue_ns));
	}
	if (taken_ns < LEAST_DELAY_NS ||
	    (taken_ns < LONG_DELAY_NS && !is_large_delay(taken_ns, wanted_ns)))
		return;
	buffer_printf(&page->line,
		      "it waited %s%s for CPUs that others had, %s of the time that it wanted one",
		      incident->is_taken_traced ? "" : "~", format_duration(taken_ns).text,
		      format_share(taken_ns, wanted_ns).text);
	print_finding(page, "crowded", STYLE_WARNING);
	for (size_t at = 0;
	     at < MIN(incident->programs.count, MIN(page->limit, (size_t)FULL_PROGRAMS)); at++)
		if (scale(incident->programs.items[at]->taken_ns, 100, taken_ns))
			print_program(page, incident->programs.items[at],
				      incident->programs.items[at]->taken_ns, taken_ns);
	if (incident->is_taken_traced)
		return;
	if (busy_percent < BUSY_HOST_PERCENT)
		buffer_add_string(
			&page->line,
			"These ran at the same time, but the host had idle CPUs, so they may have run on others. "
			"A capture with --states shows who had its CPU.");
	else if (!bytes_start_with(text_bytes(page->model->capture.scope), bytes_of("--all")))
		buffer_add_string(
			&page->line,
			"The recording covers only a part of the host. Processes outside it may have taken more.");
	if (page->line.length)
		print_line(page, "", STYLE_PLAIN);
}

/* Mentions a long wait for a CPU that neither throttling nor recorded neighbours explain. */
static void print_other_queueing(struct page *page, const struct place_account *account)
{
	const uint64_t other_ns =
		saturating_sub(account->runqueue_ns,
			       saturating_add(account->taken_ns, throttled_time(account).value));

	if (other_ns < LONG_DELAY_NS || other_ns < account->runqueue_ns / 2 ||
	    account->throttling.throttled_ns >= LEAST_DELAY_NS ||
	    !is_large_delay(other_ns, saturating_add(account->cpu_ns, account->runqueue_ns)))
		return;
	add_text(page, account->place, "");
	buffer_printf(
		&page->line,
		" waited %s for a CPU, which neither a limit of its own nor the recorded neighbours "
		"explain. Look for more busy threads than CPUs, or a limit on its pod or another parent cgroup.",
		format_duration(other_ns).text);
	print_finding(page, "queued", STYLE_WARNING);
}

static void print_spike(struct page *page)
{
	const struct program_account *programs[FULL_PROGRAMS];
	const size_t count = list_spike_programs(page->incident, programs,
						 MIN(page->limit, (size_t)FULL_PROGRAMS));
	const struct spike *spike = &page->incident->spike;

	if (!spike->to_ns)
		return;
	buffer_printf(&page->line, "up to %s cores for %s from %s, where %s is usual",
		      format_cores(spike->peak_millicpus).text,
		      format_duration(spike->to_ns - spike->from_ns).text,
		      format_time(page, spike->from_ns).text,
		      format_cores(spike->usual_millicpus).text);
	print_finding(page, "CPU spike", STYLE_BOLD);
	for (size_t at = 0; at < count; at++)
		print_program(page, programs[at], programs[at]->spike_cpu_ns, spike->cpu_ns);
}

static void print_findings(struct page *page)
{
	const struct incident *incident = page->incident;

	print_kills(page, &incident->oom_kills, page->limit == BRIEF_ITEMS ? 1 : page->limit,
		    print_oom_kill);
	VECTOR_FOR_EACH(account, &incident->places)
		print_exits(page, *account);
	print_kills(page, &incident->kills, page->limit, print_kill);
	VECTOR_FOR_EACH(account, &incident->places)
		print_throttling(page, *account);
	print_crowding(page);
	VECTOR_FOR_EACH(account, &incident->places)
		print_other_queueing(page, *account);
	print_spike(page);
	if (!(page->model->capture.flags & CAPTURE_INCIDENTS)) {
		buffer_add_string(
			&page->line,
			"limits, throttling and the senders of signals, which 'ptally record' "
			"and 'ptally serve' keep from this version on");
		print_finding(page, "unknown", STYLE_DIM);
	} else if (!page->findings) {
		buffer_add_string(
			&page->line,
			"no OOM kill, exit, fatal signal, throttling, crowding or spike of CPU");
		print_finding(page, "found", STYLE_GOOD);
	}
}

static void add_figure_cell(struct table *table, const struct place_account *account,
			    enum cgroup_figure figure, enum unit unit)
{
	const struct cgroup_figures *figures = &account->measured.figures;

	if (!has_figure(figures, figure == FIGURE_THROTTLED_NS ? FIGURE_LIMIT_MILLICPUS : figure))
		table_string(table, "-");
	else if (figure == FIGURE_THROTTLED_NS)
		table_measurement(table, throttled_time(account), unit);
	else if (figure == FIGURE_LIMIT_MILLICPUS)
		table_string(table, format_cores(figures->value[figure]).text);
	else
		table_number(table, figures->value[figure], unit);
}

static int print_places(const struct page *page, size_t rows)
{
	static const struct column columns[] = {
		{ "CONTAINER OR UNIT", .can_shrink = true },
		{ "CPU", .is_number = true },
		{ "CPU LIMIT", .is_number = true, .drop_order = 4 },
		{ "THROTTLED", .is_number = true, .drop_order = 3 },
		{ "PEAK MEMORY", .is_number = true, .drop_order = 1 },
		{ "LIMIT", .is_number = true, .drop_order = 2 },
		{ "EXITS", .is_number = true, .drop_order = 5 },
	};
	const size_t count = page->incident->places.count;
	struct table *table = table_new(&page->output, page->format, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(count, rows); at++) {
		const struct place_account *account = page->incident->places.items[at];

		table_key(table, text_bytes(account->place));
		table_number(table, account->cpu_ns, UNIT_NS);
		add_figure_cell(table, account, FIGURE_LIMIT_MILLICPUS, UNIT_COUNT);
		add_figure_cell(table, account, FIGURE_THROTTLED_NS, UNIT_NS);
		add_figure_cell(table, account, FIGURE_WORKING_SET_BYTES, UNIT_BYTES);
		add_figure_cell(table, account, FIGURE_MEMORY_LIMIT_BYTES, UNIT_BYTES);
		table_number(table, account->exit_count, UNIT_COUNT);
	}
	const int result = table_finish(table);

	if (count > rows)
		(void)fprintf(page->output.file, "(%s more; --full lists them)\n",
			      format_count(count - rows).text);
	return result;
}

int render_incident(const struct output *output, enum format format, bool is_full,
		    const struct report *report)
{
	const size_t rows = is_full ? SIZE_MAX : BRIEF_ROWS;
	struct page page = { *output, format, report->model, incident_of(report->model),
			     is_full ? SIZE_MAX : BRIEF_ITEMS };

	page.output.columns =
		MAX(MIN(output->columns, (size_t)WIDEST_COLUMNS), (size_t)NARROWEST_COLUMNS);
	print_overview(&page, report);
	print_findings(&page);
	const bool has_failed = page.line.failed || page.incident->has_failed;

	buffer_done(&page.line);
	if (has_failed || !report->programs.count)
		return has_failed ? -ENOMEM : 0;
	(void)fputc('\n', output->file);
	const int result = print_places(&page, rows);

	(void)fputc('\n', output->file);
	return result < 0 ? result : render_programs(&page.output, format, report, rows);
}
