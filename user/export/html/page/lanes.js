/*
 * Processes as bars. A row is { bars, start, end, processOf, colourOf }: `bars` index the two columns of
 * times, in order and without overlap. Drawing costs as much as the pixels, whatever the count.
 */
/* global NONE, recording, view, labelOf, targetOf, colourOf, stepColourOf, subtreeOf, selectedStep, byId */
/* global paint, beginDrawing, fillSpan, cutToFit, drawGrid, xOf, timeAt, firstWhere */
/* exported lanes, arrangePath, arrangeLanes, drawLanes, drawPath, rowAt, barNear, barAt, markSelection */
"use strict";

const LABELLED_PX = 28;
const LANE_GAP_PX = 4;
const TALLEST_SHARE = 0.55; /* of the window */

const lanes = { path: null, rows: [], rowHeight: 0, marked: [] };

function arrangePath() {
	const { process, start, end } = recording.path;
	const bars = process.map((_, at) => at);
	const notable = view.matches ? bars.filter((bar) => view.matches[process[bar]]) : [];

	lanes.path = { bars, notable, start, end, processOf: (bar) => process[bar], colourOf: stepColourOf };
}

function arrangeLanes() {
	const { row, lanes: laneOfRow } = recording.layouts[view.layout];
	const { start, end, failed } = recording;
	const isNested = view.layout > 0;
	const processOf = (bar) => bar;

	lanes.rowHeight = isNested || laneOfRow.length > 12 ? 17 : 22;
	lanes.rows = laneOfRow.map((lane, at) => ({
		bars: [],
		/* Drawn over the rest, so that no crowd hides them. */
		notable: [],
		start,
		end,
		processOf,
		colourOf,
		top: at * lanes.rowHeight + (isNested ? lane * LANE_GAP_PX : 0),
	}));
	row.forEach((at, process) => {
		if (at === NONE)
			return;
		lanes.rows[at].bars.push(process);
		if (view.matches ? view.matches[process] : failed[process])
			lanes.rows[at].notable.push(process);
	});
	/* Births before the start all count as the start, and an empty bar must precede its successor. */
	for (const { bars, notable } of lanes.rows)
		[bars, notable].forEach((list) => list.sort((a, b) => start[a] - start[b] || end[a] - end[b]));
	const height = lanes.rows.length ? lanes.rows[lanes.rows.length - 1].top + lanes.rowHeight : 0;
	const shown = Math.min(height, Math.max(Math.round(view.height * TALLEST_SHARE), 8 * lanes.rowHeight));

	byId("extent").style.height = `${height}px`;
	byId("scroller").style.height = byId("lanes").style.height = `${shown}px`;
}

/* The first bar from `at` on that lasts until that time. It is usually near, so strides grow. */
function nextReaching(bars, end, at, time) {
	for (let stride = 1; at < bars.length && end[bars[at]] < time;) {
		if (stride > 1 && (at + stride >= bars.length || end[bars[at + stride]] >= time)) {
			stride >>= 1;
		} else {
			at += stride;
			stride *= 2;
		}
	}
	return at;
}

/*
 * Calls `draw(process, left, right)` for what is visible. A pixel goes to the bar that covers its
 * middle, or else to any bar in it, so a crowd shows its programs in proportion.
 */
function forEachVisible({ start, end, processOf }, bars, draw) {
	for (let x = 0, at = 0; x < view.width && at < bars.length;) {
		const from = timeAt(x);
		const middle = timeAt(x + 0.5);

		at = nextReaching(bars, end, at, from);
		if (at === bars.length || start[bars[at]] > view.to)
			return;
		if (end[bars[at]] < middle) {
			const covering = nextReaching(bars, end, at, middle);

			at = covering < bars.length && start[bars[covering]] <= middle ? covering : at;
		}
		const bar = bars[at++];
		const left = Math.min(Math.max(x, Math.floor(xOf(start[bar]))), view.width - 1);

		x = Math.max(left + 1, Math.min(Math.round(xOf(end[bar])), view.width));
		draw(processOf(bar), left, x);
	}
}

/* The end of a path says more than its directories, so those go first. */
function fitLabel(context, process, width) {
	const text = labelOf(process);
	const forms = targetOf(process) ? [text, text.replace(/ .*\//, " "), text.replace(/^\S* (.*\/)?/, "")] : [text];

	return forms.find((form) => context.measureText(form).width <= width) || cutToFit(context, forms.pop(), width);
}

/* Neighbours of one colour become one rectangle: without a GPU, each call is what costs. */
function addRun(runs, colour, left, right) {
	const last = runs.length ? runs[runs.length - 1] : null;

	if (last && last.right === left && last.colour === colour)
		last.right = right;
	else
		runs.push({ colour, left, right });
}

function fillRuns(context, runs, top, height) {
	for (const colour of new Set(runs.map((run) => run.colour))) {
		context.fillStyle = paint(colour);
		for (const run of runs) {
			if (run.colour === colour)
				fillSpan(context, run.left, run.right, top, height);
		}
	}
}

function drawBars(context, row, bars, top, height) {
	const bodies = [];
	const underlines = [];
	const corners = [];
	const labels = [];

	forEachVisible(row, bars, (process, left, right) => {
		const edge = right - left > 3 ? right - 1 : right;

		addRun(bodies, row.colourOf(process), left, edge);
		if (recording.pathOwner[process] !== NONE)
			addRun(underlines, "critical", left, right);
		if (recording.failed[process])
			addRun(corners, "bad", Math.max(left, edge - 4), edge);
		if (edge - left >= LABELLED_PX)
			labels.push([fitLabel(context, process, edge - left - 7), left + 4]);
	});
	fillRuns(context, bodies, top, height);
	fillRuns(context, underlines, top + height - 3, 3);
	fillRuns(context, corners, top, 6);
	context.fillStyle = paint("ink");
	labels.forEach(([text, x]) => text && context.fillText(text, x, top + height / 2));
}

function drawRow(context, row, top, height) {
	context.globalAlpha = view.matches ? 0.2 : 1;
	drawBars(context, row, row.bars, top, height);
	context.globalAlpha = 1;
	drawBars(context, row, row.notable, top, height);
}

function outline(context, from, to, top, height) {
	const left = Math.max(xOf(from), -4);

	context.strokeStyle = paint("text");
	context.lineWidth = 2;
	context.strokeRect(left, top + 1, Math.max(Math.min(xOf(to), view.width + 4) - left, 2), height - 2);
}

/* The row at that height in the whole of the lanes, or the next below it. */
function rowAt(y) {
	return firstWhere(0, lanes.rows.length, (at) => lanes.rows[at].top + lanes.rowHeight > y);
}

function rowOf(process) {
	return lanes.rows[recording.layouts[view.layout].row[process]];
}

/* A parent that the layout leaves out is stood for by its descendants, if they are few. */
function markSelection() {
	const FEW = 24;
	const scroller = byId("scroller");
	const { selected } = view;
	const members = selected === NONE ? [] : rowOf(selected) ? [selected] : subtreeOf(selected).filter(rowOf);

	lanes.marked = members.length <= FEW ? members : [];
	const row = rowOf(lanes.marked[0]);

	if (row && (row.top < scroller.scrollTop || row.top + lanes.rowHeight > scroller.scrollTop + scroller.clientHeight))
		scroller.scrollTop = row.top - scroller.clientHeight / 2;
}

function drawLanes() {
	const { context, height } = beginDrawing("lanes");
	const { rows, rowHeight } = lanes;
	const scrolled = Math.round(byId("scroller").scrollTop);
	const { start, end } = recording;

	drawGrid(context, height);
	for (let at = rowAt(scrolled); at < rows.length && rows[at].top < scrolled + height; at++)
		drawRow(context, rows[at], rows[at].top - scrolled, rowHeight - 1);
	for (const process of lanes.marked)
		outline(context, start[process], end[process], rowOf(process).top - scrolled, rowHeight - 1);
	if (view.selected !== NONE && !lanes.marked.some((each) => end[each] >= view.from && start[each] <= view.to))
		outline(context, start[view.selected], end[view.selected], 0, height);
}

function drawPath() {
	const { context, height } = beginDrawing("path");
	const row = lanes.path;
	const step = selectedStep();

	drawGrid(context, height);
	drawRow(context, row, 0, height);
	if (step !== NONE)
		outline(context, row.start[step], row.end[step], 0, height);
}

/* The position in the row of the bar that is nearest to a time, and how far off it is. */
function barNear({ bars, start, end }, time) {
	const next = firstWhere(0, bars.length, (at) => end[bars[at]] >= time);
	const ahead = next < bars.length ? Math.max(start[bars[next]] - time, 0) : Infinity;
	const behind = next ? time - end[bars[next - 1]] : Infinity;

	return behind < ahead ? { at: next - 1, distance: behind } : { at: next, distance: ahead };
}

/* The bar that the pointer is on, or NONE. A search's matches win over their neighbours. */
function barAt(row, x) {
	const REACH_PX = 3;

	for (const bars of view.matches ? [row.notable, row.bars] : [row.bars]) {
		const { at, distance } = barNear({ ...row, bars }, timeAt(x));

		if (distance <= timeAt(REACH_PX) - view.from)
			return bars[at];
	}
	return NONE;
}
