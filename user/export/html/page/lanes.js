/*
 * Draws processes as bars in rows. A row is { bars, highlighted, start, end, processOf, colourOf }.
 * `bars` holds indexes into the columns `start` and `end`, in order of time and without overlap.
 * The cost of drawing depends on the number of pixels, not on the number of processes.
 */
/* global NONE, recording, view, labelOf, targetOf, colourOf, stepColourOf, subtreeOf, selectedStep, byId */
/* global neighboursOf */
/* global styleValue, beginDrawing, fillSpan, truncateToFit, drawGrid, xOf, timeAt, firstWhere */
/* exported lanes, arrangePath, arrangeLanes, drawLanes, drawPath, rowAt, barNear, barAt, markSelection */
"use strict";

const LABELLED_PX = 28;
const LANE_GAP_PX = 4;
const TALLEST_SHARE = 0.55; /* of the window */

const lanes = { path: null, rows: [], rowHeight: 0, marked: [], arrows: [] };

function arrangePath() {
	const { process, start, end } = recording.path;
	const bars = process.map((_, at) => at);
	const highlighted = view.matches ? bars.filter((bar) => view.matches[process[bar]]) : [];

	lanes.path = { bars, highlighted, start, end, processOf: (bar) => process[bar], colourOf: stepColourOf };
}

function arrangeLanes() {
	const { row, lanes: laneOfRow } = recording.layouts[view.layout];
	const { start, end, failed } = recording;
	const isNested = view.layout > 0;
	const processOf = (bar) => bar;

	lanes.rowHeight = isNested || laneOfRow.length > 12 ? 17 : 22;
	lanes.rows = laneOfRow.map((lane, at) => ({
		bars: [],
		/* These are drawn last, so that other bars in the same pixel cannot hide them. */
		highlighted: [],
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
			lanes.rows[at].highlighted.push(process);
	});
	/*
	 * Processes that began before the recording all start at 0, so sort by the end as well. A
	 * bar of no length must come before the one that follows it.
	 */
	for (const { bars, highlighted } of lanes.rows)
		[bars, highlighted].forEach((list) => list.sort((a, b) => start[a] - start[b] || end[a] - end[b]));
	const height = lanes.rows.length ? lanes.rows[lanes.rows.length - 1].top + lanes.rowHeight : 0;
	const shown = Math.min(height, Math.max(Math.round(view.height * TALLEST_SHARE), 8 * lanes.rowHeight));

	byId("extent").style.height = `${height}px`;
	byId("scroller").style.height = byId("lanes").style.height = `${shown}px`;
}

/*
 * Returns the position of the first bar from `at` on that ends at or after `time`. That bar is
 * usually near, so the search starts with small strides and doubles them.
 */
function firstBarEndingAfter(bars, end, at, time) {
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
 * Calls `draw(process, left, right)` for each visible bar. A pixel goes to the bar that covers its
 * middle, or else to any bar in it, so many tiny bars show their programs in proportion.
 */
function forEachVisible({ start, end, processOf }, bars, draw) {
	for (let x = 0, at = 0; x < view.width && at < bars.length;) {
		const from = timeAt(x);
		const middle = timeAt(x + 0.5);

		at = firstBarEndingAfter(bars, end, at, from);
		if (at === bars.length || start[bars[at]] > view.to)
			return;
		if (end[bars[at]] < middle) {
			const covering = firstBarEndingAfter(bars, end, at, middle);

			at = covering < bars.length && start[bars[covering]] <= middle ? covering : at;
		}
		const bar = bars[at++];
		const left = Math.min(Math.max(x, Math.floor(xOf(start[bar]))), view.width - 1);

		x = Math.max(left + 1, Math.min(Math.round(xOf(end[bar])), view.width));
		draw(processOf(bar), left, x);
	}
}

/*
 * Returns a label that fits the width. Directories are dropped first, since the file's name says
 * more.
 */
function fitLabel(context, process, width) {
	const text = labelOf(process);
	const forms = targetOf(process) ? [text, text.replace(/ .*\//, " "), text.replace(/^\S* (.*\/)?/, "")] : [text];

	return forms.find((form) => context.measureText(form).width <= width) || truncateToFit(context, forms.pop(), width);
}

/*
 * Adds a rectangle, and merges it with the previous one if they touch and have the same colour.
 * Without a GPU, the number of drawing calls decides the speed.
 */
function addRun(runs, colour, left, right) {
	const last = runs.length ? runs[runs.length - 1] : null;

	if (last && last.right === left && last.colour === colour)
		last.right = right;
	else
		runs.push({ colour, left, right });
}

function fillRuns(context, runs, top, height) {
	for (const colour of new Set(runs.map((run) => run.colour))) {
		context.fillStyle = styleValue(colour);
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
	context.fillStyle = styleValue("ink");
	labels.forEach(([text, x]) => text && context.fillText(text, x, top + height / 2));
}

function drawRow(context, row, top, height) {
	context.globalAlpha = view.matches ? 0.2 : 1;
	drawBars(context, row, row.bars, top, height);
	context.globalAlpha = 1;
	drawBars(context, row, row.highlighted, top, height);
}

function outline(context, from, to, top, height) {
	const left = Math.max(xOf(from), -4);

	context.strokeStyle = styleValue("text");
	context.lineWidth = 2;
	context.strokeRect(left, top + 1, Math.max(Math.min(xOf(to), view.width + 4) - left, 2), height - 2);
}

/* Returns the row at `y`, counted from the top of all the rows, or else the next row below. */
function rowAt(y) {
	return firstWhere(0, lanes.rows.length, (at) => lanes.rows[at].top + lanes.rowHeight > y);
}

function rowOf(process) {
	return lanes.rows[recording.layouts[view.layout].row[process]];
}

/* Returns the bars that stand for a process: its own or, if the layout leaves it out, its descendants'. */
function barsOf(process) {
	return rowOf(process) ? [process] : subtreeOf(process).filter(rowOf);
}

/* Returns pairs of bars, each from the end of a step to the start of one that waited for it. */
function findArrows(process, limit) {
	const { start, end, nodeOf, nodes } = recording;
	const first = (step) => barsOf(step).sort((a, b) => start[a] - start[b])[0];
	const last = (step) => barsOf(step).sort((a, b) => end[b] - end[a])[0];

	if (process === NONE || nodeOf[process] === NONE)
		return [];
	const { earlier, later } = neighboursOf(process);
	const own = nodes.process[nodeOf[process]];

	return [
		...earlier.slice(0, limit).map((step) => [last(step.process), first(own)]),
		...later.slice(0, limit).map((step) => [last(own), first(step.process)]),
	].filter((pair) => pair.every(rowOf));
}

function drawArrow(context, [from, to], scrolled) {
	const [fromX, toX] = [xOf(recording.end[from]), xOf(recording.start[to])];
	const [fromY, toY] = [from, to].map((process) => rowOf(process).top - scrolled + lanes.rowHeight / 2);
	/* The curve leaves the row, so that it shows between two bars of one row too. */
	const bendY = fromY === toY ? Math.min(Math.abs(toX - fromX) / 4, lanes.rowHeight / 2) : 0;

	context.strokeStyle = context.fillStyle = styleValue("text");
	context.lineWidth = 1;
	context.beginPath();
	context.moveTo(fromX, fromY);
	context.bezierCurveTo(fromX + 16, fromY + bendY, toX - 16, toY + bendY, toX, toY);
	context.stroke();
	context.fillRect(fromX - 2, fromY - 2, 4, 4);
	context.beginPath();
	[[toX, toY], [toX - 6, toY - 4], [toX - 6, toY + 4]].forEach(([x, y]) => context.lineTo(x, y));
	context.fill();
}

/*
 * Chooses the bars to outline and scrolls to them. If the layout leaves out the selected process,
 * its descendants are outlined instead, provided that they are few.
 */
function markSelection() {
	const FEW = 24;
	const scroller = byId("scroller");
	const { selected } = view;
	const members = selected === NONE ? [] : barsOf(selected);

	lanes.arrows = findArrows(selected, FEW);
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
	lanes.arrows.forEach((arrow) => drawArrow(context, arrow, scrolled));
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

/* Returns the position in the row of the bar that is nearest to a time, and its distance. */
function barNear({ bars, start, end }, time) {
	const next = firstWhere(0, bars.length, (at) => end[bars[at]] >= time);
	const ahead = next < bars.length ? Math.max(start[bars[next]] - time, 0) : Infinity;
	const behind = next ? time - end[bars[next - 1]] : Infinity;

	return behind < ahead ? { at: next - 1, distance: behind } : { at: next, distance: ahead };
}

/* Returns the bar under the pointer, or NONE. A match of the search wins over its neighbours. */
function barAt(row, x) {
	const REACH_PX = 3;

	for (const bars of view.matches ? [row.highlighted, row.bars] : [row.bars]) {
		const { at, distance } = barNear({ ...row, bars }, timeAt(x));

		if (distance <= timeAt(REACH_PX) - view.from)
			return bars[at];
	}
	return NONE;
}
