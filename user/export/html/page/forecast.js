/* Plots the predicted wall time and memory against the number of jobs, as two columns of bars. */
/* global recording, byId, element, fill, swatch, formatDuration, formatSize */
/* exported showForecast */
"use strict";

function forecastBar(colour, values, at, format) {
	const bar = swatch(colour, "span.bar");

	bar.style.width = `calc((100% - 64px) * ${values[at] / Math.max(...values, 1)})`;
	return element("td", bar, format(values[at]));
}

function showForecast() {
	const { jobs, wall, memory, recordedJobs, note } = recording.forecast;

	byId("forecast").hidden = !jobs.length;
	fill(byId("forecast-note"), note);
	fill(byId("forecast-runs"), jobs.map((count, at) => element("tr",
		element("th", `-j${count}`, count === recordedJobs && element("span.muted", " as recorded")),
		forecastBar("running", wall, at, formatDuration),
		forecastBar("memory", memory, at, formatSize))));
}
