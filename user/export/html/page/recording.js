/*
 * Loads the data that export/html/data.c wrote, and answers questions about it. A process is an
 * index into the columns of `recording`, such as `start` and `parent`. Times are nanoseconds from
 * the start. Four columns need a word:
 *
 *   qualities   (in each metric) has the LOWER_BOUND and ESTIMATE flags of each value.
 *   mayOwnLoss  says that a process that was lost may descend from this one.
 *   nodeOf      is the step of the build that it is part of, as an index into `nodes`, or NONE.
 *   pathOwner   is the process that represents this one on the critical path, or NONE.
 */
/* global DecompressionStream, formatMeasurement */
/* exported NONE, LOWER_BOUND, recording, loadRecording, nameOf, imageOf, targetOf, labelOf, colourOf */
/* exported stepColourOf, programColour, makeMeasurement, measurementOf, sumOf, peakOf, childrenOf, subtreeOf */
/* exported formatMetric, preexistingText */
"use strict";

const NONE = -1;
const COLOURED_PROGRAMS = 8;
const LOWER_BOUND = 1;
const ESTIMATE = 2;
/* A metric that is not listed here is labelled with its own name. */
const METRIC_LABELS = {
	cpu: "CPU",
	runqueue: "Queue wait",
	write: "Written",
	read_chars: "Read by calls",
	write_chars: "Written by calls",
	cancelled_write: "Cancelled writes",
	net_sent: "Sent",
	net_received: "Received",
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

/* Returns what the process's build step produces, or "". */
function targetOf(process) {
	return recording.targets[recording.target[process]];
}

/* Returns the script or program, followed by its target or, if it has none, by its arguments. */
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

/*
 * Returns the colour of the costliest process of a build step. A compiler's driver represents its
 * whole step on the critical path, so it gets the colour of the program that did the work.
 */
function stepColourOf(process) {
	return colourOf(targetOf(process) ? recording.costliestOfTarget[recording.target[process]] : process);
}

function makeMeasurement(value, quality) {
	return { value, isBound: Boolean(quality & LOWER_BOUND), isEstimate: Boolean(quality & ESTIMATE) };
}

function measurementOf(metric, process) {
	const { values, qualities } = recording.metrics[metric];

	return makeMeasurement(values.length ? values[process] : null, qualities[process]);
}

function formatMetric(metric, process) {
	return formatMeasurement(measurementOf(metric, process), recording.metrics[metric].unit);
}

/* Reduces the processes' values to one measurement, which is inexact if any of them is. */
function combine(metric, processes, operation) {
	const { values, qualities } = recording.metrics[metric];
	let result = null;
	let qualityFlags = 0;

	for (const process of values.length ? processes : []) {
		if (values[process] !== null)
			result = operation(result || 0, values[process]);
		qualityFlags |= qualities[process];
	}
	return makeMeasurement(result, qualityFlags);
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

/*
 * Returns the process and all its descendants. It loops, because a chain can be too deep to
 * recurse.
 */
function subtreeOf(process) {
	const members = [process];

	for (const member of members)
		childrenOf(member).forEach((child) => members.push(child));
	return members;
}

/* Returns the text that replaces the start time of a process that was already running. */
function preexistingText() {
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

/* Gives the colours to the programs that take the most room in the timeline and the flame graph. */
function chooseColours() {
	const { start, end } = recording;
	const weights = new Map();

	for (let process = 0; process < recording.count; process++) {
		const lifetime = recording.layouts[0].row[process] === NONE ? 0 : end[process] - start[process];
		const name = nameOf(process);

		weights.set(name, (weights.get(name) || 0) + lifetime + measurementOf("cpu", process).value);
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

function findPathOwners() {
	const { nodeOf, nodes, path } = recording;
	const onPath = new Set(path.node);

	recording.pathOwner = nodeOf.map((node) => (onPath.has(node) ? nodes.process[node] : NONE));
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
		metric.label = METRIC_LABELS[name] || name[0].toUpperCase() + name.slice(1).replace("_", " ");
	linkChildren();
	findPathOwners();
	chooseColours();
	findCostliestOfTargets();
}
