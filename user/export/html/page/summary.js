/* Shows the top of the page: what ran, what was lost, what failed, the totals and the findings. */
/* global recording, labelOf, reveal, revealRange, update, search, FAILED_QUERY */
/* global byId, element, fill, button */
/* global formatCount, formatDuration, formatMeasurement, formatSize, plural, shorten */
/* exported showSummary */
"use strict";

const LISTED_FAILURES = 8;

function totalOf(metric) {
	const { total, unit } = recording.metrics[metric];

	return formatMeasurement(total, unit);
}

function headline(label, value, note) {
	return element("dl", element("dt", label), element("dd.value", value), element("dd.muted", note));
}

function failuresLink(text) {
	return button("plain.link", () => {
		search(FAILED_QUERY);
		update({ table: "processes", sort: "-status" });
		byId("tables").scrollIntoView();
	}, text);
}

function failureLine(kind, heading, processes) {
	const unlisted = processes.length - LISTED_FAILURES;

	return processes.length && element("p", element(kind, heading),
		processes.slice(0, LISTED_FAILURES).map((process) => button("plain.link", () => reveal(process),
			element("span", shorten(labelOf(process), 60)), ` (${recording.status[process]})`)),
		unlisted > 0 && failuresLink(`${formatCount(unlisted)} more`));
}

/*
 * Lists the failed steps. A successful build has configure checks that fail, so only killed steps
 * are listed unless the command itself failed.
 */
function showFailures() {
	const { hasFailed, failureCauses, otherFailures, signal, status } = recording;
	/*
	 * SIGPIPE does not count, because it is the normal end of a writer whose pipe was closed.
	 */
	const isKilled = (process) => signal[process] && status[process] !== "SIGPIPE";
	const kind = hasFailed && !failureCauses.length ? "b.bad" : "b.muted";
	const lines = [
		failureLine("b.bad", "Failed the command", failureCauses),
		failureLine(kind, "Killed", otherFailures.filter(isKilled)),
		hasFailed && failureLine(kind, failureCauses.length ? "Also failed" : "Failed",
			otherFailures.filter((process) => !isKilled(process))),
	];

	fill(byId("failures"), lines).hidden = !lines.some(Boolean);
	byId("failures").classList.toggle("fatal", hasFailed);
}

/* Shows the footprint or, for a recording without one, the sum of RSS. */
function memoryHeadline() {
	const { footprint, memoryPeak } = recording;

	if (footprint)
		return headline("Memory footprint", formatSize(footprint.bytes), footprint.partial ? "events are missing" :
			`between ${formatSize(footprint.low_bytes)} and ${formatSize(footprint.high_bytes)}`);
	return headline("Peak memory", formatSize(memoryPeak.bytes),
		memoryPeak.processes > 1 ? `in ${formatCount(memoryPeak.processes)} processes, sampled` : "in one process");
}

function showHeadlines() {
	const { wall, cpus, metrics, processTotal, failures, unfinished } = recording;
	const steps = recording.path.process.length;
	const perWall = (total) => ({ ...total, value: wall && total.value !== null ? total.value / wall : null });
	const notes = [
		failures && failuresLink(`${formatCount(failures)} failed`),
		failures && unfinished && ", ",
		unfinished && `${formatCount(unfinished)} still running`,
	];

	fill(byId("totals"),
		headline("Wall time", formatDuration(wall), steps && `${plural(steps, "step")} on the critical path`),
		headline("CPU time", totalOf("cpu"), `${totalOf("user")} user, ${totalOf("system")} system`),
		headline("Parallelism", formatMeasurement(perWall(metrics.cpu.total), "ratio"),
			`of ${plural(cpus, "CPU")}, ` +
			`with ${formatMeasurement(perWall(metrics.runqueue.total), "ratio")} threads queued`),
		memoryHeadline(),
		headline("Processes", formatMeasurement(processTotal, "count"), notes.some(Boolean) ? notes : "none failed"),
		headline("Written to storage", totalOf("write"), `${totalOf("read")} read`),
		metrics.net_sent.values.length > 0 &&
			headline("Sent to the network", totalOf("net_sent"), `${totalOf("net_received")} received`));
}

function findingItem({ title, remedy, evidence, stake, from, to }) {
	const links = evidence.map(({ process, text }) =>
		button("plain.link", () => reveal(process), shorten(text, 600 / evidence.length)));

	return element("li",
		element("p.stake", stake && [element("b", `~${formatDuration(stake)}`), element("span.muted", " at stake")]),
		element("div",
			element("p", element("b", title), " ", remedy),
			element("p.evidence", links)),
		from !== undefined && button("", () => revealRange(from, to), "Show"));
}

function describeNoFindings() {
	if (!recording.count)
		return "No process was recorded.";
	return recording.hasFailed || !byId("failures").hidden ? "No findings about speed or memory." :
		"No findings: nothing stands out.";
}

function showSummary() {
	const { title, outcome, hasFailed, host, kernel, started, isWindow, warnings, findings } = recording;
	const statusClass = hasFailed ? "bad" : outcome === "exit 0" ? "good" : "";
	const offset = recording.windowStart ? `; times count from ${formatDuration(recording.windowStart)} into it` : "";
	const origin = [started, host, kernel && `Linux ${kernel}`, isWindow && `only a window of the recording${offset}`];

	document.title = `${shorten(title, 80)} · ptally`;
	fill(byId("title"), title).title = title;
	fill(byId("origin"), outcome && [element(`b.${statusClass}`, outcome), " · "],
		origin.filter(Boolean).join(" · "));
	fill(byId("warnings"), warnings.map((warning) => element("p.card", element("b", "Incomplete: "), warning)));
	showFailures();
	showHeadlines();
	fill(byId("findings"), findings.length ? element("ol.card", findings.map(findingItem)) :
		element("p.card.empty", describeNoFindings()));
}
