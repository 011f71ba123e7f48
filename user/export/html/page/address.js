/*
 * Keeps the URL's fragment and the view in step, in both directions, so that any view can be linked
 * to.
 */
/* global NONE, recording, view, watch, update, showRange, search, byId */
/* exported startAddress */
"use strict";

const SECTIONS = ["summary", "timeline", "flame", "tables"];
/* These parts of the view go into the address as they are. An empty one means the default. */
const TEXT_FIELDS = ["weight", "frame", "table", "sort", "section"];
/* Browsers refuse a page that rewrites its address often: Safari allows 100 times in 30 seconds. */
const SAVE_BURST = 10;
const SAVE_PAUSE_MS = 400;

function addressOf(shown) {
	const fields = new URLSearchParams();

	if (shown.to - shown.from < recording.wall)
		fields.set("range", `${Math.round(shown.from)}-${Math.round(shown.to)}`);
	if (shown.selected !== NONE)
		fields.set("process", recording.id[shown.selected]);
	if (shown.query)
		fields.set("search", shown.query);
	if (shown.layout)
		fields.set("layout", shown.layout);
	TEXT_FIELDS.filter((key) => shown[key]).forEach((key) => fields.set(key, shown[key]));
	return `#${fields}`;
}

/*
 * Writes the view to the address. `method` is "replaceState", or "pushState" to add a step that the
 * Back button undoes.
 */
function saveView(method) {
	/* A sandboxed frame, as some CI servers use, may not change its address. */
	const mayChange = self.origin !== "null" || location.protocol === "file:";

	if (mayChange && addressOf(view) !== (location.hash || "#"))
		history[method](null, "", addressOf(view));
}

/* Scrolls to a section, and gives it the keyboard focus. */
function goToSection(section) {
	byId(section).scrollIntoView();
	byId(section === "timeline" ? "tracks" : section).focus({ preventScroll: true });
}

function loadView() {
	const fields = new URLSearchParams(location.hash.slice(1));
	const range = /^(\d{1,21})-(\d{1,21})$/.exec(fields.get("range"));
	const selected = recording.id.indexOf(fields.get("process"));

	showRange(range ? Number(range[1]) : 0, range ? Number(range[2]) : recording.wall);
	search(fields.get("search") || "");
	TEXT_FIELDS.forEach((key) => update({ [key]: fields.get(key) || "" }));
	update({
		selected,
		layout: fields.get("layout") === "1" ? 1 : 0,
		/* A bare "#tables" names a section too. */
		section: SECTIONS.find((name) => name === fields.get("section") || fields.has(name)) || "",
	});
	/* This runs after the watchers have drawn the view, which moves the sections. */
	requestAnimationFrame(() => {
		if (view.section)
			goToSection(view.section);
		saveView("replaceState");
	});
}

/* Forgets the section once it is scrolled away, or a copied link would open in the wrong place. */
function checkSection() {
	const box = view.section && byId(view.section).getBoundingClientRect();

	if (box && (box.bottom < 0 || box.top > innerHeight))
		update({ section: "" });
}

function followLink(event, section) {
	if (event.ctrlKey || event.metaKey || event.shiftKey)
		return;
	event.preventDefault();
	saveView("replaceState");
	update({ section });
	saveView("pushState");
	goToSection(section);
}

/* Returns a function that saves the view at once or, after a burst of changes, a moment later. */
function rateLimitedSaver(links) {
	let allowance = SAVE_BURST;
	let isWaiting = false;

	function save() {
		isWaiting = !allowance;
		if (isWaiting)
			return;
		saveView("replaceState");
		/* Update the header's links too, in case one is copied or opened in a new tab. */
		links.forEach((link, at) => (link.href = addressOf({ ...view, section: SECTIONS[at] })));
		allowance--;
	}

	setInterval(() => {
		allowance = Math.min(allowance + 1, SAVE_BURST);
		if (isWaiting)
			save();
	}, SAVE_PAUSE_MS);
	return save;
}

/* Call this before anything else watches the view. */
function startAddress() {
	const links = document.querySelectorAll("nav a");

	loadView();
	addEventListener("hashchange", loadView);
	addEventListener("scroll", checkSection);
	links.forEach((link, at) => (link.onclick = (event) => followLink(event, SECTIONS[at])));
	watch(["from", "to", "selected", "query", "layout", ...TEXT_FIELDS], rateLimitedSaver(links));
}
