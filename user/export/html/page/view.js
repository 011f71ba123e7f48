/*
 * Holds the state of the view. Each part of the page changes it with update(), and redraws itself
 * through watch().
 */
/* global NONE, recording, searchProcesses, clamp, byId */
/* exported view, watch, update, showRange, zoomBy, panBy, select, search, reveal, revealRange */
/* exported panIntoView, toggleSearch */
"use strict";

const NARROWEST_NS = 10e3;

const view = {
	from: 0,
	to: 1,
	layout: 0,
	selected: NONE,
	query: "",
	matches: null, /* a flag for each process, while there is a query */
	weight: "", /* the flame graph's metric; this and the next four are empty for the default */
	frame: "", /* the index of the widened frame */
	table: "",
	sort: "", /* a column's key, after a minus if the order is descending */
	section: "", /* the one that a link in the header led to */
	theme: "light",
	width: 0, /* of the timeline, in CSS pixels */
	height: 0, /* of the window */
	scrolled: 0, /* how far down the lanes are */
};

const watchers = [];
const changedKeys = new Set();

/* Calls `render` before the next frame, and again whenever one of the keys has changed. */
function watch(keys, render) {
	watchers.push({ keys, render });
	keys.forEach(markChanged);
}

function markChanged(key) {
	if (!changedKeys.size)
		requestAnimationFrame(renderChanges);
	changedKeys.add(key);
}

function renderChanges() {
	const due = watchers.filter(({ keys }) => keys.some((key) => changedKeys.has(key)));

	changedKeys.clear();
	due.forEach(({ render }) => render());
}

function update(changes) {
	for (const [key, value] of Object.entries(changes)) {
		if (view[key] !== value)
			markChanged(key);
		view[key] = value;
	}
}

/* Limits a length of time to what the timeline can show. */
function fittingSpan(span) {
	const whole = Math.max(recording.wall, 1);

	return Math.min(Math.max(span, NARROWEST_NS, whole * 1e-12), whole);
}

function showRange(from, to) {
	const span = fittingSpan(to - from);
	const start = clamp((from + to - span) / 2, 0, recording.wall - span);

	update({ from: start, to: start + span });
}

/* Zooms in by `factor`. The time that is `share` of the way across the view stays where it is. */
function zoomBy(factor, share = 0.5) {
	const span = fittingSpan((view.to - view.from) / factor);
	const from = view.from + share * (view.to - view.from - span);

	showRange(from, from + span);
}

function panBy(share) {
	const distance = share * (view.to - view.from);

	showRange(view.from + distance, view.to + distance);
}

/* Pans to a span of time if little or none of it is in view. The zoom stays. */
function panIntoView(from, to) {
	const span = view.to - view.from;
	const wanted = Math.min(to - from, span);

	if (Math.min(to, view.to) - Math.max(from, view.from) < wanted / 2)
		showRange(from - (span - wanted) / 2, from + (span + wanted) / 2);
}

/* Selects a process, or NONE, and brings it into the timeline's view. */
function select(process) {
	update({ selected: process });
	if (process !== NONE)
		panIntoView(recording.start[process], recording.end[process]);
}

function search(query) {
	byId("search").value = query;
	update({ query, matches: query.trim() ? searchProcesses(query) : null });
}

function toggleSearch(query) {
	search(view.query === query ? "" : query);
}

/* Zooms to a span of time with some margin, and scrolls the timeline into the window. */
function revealRange(from, to) {
	const margin = (to - from) / 4 || recording.wall / 20;

	showRange(from - margin, to + margin);
	byId("tracks").scrollIntoView({ block: "nearest" });
}

function reveal(process) {
	select(process);
	revealRange(recording.start[process], recording.end[process]);
}
