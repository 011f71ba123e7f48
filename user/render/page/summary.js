/* The top of the page: what ran, its headline figures, what was lost, and the findings. */
/* global recording, reveal, revealRange, byId, element, fill, button */
/* global formatCount, formatDuration, formatFigure, formatSize, plural, shorten */
/* exported showSummary */
"use strict";

function totalOf(metric) {
	const { total, unit } = recording.metrics[metric];

	return formatFigure(total, unit);
}

function headline(label, value, note) {
	return element("dl", element("dt", label), element("dd.value", value), element("dd.muted", note));
}

function showFigures() {
	const { wall, cpus, metrics, memoryPeak, processTotal, failures, unfinished } = recording;
	const steps = recording.path.process.length;
	const cpu = metrics.cpu.total;
	const cores = { ...cpu, value: wall && cpu.value !== null ? cpu.value / wall : null };
	const fates = [
		failures && `${formatCount(failures)} failed`,
		unfinished && `${formatCount(unfinished)} still running`,
	];

	fill(byId("figures"),
		headline("Wall time", formatDuration(wall), steps && `${plural(steps, "step")} on the critical path`),
		headline("CPU time", totalOf("cpu"), `${totalOf("user")} user, ${totalOf("system")} system`),
		headline("Parallelism", formatFigure(cores, "ratio"),
			`of ${plural(cpus, "CPU")}; queue wait ${totalOf("runqueue")}`),
		headline("Peak memory", formatSize(memoryPeak.bytes),
			memoryPeak.processes > 1 ? `in ${formatCount(memoryPeak.processes)} processes, sampled` : "in one process"),
		headline("Processes", formatFigure(processTotal, "count"), fates.filter(Boolean).join(", ") || "none failed"),
		headline("Written to storage", totalOf("write"), `${totalOf("read")} read`));
}

function findingItem({ title, remedy, evidence, stake, from, to }) {
	const links = evidence.map(({ process, text }) => button("plain", () => reveal(process), shorten(text, 100)));

	return element("li",
		element("p.stake", stake && [element("b", `~${formatDuration(stake)}`), element("span.muted", " at stake")]),
		element("div",
			element("p", element("b", title), " ", remedy),
			element("p.evidence", links)),
		from !== undefined && button("", () => revealRange(from, to), "Show"));
}

function describeWindow() {
	const { windowStart } = recording;

	return windowStart ? `only a window of the recording; times count from ${formatDuration(windowStart)} into it` :
		"only a window of the recording";
}

function showSummary() {
	const { title, outcome, hasFailed, host, kernel, started, isWindow, warnings, findings } = recording;
	const verdict = hasFailed ? "bad" : outcome === "exit 0" ? "good" : "";
	const origin = [started, host, kernel && `Linux ${kernel}`, isWindow && describeWindow()];

	document.title = `${shorten(title, 80)} · ptally`;
	fill(byId("title"), title).title = title;
	fill(byId("origin"), outcome && [element(`b.${verdict}`, outcome), " · "],
		origin.filter(Boolean).join(" · "));
	fill(byId("warnings"), warnings.map((warning) => element("p", element("b", "Incomplete: "), warning)));
	showFigures();
	fill(byId("findings"), findings.length ? element("ol.card", findings.map(findingItem)) :
		element("p.card.empty", recording.count ? "No findings: nothing stands out." : "No process was recorded."));
}
