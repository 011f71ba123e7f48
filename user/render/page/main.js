/* Starts the page, and runs the bar at its top. */
/* global recording, loadRecording, view, watch, update, search, reveal, restoreView, byId */
/* global formatCount, formatFigure, sumOf */
/* global showSummary, startTimeline, startFlame, startTables, startDetails, closeDetails */
"use strict";

function startTheme() {
	const darkness = matchMedia("(prefers-color-scheme: dark)");
	const setTheme = (isDark) => {
		update({ theme: isDark ? "dark" : "light" });
		document.documentElement.dataset.theme = view.theme;
		byId("theme").textContent = isDark ? "Light" : "Dark";
	};

	darkness.onchange = () => setTheme(darkness.matches);
	byId("theme").onclick = () => setTheme(view.theme !== "dark");
	setTheme(darkness.matches);
}

/* Costliest first. */
function listMatches() {
	const { values } = recording.metrics.cpu;
	const found = [];

	(view.matches || []).forEach((isMatch, process) => isMatch && found.push(process));
	return found.sort((a, b) => values[b] - values[a]);
}

function startSearch() {
	const input = byId("search");

	input.oninput = () => search(input.value);
	input.onkeydown = (event) => {
		const found = event.key === "Enter" ? listMatches() : [];
		const at = found.indexOf(view.selected);

		if (found.length)
			reveal(found[(event.shiftKey ? Math.max(at, 0) - 1 + found.length : at + 1) % found.length]);
	};
	watch(["matches"], () => {
		const found = listMatches();

		byId("matches").textContent = !view.matches ? "" : !found.length ? "no match" :
			`${formatCount(found.length)} found, ${formatFigure(sumOf("cpu", found), "ns")} CPU`;
	});
	document.addEventListener("keydown", (event) => {
		if (event.key === "/" && event.target !== input) {
			event.preventDefault();
			input.focus();
			input.select();
		} else if (event.key === "Escape" && (event.target === input || byId("details").hidden)) {
			search("");
			input.blur();
		} else if (event.key === "Escape") {
			closeDetails();
		}
	});
}

async function main() {
	startTheme();
	await loadRecording(byId("recording").textContent);
	byId("recording").remove();
	byId("progress").hidden = true;
	byId("main").hidden = false;
	showSummary();
	restoreView();
	startSearch();
	startTimeline();
	startFlame();
	startTables();
	startDetails();
	/* After the watchers' first frame. */
	requestAnimationFrame(() => (document.body.dataset.ready = "true"));
}

main().catch((error) => {
	byId("progress").hidden = false;
	byId("progress").textContent = `This page could not be opened (${error.message}). The file may be cut short, ` +
		"or too large: export less with --since and --until. It needs Chrome 80, Firefox 113 or Safari 16.4.";
	throw error;
});
