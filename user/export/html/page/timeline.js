/* Handles the timeline's controls: pointer, wheel, keys, buttons and the legend. */
/* global NONE, recording, labelOf, imageOf, formatMetric, view, watch, update */
/* global showRange, zoomBy, panBy, select, toggleSearch, reveal */
/* global FAILED_QUERY, programQuery, walkPath, toggleDetailsFocus */
/* global byId, element, fill, button, swatch, choices, showTooltip, hideTooltip */
/* global clamp, formatDuration, formatInstant, plural, shorten */
/* global resetStyleValues, drawPlots, showValuesAt, timeAt */
/* global lanes, arrangePath, arrangeLanes, drawLanes, drawPath, rowAt, barNear, barAt, markSelection */
/* exported startTimeline */
"use strict";

const DRAG_PX = 4;

function pointerX(event) {
	return clamp(event.clientX - byId("axis").getBoundingClientRect().left, 0, view.width);
}

/* Returns the process under the pointer, or NONE. */
function processUnder(target, event) {
	const x = pointerX(event);

	if (target.id === "path") {
		const step = barAt(lanes.path, x);

		return step === NONE ? NONE : recording.path.process[step];
	}
	const y = event.clientY - byId("extent").getBoundingClientRect().top;
	const row = target.id === "lanes" && lanes.rows[rowAt(y)];

	return row && y >= row.top ? barAt(row, x) : NONE;
}

function showCursor(from, to) {
	byId("cursor").hidden = false;
	Object.assign(byId("cursor").style, { left: `${Math.min(from, to)}px`, width: `${Math.abs(to - from)}px` });
}

function hoverTracks(event) {
	const process = processUnder(event.target, event);

	showCursor(pointerX(event), pointerX(event));
	showValuesAt(pointerX(event));
	byId("tracks").classList.toggle("pointing", process !== NONE);
	if (process === NONE) {
		hideTooltip();
		return;
	}
	const [wall, cpu, rss] = ["wall", "cpu", "rss"].map((metric) => formatMetric(metric, process));
	const { command } = imageOf(process);

	showTooltip(event, element("b", shorten(labelOf(process), 120)),
		`${wall} wall · ${cpu} CPU · ${rss} peak · ${recording.status[process]}`,
		command !== labelOf(process) && element("span.muted", shorten(command, 160)));
}

function leaveTracks() {
	byId("cursor").hidden = true;
	showValuesAt(null);
	hideTooltip();
}

function moveDrag(drag, event) {
	const x = pointerX(event);

	drag.hasMoved = drag.hasMoved || Math.hypot(x - drag.firstX, event.clientY - drag.y) > DRAG_PX;
	if (!drag.hasMoved)
		return;
	leaveTracks();
	if (drag.isRange) {
		showCursor(drag.firstX, x);
		return;
	}
	panBy((drag.x - x) / view.width);
	byId("scroller").scrollTop += drag.y - event.clientY;
	Object.assign(drag, { x, y: event.clientY });
}

function endDrag(drag, event) {
	const x = pointerX(event);

	leaveTracks();
	if (drag.isRange && Math.abs(x - drag.firstX) > DRAG_PX)
		showRange(timeAt(Math.min(x, drag.firstX)), timeAt(Math.max(x, drag.firstX)));
	else if (!drag.isRange && !drag.hasMoved)
		select(processUnder(drag.target, event));
}

function listenToPointer(tracks) {
	let drag = null;

	tracks.onpointerdown = (event) => {
		const { target, clientY: y } = event;
		const x = pointerX(event);

		if (event.button || target.id === "scroller")
			return;
		drag = { target, x, y, firstX: x, isRange: byId("plots").contains(target) };
		target.setPointerCapture(event.pointerId);
	};
	tracks.onpointermove = (event) => (drag ? moveDrag(drag, event) : hoverTracks(event));
	tracks.onpointerup = (event) => {
		if (drag)
			endDrag(drag, event);
		drag = null;
	};
	tracks.onpointercancel = () => (drag = null);
	tracks.onpointerleave = leaveTracks;
	/* A plain wheel is left to scroll the page. A pinch arrives as a wheel with Ctrl. */
	tracks.addEventListener("wheel", (event) => {
		const pixels = event.deltaMode ? 32 : 1;

		if (event.ctrlKey || event.metaKey)
			zoomBy(2 ** clamp(-event.deltaY * pixels / 80, -0.7, 0.7), pointerX(event) / view.width);
		else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
			panBy((event.deltaX || event.deltaY) * pixels / view.width);
		else
			return;
		event.preventDefault();
		hideTooltip();
	}, { passive: false });
}

/* Returns the middle of the visible part of the selection or, without one, of the view. */
function focusTime() {
	const { start, end } = recording;
	const visible = (time) => clamp(time, view.from, view.to);

	return view.selected === NONE ? (view.from + view.to) / 2 :
		(visible(start[view.selected]) + visible(end[view.selected])) / 2;
}

function moveSelection(across, down) {
	const from = view.selected === NONE ? NONE : recording.layouts[view.layout].row[view.selected];
	const row = lanes.rows[from === NONE ? 0 : from + down];

	if (!row)
		return;
	const at = from === NONE || down ? barNear(row, focusTime()).at : row.bars.indexOf(view.selected) + across;

	select(row.bars[clamp(at, 0, row.bars.length - 1)]);
}

function zoomAtFocus(factor) {
	zoomBy(factor, (focusTime() - view.from) / (view.to - view.from));
}

function listenToKeys(tracks) {
	const anywhere = new Map(Object.entries({
		"w": () => zoomAtFocus(1.5),
		"s": () => zoomAtFocus(1 / 1.5),
		"+": () => zoomAtFocus(2),
		"=": () => zoomAtFocus(2),
		"-": () => zoomAtFocus(1 / 2),
		"a": () => panBy(-0.15),
		"d": () => panBy(0.15),
		"0": () => showRange(0, recording.wall),
		"[": () => walkPath(-1),
		"]": () => walkPath(1),
		"p": toggleDetailsFocus,
	}));
	const inTracks = new Map(Object.entries({
		arrowleft: () => moveSelection(-1, 0),
		arrowright: () => moveSelection(1, 0),
		arrowup: () => moveSelection(0, -1),
		arrowdown: () => moveSelection(0, 1),
		enter: () => view.selected !== NONE && reveal(view.selected),
	}));

	document.addEventListener("keydown", (event) => {
		const key = (event.key || "").toLowerCase();
		const action = anywhere.get(key) || (tracks.contains(event.target) && inTracks.get(key));
		/* Many keyboards type brackets with AltGr, which also counts as Ctrl and Alt. */
		const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");

		if (!action || isShortcut || event.target.id === "search")
			return;
		event.preventDefault();
		action();
	});
}

function showLegend() {
	const others = recording.programCount - recording.colours.size;

	fill(byId("legend"),
		[...recording.colours].map(([name, colour]) =>
			button("plain", () => toggleSearch(programQuery(name)), swatch(colour), name)),
		others > 0 && element("span.muted", swatch("other"), plural(others, "other")),
		recording.failed.includes(1) &&
			button("plain", () => toggleSearch(FAILED_QUERY), swatch("bad"), "failed"));
}

function showRangeCaption() {
	const span = view.to - view.from;

	byId("range").textContent = span >= recording.wall ? "" :
		`${formatInstant(view.from, span / 100)} to ${formatInstant(view.to, span / 100)} (${formatDuration(span)})`;
}

function showLanesNote() {
	const hidden = recording.layouts[view.layout].row.filter((row) => row === NONE).length;

	byId("lanes-note").textContent = view.layout ? "each under its parent, where there is room" :
		hidden ? `without ${plural(hidden, "parent")} that mostly waited for children` : "";
}

function startTimeline() {
	const tracks = byId("tracks");
	const markLayout = choices(byId("layouts"), ["Work", "All processes"], (layout) => update({ layout }));
	const measure = () => update({ width: Math.max(tracks.clientWidth, 1), height: innerHeight });
	const drawingKeys = ["from", "to", "width", "height", "theme"];

	byId("phases-track").hidden = !recording.phases.some(({ name }) => name);
	byId("path-track").hidden = !recording.path.note;
	byId("path").hidden = !recording.path.process.length;
	byId("path-note").textContent = recording.path.note;
	byId("zoom-in").onclick = () => zoomAtFocus(2);
	byId("zoom-out").onclick = () => zoomAtFocus(1 / 2);
	byId("zoom-reset").onclick = () => showRange(0, recording.wall);
	byId("scroller").onscroll = () => update({ scrolled: byId("scroller").scrollTop });
	listenToPointer(tracks);
	listenToKeys(tracks);
	showLegend();
	measure();
	new ResizeObserver(measure).observe(tracks);
	addEventListener("resize", measure);
	watch(["theme"], resetStyleValues);
	watch(["layout"], () => markLayout(view.layout));
	watch(["layout"], showLanesNote);
	watch(["matches"], arrangePath);
	watch(["layout", "matches", "height"], arrangeLanes);
	watch(["layout", "selected"], markSelection);
	watch(["from", "to"], showRangeCaption);
	watch(drawingKeys, drawPlots);
	watch([...drawingKeys, "matches", "selected"], drawPath);
	watch([...drawingKeys, "matches", "selected", "layout", "scrolled"], drawLanes);
}
