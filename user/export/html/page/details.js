/* Shows the panel about the selected process. */
/* global NONE, recording, imageOf, nameOf, labelOf, targetOf, colourOf, formatMetric, sumOf, peakOf */
/* global childrenOf, subtreeOf, view, watch, select, reveal, byId, element, fill, button, swatch */
/* global formatCount, formatMeasurement, formatInstant, plural, shorten */
/* global STATES, edgesSection, statesSection, waitsSection, selectedStep, preexistingText, hideTooltip */
/* exported section, moreItem, LISTED_RELATIVES, startDetails, closeDetails, toggleDetailsFocus */
"use strict";

const LISTED_RELATIVES = 12;

/* This element gets the focus back when the panel closes. */
let detailsOpener = null;

function section(heading, ...content) {
	return [element("h3", heading), ...content];
}

function commandSection(process) {
	const { command } = imageOf(process);
	const text = Object.assign(element("pre", command), { tabIndex: 0 });
	const copy = button("plain", () => {
		getSelection().selectAllChildren(text);
		copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
	}, "Copy");

	return section(["Command", copy], text);
}

function metricsSection(process) {
	const members = subtreeOf(process);
	const mayBeIncomplete = members.some((member) => recording.mayOwnLoss[member]);
	const subtreeTotal = (metric) => {
		const total = metric === "rss" ? peakOf(metric, members) : sumOf(metric, members);

		return metric === "wall" ? { value: null } : { ...total, isBound: total.isBound || mayBeIncomplete };
	};
	const { wall, rss } = recording.metrics;
	/* A metric that the whole recording lacks gets no row, and the states have their own section. */
	const rows = Object.entries({ wall, rss, ...recording.metrics })
		.filter(([metric, { values }]) => values.length && !STATES.some((state) => state.metric === metric));
	const hasTree = members.length > 1;

	return section("Figures", element("table",
		hasTree && element("tr", element("th"), element("th", "own"),
			element("th", `with ${plural(members.length - 1, "descendant")}`)),
		rows.map(([metric, { label, unit, help }]) => Object.assign(element("tr",
			element("td", label, hasTree && metric === "rss" && " (largest one)"),
			element("td", formatMetric(metric, process)),
			hasTree && element("td", formatMeasurement(subtreeTotal(metric), unit))), { title: help }))));
}

function processItem(process) {
	return element("li",
		button("plain", () => select(process), swatch(colourOf(process)), shorten(labelOf(process), 100)),
		element("span.muted", formatMetric("wall", process)));
}

function moreItem(count) {
	return count > 0 && element("li.muted", `${formatCount(count)} more`);
}

function ancestrySection(process) {
	const { parent } = recording;
	const ancestors = [];

	for (let at = parent[process]; at !== NONE; at = parent[at])
		ancestors.push(at);
	const [root, ...others] = ancestors.reverse();
	const nearest = others.slice(-LISTED_RELATIVES);

	return ancestors.length && section("Ancestry, from the top",
		element("ol.ancestry", processItem(root), moreItem(others.length - nearest.length), nearest.map(processItem)));
}

function childrenSection(process) {
	const { values } = recording.metrics.wall;
	const children = childrenOf(process).sort((a, b) => values[b] - values[a]);

	return children.length && section("Children, longest first",
		element("ol", children.slice(0, LISTED_RELATIVES).map(processItem),
			moreItem(children.length - LISTED_RELATIVES)));
}

function factsSection(process) {
	const { id, user, effectiveUser, processTitle, cgroup, threads } = recording;
	const { exe, cwd, earlier } = imageOf(process);
	const place = recording.cgroups[cgroup[process]];
	const facts = {
		"Title": processTitle[process],
		"Executable": exe,
		"Ran before": earlier,
		"Directory": cwd,
		"User": user[process],
		"Effective user": effectiveUser[process],
		"Threads": formatCount(threads[process]),
		"Cgroup": place.path,
		"Container": place.container,
		"Pod": place.pod,
		"Unit": place.unit,
		"ID": id[process],
	};

	return section("Identity", element("dl", Object.entries(facts).filter(([, value]) => value)
		.map(([label, value]) => [element("dt", label), element("dd", value)])));
}

function detailsHeader(process) {
	const { start, startedEarlier, windowStart, status, failed, path } = recording;
	const step = selectedStep();
	const started = startedEarlier[process] ? preexistingText() :
		windowStart ? `${formatInstant(start[process], 1e6)} into the window` :
		`at ${formatInstant(start[process], 1e6)}`;

	return [
		element("header",
			element("h2", swatch(colourOf(process)), nameOf(process)),
			button("", () => reveal(process), "Zoom to"),
			button("", closeDetails, "Close")),
		targetOf(process) && element("p", element("b", targetOf(process))),
		element("p.muted", element(failed[process] ? "b.bad" : "span", status[process]),
			` · started ${started}`),
		step !== NONE && element("p.on-path",
			`step ${formatCount(step + 1)} of ${formatCount(path.process.length)} on the critical path`),
	];
}

function rememberOpener(node) {
	if (node && !byId("details").contains(node))
		detailsOpener = node;
}

function returnFocus() {
	const isUsable = detailsOpener && detailsOpener.isConnected && detailsOpener !== document.body;

	(isUsable ? detailsOpener : byId("tracks")).focus({ preventScroll: true });
}

/* Moves the focus to the panel, or from the panel back to where it was. */
function toggleDetailsFocus() {
	if (byId("details").contains(document.activeElement))
		returnFocus();
	else
		byId("details").focus({ preventScroll: true });
}

function closeDetails() {
	if (byId("details").contains(document.activeElement))
		returnFocus();
	select(NONE);
}

/*
 * Narrows the page for the panel, or widens it again. That rewraps the text above, so this scrolls
 * to keep the focused element or the timeline in the same place.
 */
function makeRoomForPanel(hasDetails) {
	const focused = document.activeElement;
	const anchor = byId("main").contains(focused) && !byId("details").contains(focused) ? focused : byId("tracks");
	const { top } = anchor.getBoundingClientRect();

	document.body.classList.toggle("has-details", hasDetails);
	/* A page that was just opened from a link stays at its top. */
	if (scrollY || focused !== document.body)
		scrollBy(0, anchor.getBoundingClientRect().top - top);
}

function showDetails() {
	const panel = byId("details");
	const process = view.selected;
	const focused = document.activeElement;

	panel.hidden = byId("to-details").hidden = process === NONE;
	hideTooltip();
	makeRoomForPanel(!panel.hidden);
	if (panel.hidden)
		return;
	rememberOpener(focused);
	fill(panel, [detailsHeader, edgesSection, commandSection, waitsSection, statesSection, ancestrySection,
		metricsSection, childrenSection, factsSection].map((part) => element("div", part(process))));
	panel.scrollTop = 0;
	/* A screen reader speaks this text. */
	byId("announcer").textContent = `${shorten(labelOf(process), 100)}, ${formatMetric("wall", process)}`;
	/*
	 * The timeline and the search keep the focus, since their keys go on to the next process.
	 */
	if (!byId("tracks").contains(focused) && !byId("finder").contains(focused))
		panel.focus({ preventScroll: true });
	/* In a narrow window the panel lies over the page, perhaps over the bar that was clicked. */
	if (!panel.offsetLeft && !byId("tables").contains(detailsOpener))
		byId("scroller").scrollIntoView({ block: "nearest" });
}

function startDetails() {
	byId("to-details").onclick = toggleDetailsFocus;
	byId("details").addEventListener("focusin", (event) => rememberOpener(event.relatedTarget));
	watch(["selected"], showDetails);
}
