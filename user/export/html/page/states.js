/*
 * Builds the panel's section on thread states. Each thread has a strip, which is a bar of cells
 * with one state each; see export/html/strips.c.
 */
/* global recording, measurementOf, section, element, swatch, showTooltip, hideTooltip */
/* global clamp, formatMeasurement, formatInstant, formatShare, plural */
/* exported STATES, statesSection */
"use strict";

/* These are in the order of enum thread_state, which is how the strips number them. */
const STATES = [
	{ metric: "running", colour: "running", words: "on a CPU" },
	{ metric: "runnable", colour: "waiting", words: "waiting for a CPU" },
	{ metric: "sleeping", colour: "other", words: "asleep until an event or a timer" },
	{ metric: "uninterruptible", colour: "bad", words: "blocked on a disk or in the kernel" },
	{ metric: "stopped", colour: "memory", words: "stopped by a signal or a debugger" },
];
const NO_STATE = { colour: "wash", words: "not alive, or not measured" };

/*
 * Formats the time `share` of the way through a process's life, precisely enough to tell cells
 * apart.
 */
function formatTimeInLife(process, share) {
	const start = recording.start[process];
	const length = recording.end[process] - start;

	return formatInstant(start + share * length, length / 200);
}

/* Merges neighbouring cells of one state into runs, whose bounds are shares of the strip. */
function runsOf(cells) {
	return [...cells.matchAll(/(.)\1*/g)].map(({ 0: run, index }) =>
		({ ...STATES[run[0]] || NO_STATE, from: index / cells.length, to: (index + run.length) / cells.length }));
}

function threadStrip({ process, tid, name, cells }) {
	const runs = runsOf(cells);
	const strip = element("div.strip", runs.map(({ colour, from, to }) => {
		const part = swatch(colour, "span");

		part.style.width = `${100 * (to - from)}%`;
		return part;
	}));

	/* A finger cannot hover, so a touch shows the tooltip too. */
	strip.onpointermove = strip.onclick = (event) => {
		const { left, width } = strip.getBoundingClientRect();
		const share = clamp((event.clientX - left) / width, 0, 1);
		const { words, from, to } = runs.find((run) => run.to >= share);

		showTooltip(event, element("b", words),
			`about ${formatTimeInLife(process, from)} to ${formatTimeInLife(process, to)}`);
	};
	strip.onmouseleave = hideTooltip;
	return [element("p.muted", `${name} (thread ${tid})`), strip];
}

function statesSection(process) {
	const states = STATES.map((state) => ({ ...state, ...measurementOf(state.metric, process) }));
	const total = states.reduce((sum, { value }) => sum + value, 0);
	const threads = recording.strips.filter((thread) => thread.process === process);
	const unshown = recording.threads[process] - threads.length;

	if (states[0].value === null)
		return section("States", element("p.muted", "Record with --states to see when each thread ran."));
	return section("States",
		element("ol", states.filter(({ value }) => value).map((state) => element("li",
			element("span", swatch(state.colour), state.words),
			element("span", `${formatMeasurement(state, "ns")} (${formatShare(state.value, total)})`)))),
		threads.length && [
			...threads.flatMap(threadStrip),
			element("p.strip-axis", [0, 0.5, 1].map((share) => element("span", formatTimeInLife(process, share)))),
			unshown > 0 && element("p.muted", `and ${plural(unshown, "more thread")}`),
		]);
}
