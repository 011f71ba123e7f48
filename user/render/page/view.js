/* What the reader is looking at. Every part of the page changes it here, and is told of changes. */
/* global NONE, recording, searchProcesses, clamp, byId */
/* exported view, watch, update, showRange, zoomBy, panBy, select, search, reveal, revealRange */
/* exported restoreView */
"use strict";

const NARROWEST_NS = 10e3;

const view = {
	from: 0,
	to: 1,
	layout: 0,
	selected: NONE,
	query: "",
	matches: null, /* a flag for each process, while there is a query */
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
	keys.forEach(noteChange);
}

function noteChange(key) {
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
			noteChange(key);
		view[key] = value;
	}
}

function fittingSpan(span) {
	const whole = Math.max(recording.wall, 1);

	return Math.min(Math.max(span, NARROWEST_NS, whole * 1e-12), whole);
}

function showRange(from, to) {
	const span = fittingSpan(to - from);
	const start = clamp((from + to - span) / 2, 0, recording.wall - span);

	update({ from: start, to: start + span });
}

/* The time that is `share` of the way across stays where it is. */
function zoomBy(factor, share = 0.5) {
	const span = fittingSpan((view.to - view.from) / factor);
	const from = view.from + share * (view.to - view.from - span);

	showRange(from, from + span);
}

function panBy(share) {
	const distance = share * (view.to - view.from);

	showRange(view.from + distance, view.to + distance);
}

function select(process) {
	update({ selected: process });
}

function search(query) {
	byId("search").value = query;
	update({ query, matches: query.trim() ? searchProcesses(query) : null });
}

function revealRange(from, to) {
	const margin = (to - from) / 4 || recording.wall / 20;

	showRange(from - margin, to + margin);
	byId("tracks").scrollIntoView({ block: "nearest" });
}

function reveal(process) {
	select(process);
	revealRange(recording.start[process], recording.end[process]);
}

function saveView() {
	const fields = new URLSearchParams();

	if (view.to - view.from < recording.wall)
		fields.set("range", `${Math.round(view.from)}-${Math.round(view.to)}`);
	if (view.selected !== NONE)
		fields.set("process", recording.id[view.selected]);
	if (view.query)
		fields.set("search", view.query);
	if (view.layout)
		fields.set("layout", view.layout);
	/* A sandboxed frame, as some CI servers use, may not change its address. */
	if (self.origin !== "null" || location.protocol === "file:")
		history.replaceState(null, "", `#${fields}`);
}

/* The address keeps the view, so that a link can point at one process. */
function restoreView() {
	const QUIET_MS = 300;
	const fields = new URLSearchParams(location.hash.slice(1));
	const range = /^(\d{1,21})-(\d{1,21})$/.exec(fields.get("range"));
	let timer = null;

	showRange(range ? Number(range[1]) : 0, range ? Number(range[2]) : recording.wall);
	update({ layout: fields.get("layout") === "1" ? 1 : 0 });
	select(recording.id.indexOf(fields.get("process")));
	search(fields.get("search") || "");
	watch(["from", "to", "selected", "query", "layout"], () => {
		clearTimeout(timer);
		timer = setTimeout(timer === null ? () => {} : saveView, QUIET_MS);
	});
}
