/*
 * Formats numbers as ptally's tables print them. A measurement is { value, isBound, isEstimate }.
 * Its value is null if it was not measured, and isBound means that it is a lower bound.
 */
/* exported formatCount, formatDuration, formatSize, formatShare, formatMeasurement, formatInstant */
/* exported plural, shorten, clamp */
"use strict";

function clamp(value, least, most) {
	return Math.max(least, Math.min(value, most));
}

function formatCount(count) {
	return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

function plural(count, one, many = `${one}s`) {
	return `${formatCount(count)} ${count === 1 ? one : many}`;
}

function shorten(text, length) {
	return text.length > length ? `${text.slice(0, length)}…` : text;
}

function threeDigits(value, unit) {
	return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0) + unit;
}

function twoUnits(large, largeUnit, small, smallUnit) {
	return Math.floor(large) + largeUnit + String(Math.floor(small)).padStart(2, "0") + smallUnit;
}

function formatDuration(ns) {
	const seconds = Math.round(ns / 1e9);

	if (ns < 1e3)
		return ns ? `${Math.round(ns)}ns` : "0";
	if (ns < 999.5e3)
		return threeDigits(ns / 1e3, "µs");
	if (ns < 999.5e6)
		return threeDigits(ns / 1e6, "ms");
	if (seconds < 100)
		return threeDigits(ns / 1e9, "s");
	if (seconds < 3600)
		return twoUnits(seconds / 60, "m", seconds % 60, "s");
	if (seconds < 100 * 3600)
		return twoUnits(seconds / 3600, "h", seconds / 60 % 60, "m");
	return twoUnits(seconds / 86400, "d", seconds / 3600 % 24, "h");
}

/* Formats a time since the start, with enough digits to tell apart two times `stepNs` apart. */
function formatInstant(ns, stepNs) {
	const decimals = clamp(Math.ceil(-Math.log10(stepNs / 1e9) - 1e-9), 0, 9);
	const rounded = Number((ns / 1e9).toFixed(decimals));
	const minutes = Math.floor(rounded / 60);
	const seconds = (rounded % 60).toFixed(decimals).replace(/^\d(?!\d)/, "0$&");

	if (rounded < 60)
		return `${rounded.toFixed(decimals)}s`;
	return `${minutes < 60 ? `${minutes}m` : twoUnits(minutes / 60, "h", minutes % 60, "m")}${seconds}s`;
}

function formatSize(bytes) {
	const units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
	let size = bytes / 1024;
	let unit = 0;

	if (bytes < 1000)
		return bytes ? `${bytes}B` : "0";
	for (; size >= 999.5 && unit < units.length - 1; unit++)
		size /= 1024;
	return threeDigits(size, units[unit]);
}

function formatShare(part, whole) {
	return whole ? `${(100 * part / whole).toFixed(1)}%` : "–";
}

function formatMeasurement({ value, isBound, isEstimate }, unit) {
	const format = {
		ns: formatDuration,
		bytes: formatSize,
		count: formatCount,
		ratio: (ratio) => ratio.toFixed(2),
		id: String,
	};

	return value === null ? "–" : (isBound ? "≥" : isEstimate ? "~" : "") + format[unit](value);
}
