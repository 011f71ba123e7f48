/*
 * What html_data.c wrote, and questions about it. A process is an index into the columns of
 * `recording`, such as `start` and `parent`. Times count from the start, in nanoseconds.
 */
/* global DecompressionStream, capitalise, formatFigure */
/* exported NONE, LOWER_BOUND, recording, loadRecording, nameOf, imageOf, targetOf, labelOf, colourOf */
/* exported stepColourOf, programColour, makeFigure, figureOf, sumOf, peakOf, childrenOf, subtreeOf */
/* exported formatMetric, earlierText */
"use strict";

const NONE = -1;
const COLOURED_PROGRAMS = 8;
const LOWER_BOUND = 1;
const ESTIMATE = 2;
/* Any other metric goes by its name. */
const METRIC_LABELS = {
	cpu: "CPU",
	runqueue: "Queue wait",
	write: "Written",
	read_chars: "Read by calls",
	write_chars: "Written by calls",
	cancelled_write: "Cancelled writes",
	rss: "Peak RSS",
	sleeping: "Asleep",
	uninterruptible: "Blocked",
};

const recording = {};

function imageOf(process) {
	return recording.images[recording.image[process]];
}

function nameOf(process) {
	return imageOf(process).name;
}

/* What the step that it belongs to builds, or "". */
function targetOf(process) {
	return recording.targets[recording.target[process]];
}

/* Its script or program, and its target, or failing that its arguments. */
function labelOf(process) {
	const { label, brief } = imageOf(process);

	return targetOf(process) ? `${label} ${targetOf(process)}` : brief;
}

function programColour(name) {
	return recording.colours.get(name) || "other";
}

function colourOf(process) {
	return imageOf(process).colour;
}

/* A compiler's driver stands for its whole step, so it takes the colour of what did the work. */
function stepColourOf(process) {
	return colourOf(targetOf(process) ? recording.costliestOfTarget[recording.target[process]] : process);
}

function makeFigure(value, doubts) {
	return { value, isBound: Boolean(doubts & LOWER_BOUND), isEstimate: Boolean(doubts & ESTIMATE) };
}

function figureOf(metric, process) {
	const { values, doubts } = recording.metrics[metric];

	return makeFigure(values.length ? values[process] : null, doubts[process]);
}

function formatMetric(metric, process) {
	return formatFigure(figureOf(metric, process), recording.metrics[metric].unit);
}

function combine(metric, processes, operation) {
	const { values, doubts } = recording.metrics[metric];
	let result = null;
	let allDoubts = 0;

	for (const process of values.length ? processes : []) {
		if (values[process] !== null)
			result = operation(result || 0, values[process]);
		allDoubts |= doubts[process];
	}
	return makeFigure(result, allDoubts);
}

function sumOf(metric, processes) {
	return combine(metric, processes, (a, b) => a + b);
}

function peakOf(metric, processes) {
	return combine(metric, processes, Math.max);
}

function childrenOf(process) {
	const children = [];

	for (let child = recording.firstChild[process]; child !== NONE; child = recording.nextSibling[child])
		children.push(child);
	return children;
}

/* The process and all its descendants. A chain can be too deep for recursion. */
function subtreeOf(process) {
	const members = [process];

	for (const member of members)
		childrenOf(member).forEach((child) => members.push(child));
	return members;
}

/* What stands for the start of a process that was already running when the page's time begins. */
function earlierText() {
	return recording.windowStart ? "before the window" : "before the recording";
}

function linkChildren() {
	const { parent } = recording;

	recording.firstChild = new Int32Array(recording.count).fill(NONE);
	recording.nextSibling = new Int32Array(recording.count).fill(NONE);
	for (let process = recording.count - 1; process >= 0; process--) {
		if (parent[process] === NONE)
			continue;
		recording.nextSibling[process] = recording.firstChild[parent[process]];
		recording.firstChild[parent[process]] = process;
	}
}

/* The programs that take the most room in the timeline and the flame graph get the colours. */
function chooseColours() {
	const { start, end } = recording;
	const weights = new Map();

	for (let process = 0; process < recording.count; process++) {
		const lifetime = recording.layouts[0].row[process] === NONE ? 0 : end[process] - start[process];
		const name = nameOf(process);

		weights.set(name, (weights.get(name) || 0) + lifetime + figureOf("cpu", process).value);
	}
	const heaviest = [...weights].sort((a, b) => b[1] - a[1]).slice(0, COLOURED_PROGRAMS);

	recording.programCount = weights.size;
	recording.colours = new Map(heaviest.map(([name], rank) => [name, `program-${rank}`]));
	for (const image of recording.images)
		image.colour = programColour(image.name);
}

function findCostliestOfTargets() {
	const { values } = recording.metrics.cpu;
	const costliest = [];

	recording.target.forEach((target, process) => {
		if (costliest[target] === undefined || values[process] > values[costliest[target]])
			costliest[target] = process;
	});
	recording.costliestOfTarget = costliest;
}

function unpack(base64) {
	const text = atob(base64);
	const bytes = new Uint8Array(text.length);

	for (let at = 0; at < bytes.length; at++)
		bytes[at] = text.charCodeAt(at);
	const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));

	return new Response(stream).json();
}

async function loadRecording(base64) {
	const data = await unpack(base64);

	Object.assign(recording, data, { count: data.id.length });
	for (const [name, metric] of Object.entries(recording.metrics))
		metric.label = METRIC_LABELS[name] || capitalise(name.replace("_", " "));
	linkChildren();
	chooseColours();
	findCostliestOfTargets();
}
