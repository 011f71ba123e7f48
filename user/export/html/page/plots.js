/* Draws the canvases above the lanes: the time axis, phases, parallelism and memory. */
/* global recording, view, byId, clamp, formatInstant, formatSize, plural, shorten */
/* exported styleValue, resetStyleValues, beginDrawing, fillSpan, xOf, timeAt, firstWhere */
/* exported truncateToFit, drawGrid, drawPlots, showValuesAt */
"use strict";

const styleValues = new Map();
let canvasFont = "";
let cpuScale = null;

function resetStyleValues() {
	styleValues.clear();
	canvasFont = `11px ${styleValue("sans")}`;
}

/*
 * Returns the value of one of the style sheet's custom properties, cached until the theme changes.
 */
function styleValue(name) {
	if (!styleValues.has(name))
		styleValues.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
	return styleValues.get(name);
}

/* Clears a canvas, and returns its height and a context that measures in CSS pixels. */
function beginDrawing(id) {
	const canvas = byId(id);
	const context = canvas.getContext("2d");
	const height = canvas.clientHeight;
	const size = { width: Math.round(view.width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };

	if (canvas.width !== size.width || canvas.height !== size.height)
		Object.assign(canvas, size);
	canvas.style.width = `${view.width}px`;
	context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
	context.clearRect(0, 0, view.width + 1, height + 1);
	context.font = canvasFont;
	context.textBaseline = "middle";
	return { context, height };
}

/*
 * Fills a rectangle whose sides are rounded to device pixels. Otherwise a display scale such as
 * 150% would show gaps between neighbours.
 */
function fillSpan(context, left, right, top, height) {
	const from = Math.round(left * devicePixelRatio);
	const to = Math.round(right * devicePixelRatio);

	context.fillRect(from / devicePixelRatio, top, (to - from) / devicePixelRatio, height);
}

function xOf(time) {
	return (time - view.from) / (view.to - view.from) * view.width;
}

function timeAt(x) {
	return view.from + x / view.width * (view.to - view.from);
}

/* Finds by binary search the first index in [low, high) that passes the test, or returns `high`. */
function firstWhere(low, high, test) {
	while (low < high) {
		const middle = (low + high) >>> 1;

		if (test(middle))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Shortens a text to fit a width. It returns "" if too few letters would remain to be of use. */
function truncateToFit(context, text, width) {
	const NARROW_LETTER_PX = 4;
	const FEWEST_LETTERS = 5;
	let length = clamp(Math.floor(width / NARROW_LETTER_PX), 0, text.length);

	for (let used; length > 0 && (used = context.measureText(shorten(text, length)).width) > width;)
		length = Math.min(length - 1, Math.ceil(length * width / used));
	return length >= Math.min(FEWEST_LETTERS, text.length) ? shorten(text, length) : "";
}

function axisTicks() {
	const SPACING_PX = 90;
	const CLOCK_STEPS_S = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
	const least = timeAt(SPACING_PX) - view.from;
	const decimal = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least)));
	const steps = least > 10e9 ? [...CLOCK_STEPS_S.map((seconds) => seconds * 1e9), ...decimal] : decimal;
	const step = steps.find((candidate) => candidate >= least);
	const first = Math.ceil(view.from / step);
	const length = Math.floor(view.to / step) - first + 1;

	return { step, times: Array.from({ length }, (_, at) => (first + at) * step) };
}

function drawGrid(context, height) {
	context.fillStyle = styleValue("wash");
	for (const time of axisTicks().times)
		context.fillRect(Math.round(xOf(time)), 0, 1, height);
}

function drawAxis() {
	const { context, height } = beginDrawing("axis");
	const { step, times } = axisTicks();

	context.fillStyle = styleValue("line");
	context.fillRect(0, height - 1, view.width, 1);
	times.forEach((time) => context.fillRect(Math.round(xOf(time)), 6, 1, height));
	context.fillStyle = styleValue("muted");
	for (const time of times) {
		const text = formatInstant(time, step);

		if (xOf(time) + 5 + context.measureText(text).width < view.width)
			context.fillText(text, xOf(time) + 5, height / 2);
	}
	/* Draw a bar that shows which part of the recording is in view. */
	if (view.to - view.from < recording.wall) {
		context.fillStyle = styleValue("accent");
		context.fillRect(view.from / recording.wall * (view.width - 3), height - 3,
			3 + (view.to - view.from) / recording.wall * view.width, 3);
	}
}

/* Returns the mean load in CPUs over a pixel. The series counts hundredths of a CPU. */
function loadAt(series, x) {
	const { lead, step } = recording.load;
	const first = clamp(Math.floor((lead + timeAt(x)) / step), 0, series.length - 1);
	const last = clamp(Math.floor((lead + timeAt(x + 1)) / step), first, series.length - 1);
	let sum = 0;

	for (let at = first; at <= last; at++)
		sum += series[at] || 0;
	return sum / 100 / (last - first + 1);
}

/* Returns the highest memory level during the time of a pixel. */
function memoryAt(x) {
	const { times, bytes } = recording.memory;
	let at = firstWhere(0, times.length, (index) => times[index] > timeAt(x));
	let highest = at ? bytes[at - 1] : 0;

	for (; at < times.length && times[at] < timeAt(x + 1); at++)
		highest = Math.max(highest, bytes[at]);
	return highest;
}

function drawArea(context, height, colour, shareAt) {
	context.fillStyle = styleValue(colour);
	/*
	 * Heights are rounded to device pixels, so neighbours of one height become one rectangle.
	 */
	for (let x = 0, left = 0, level = 0; x <= view.width; x++) {
		const next = x < view.width ? Math.ceil(height * devicePixelRatio * Math.min(shareAt(x), 1)) : 0;

		if (next === level)
			continue;
		fillSpan(context, left, x, height, -level / devicePixelRatio);
		left = x;
		level = next;
	}
}

/* Draws a dashed horizontal line with a label. */
function drawLimit(context, y, text) {
	const width = context.measureText(text).width + 8;
	const middle = Math.max(y, 7);

	context.strokeStyle = styleValue("muted");
	context.setLineDash([2, 4]);
	context.beginPath();
	context.moveTo(width, Math.round(y) + 0.5);
	context.lineTo(view.width, Math.round(y) + 0.5);
	context.stroke();
	context.fillStyle = styleValue("card");
	context.fillRect(0, middle - 7, width, 14);
	context.fillStyle = styleValue("muted");
	context.fillText(text, 2, middle + 0.5);
}

function largestOf(series) {
	return series.reduce((a, b) => Math.max(a, b), 0);
}

/* Returns the number of CPUs at the dashed line, and at the top of the plot. */
function parallelismScale() {
	const { running, waiting } = recording.load;
	const busiest = Math.max(Math.ceil(largestOf(running) / 100), 1);
	/* Use the machine's CPU count only if the job came near it, or the plot would be flat. */
	const limit = recording.cpus && recording.cpus <= 4 * busiest ? recording.cpus : busiest;
	const demand = Float64Array.from(running, (value, at) => (value + waiting[at]) / 100).sort();
	/* Scale to the 97th percentile, so that a brief spike does not flatten the rest. */
	const top = clamp(1.1 * demand[Math.floor(0.97 * demand.length)] || 0, 1.2 * limit, 4 * limit);

	return { limit, top };
}

function drawParallelism() {
	const { context, height } = beginDrawing("cpu");
	const { running, waiting } = recording.load;
	const { limit, top } = cpuScale = cpuScale || parallelismScale();

	drawGrid(context, height);
	drawArea(context, height, "waiting", (x) => (loadAt(running, x) + loadAt(waiting, x)) / top);
	drawArea(context, height, "running", (x) => loadAt(running, x) / top);
	drawLimit(context, height * (1 - limit / top), plural(limit, "CPU"));
}

function drawMemory() {
	const { context, height } = beginDrawing("memory");
	const top = largestOf(recording.memory.bytes);

	drawGrid(context, height);
	drawArea(context, height, "memory", (x) => memoryAt(x) / (top || 1));
	drawLimit(context, 0, top ? formatSize(top) : "no samples; record with a shorter --interval");
}

function drawPhases() {
	const { context, height } = beginDrawing("phases");

	recording.phases.forEach(({ name, start }, at) => {
		const left = Math.max(xOf(start), 0);
		const next = recording.phases[at + 1];
		const width = Math.min(xOf(next ? next.start : recording.wall), view.width) - left;

		if (!name || width < 2)
			return;
		context.fillStyle = styleValue("line");
		context.fillRect(left, 0, width - 1, height);
		context.fillStyle = styleValue("text");
		context.fillText(truncateToFit(context, name, width - 8), left + 4, height / 2);
	});
}

function drawPlots() {
	drawAxis();
	drawPhases();
	drawParallelism();
	drawMemory();
}

/* Shows the plots' values at a position of the pointer, or clears them if `x` is null. */
function showValuesAt(x) {
	const { running, waiting } = recording.load;

	byId("memory-reading").textContent = x === null ? "" : formatSize(memoryAt(x));
	byId("cpu-reading").textContent = x === null ? "" :
		`${formatInstant(timeAt(x), timeAt(1) - view.from)}: ` +
		`${loadAt(running, x).toFixed(2)} running, ${loadAt(waiting, x).toFixed(2)} waiting`;
}
