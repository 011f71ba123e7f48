/* Starts the page, its theme, and the keys that work everywhere. */
/* global loadRecording, view, update, search, byId, startAddress, startSearch */
/* global showSummary, showForecast, startTimeline, startFlame, startTables, startDetails, closeDetails */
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

function listenToSearchKeys() {
	const input = byId("search");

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

/* guard.js looks for this name, to tell that the file is whole. */
async function startPage() {
	startTheme();
	await loadRecording(byId("recording").textContent);
	byId("recording").remove();
	byId("progress").hidden = true;
	byId("main").hidden = false;
	showSummary();
	showForecast();
	startAddress();
	startSearch();
	listenToSearchKeys();
	startTimeline();
	startFlame();
	startTables();
	startDetails();
	/* Tell the tests that the page is ready, once the watchers have drawn their first frame. */
	requestAnimationFrame(() => (document.body.dataset.ready = "true"));
}

startPage().catch((error) => {
	byId("progress").hidden = false;
	byId("progress").textContent = `This page could not be opened (${error.message}). The file may be damaged, ` +
		"or too large: export less with --since and --until. It needs Chrome 80, Firefox 113 or Safari 16.4.";
	throw error;
});
