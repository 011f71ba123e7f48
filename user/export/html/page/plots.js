/* The canvases above the lanes: the time axis, phases, parallelism and memory. */
/* global recording, view, byId, clamp, formatInstant, formatSize, plural, shorten */
/* exported paint, readPaints, beginDrawing, fillSpan, xOf, timeAt, firstWhere */
/* exported cutToFit, drawGrid, drawPlots, showReadings */
"use strict";

const paints = new Map();
let canvasFont = "";
let cpuScale = null;

function readPaints() {
	paints.clear();
	canvasFont = `11px ${paint("sans")}`;
}

/* The value of one of the style sheet's custom properties. */
function paint(name) {
	if (!paints.has(name))
		paints.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
	return paints.get(name);
}

/* A cleared context that measures in CSS pixels. */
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

/* On whole device pixels, or a scale such as 150% would show seams between neighbours. */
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

/* The first index from `low` on that passes a test which all later ones pass too, or `high`. */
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

/* Gives nothing rather than a stump that says nothing. */
function cutToFit(context, text, width) {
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
	context.fillStyle = paint("wash");
	for (const time of axisTicks().times)
		context.fillRect(Math.round(xOf(time)), 0, 1, height);
}

function drawAxis() {
	const { context, height } = beginDrawing("axis");
	const { step, times } = axisTicks();

	context.fillStyle = paint("line");
	context.fillRect(0, height - 1, view.width, 1);
	times.forEach((time) => context.fillRect(Math.round(xOf(time)), 6, 1, height));
	context.fillStyle = paint("muted");
	for (const time of times) {
		const text = formatInstant(time, step);

		if (xOf(time) + 5 + context.measureText(text).width < view.width)
			context.fillText(text, xOf(time) + 5, height / 2);
	}
	/* Where the view lies in the whole. */
	if (view.to - view.from < recording.wall) {
		context.fillStyle = paint("accent");
		context.fillRect(view.from / recording.wall * (view.width - 3), height - 3,
			3 + (view.to - view.from) / recording.wall * view.width, 3);
	}
}

/* The mean over a pixel of one series of `recording.load`, which counts hundredths of a CPU. */
function loadAt(series, x) {
	const { lead, step } = recording.load;
	const first = clamp(Math.floor((lead + timeAt(x)) / step), 0, series.length - 1);
	const last = clamp(Math.floor((lead + timeAt(x + 1)) / step), first, series.length - 1);
	let sum = 0;

	for (let at = first; at <= last; at++)
		sum += series[at] || 0;
	return sum / 100 / (last - first + 1);
}

/* The highest level that held during a pixel. */
function memoryAt(x) {
	const { times, bytes } = recording.memory;
	let at = firstWhere(0, times.length, (index) => times[index] > timeAt(x));
	let highest = at ? bytes[at - 1] : 0;

	for (; at < times.length && times[at] < timeAt(x + 1); at++)
		highest = Math.max(highest, bytes[at]);
	return highest;
}

function drawArea(context, height, colour, shareAt) {
	context.fillStyle = paint(colour);
	/* Whole device pixels, so that neighbours of one height become one rectangle. */
	for (let x = 0, left = 0, level = 0; x <= view.width; x++) {
		const next = x < view.width ? Math.ceil(height * devicePixelRatio * Math.min(shareAt(x), 1)) : 0;

		if (next === level)
			continue;
		fillSpan(context, left, x, height, -level / devicePixelRatio);
		left = x;
		level = next;
	}
}

function drawLimit(context, y, text) {
	const width = context.measureText(text).width + 8;
	const middle = Math.max(y, 7);

	context.strokeStyle = paint("muted");
	context.setLineDash([2, 4]);
	context.beginPath();
	context.moveTo(width, Math.round(y) + 0.5);
	context.lineTo(view.width, Math.round(y) + 0.5);
	context.stroke();
	context.fillStyle = paint("card");
	context.fillRect(0, middle - 7, width, 14);
	context.fillStyle = paint("muted");
	context.fillText(text, 2, middle + 0.5);
}

function largestOf(series) {
	return series.reduce((a, b) => Math.max(a, b), 0);
}

function parallelismScale() {
	const { running, waiting } = recording.load;
	const busiest = Math.max(Math.ceil(largestOf(running) / 100), 1);
	/* A small job on a large machine would be a flat line under the machine's limit. */
	const limit = recording.cpus && recording.cpus <= 4 * busiest ? recording.cpus : busiest;
	const demand = Float64Array.from(running, (value, at) => (value + waiting[at]) / 100).sort();
	/* A brief spike is cut off rather than let flatten the rest. */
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
		context.fillStyle = paint("line");
		context.fillRect(left, 0, width - 1, height);
		context.fillStyle = paint("text");
		context.fillText(cutToFit(context, name, width - 8), left + 4, height / 2);
	});
}

function drawPlots() {
	drawAxis();
	drawPhases();
	drawParallelism();
	drawMemory();
}

/* The plots' values under the pointer, or nothing for null. */
function showReadings(x) {
	const { running, waiting } = recording.load;

	byId("memory-reading").textContent = x === null ? "" : formatSize(memoryAt(x));
	byId("cpu-reading").textContent = x === null ? "" :
		`${formatInstant(timeAt(x), timeAt(1) - view.from)}: ` +
		`${loadAt(running, x).toFixed(2)} running, ${loadAt(waiting, x).toFixed(2)} waiting`;
}
