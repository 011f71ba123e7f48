/* Decides what a query matches, and runs the search box and its buttons in the header. */
/* global recording, sumOf, view, watch, search, reveal, byId, element, fill, formatCount, formatMeasurement */
/* exported FAILED_QUERY, PLACES, namedQuery, programQuery, searchProcesses, isMatch, matchingProcesses, startSearch */
"use strict";

const FAILED_QUERY = "is:failed";
const PLACES = ["container", "pod", "namespace", "unit"];
/* A term is a word, a status of two words such as "exit 0", or a key such as "program:" and a quoted name. */
const TERM = /[a-z]+:"(?:\\.|[^"\\])*"|(?:(?:exit|signal)\s+\d+|left\s+scope)(?!\S)|\S+/gi;

/* Returns the query that matches this program, or this one of the PLACES, alone. */
function namedQuery(key, name) {
	return `${key}:${/^[^\s"]+$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`}`;
}

function programQuery(name) {
	return namedQuery("program", name);
}

function unquoted(typed) {
	return /^".*"$/.test(typed) ? typed.slice(1, -1).replace(/\\(.)/g, "$1") : typed;
}

/* Undoes the shell quoting of a command, which shows the argument it's as 'it'\''s'. */
function withoutQuoting(command) {
	return command.replace(/'\\''|'/g, (quote) => (quote.length > 1 ? "'" : ""));
}

/* Matches the program of exactly this name. Each *Test function returns a test of one process. */
function programTest(typed) {
	const name = unquoted(typed);
	const isProgram = recording.images.map((image) => image.name === name);

	return (process) => isProgram[recording.image[process]];
}

/* Matches a place by its whole name, or by that without its namespace and pod. */
function placeTest(kind, typed) {
	const ending = `/${unquoted(typed)}`.toLowerCase();
	const isInside = recording.cgroups.map((place) => `/${place[kind]}`.toLowerCase().endsWith(ending));

	return (process) => isInside[recording.cgroup[process]];
}

/* Matches the processes with this whole status, so "exit 1" does not find "exit 10". */
function statusTest(typed) {
	const wanted = typed.toLowerCase().replace(/\s+/, " ");
	const { failed, signal, status } = recording;

	if (wanted === "failed")
		return (process) => failed[process];
	if (wanted === "killed")
		return (process) => signal[process];
	/* The status of a killed process has the signal's name, but its number should find it too. */
	if (/^signal [1-9]/.test(wanted))
		return (process) => signal[process] === parseInt(wanted.slice("signal ".length), 10);
	return (process) => status[process].toLowerCase() === wanted;
}

/*
 * Matches a word anywhere in a process's texts. Many processes share an image or a target, so each
 * of those is searched only once.
 */
function wordTest(word) {
	const { id, image, target, status, failed, processTitle } = recording;
	/* Phones type a curly apostrophe, so it matches a straight one too. */
	const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/’/g, "['’]"), "i");
	const inImage = recording.images.map(({ name, command }) =>
		pattern.test(name) || pattern.test(command) || pattern.test(withoutQuoting(command)));
	const inTarget = recording.targets.map((name) => pattern.test(name));
	const asId = /^\d+$/.test(word) ? `${word}@` : /^\d+@/.test(word) && word;
	const hasStatus = statusTest(word);

	return (process) => inImage[image[process]] || inTarget[target[process]] || hasStatus(process) ||
		pattern.test(processTitle[process]) ||
		(failed[process] && pattern.test(status[process])) ||
		(asId && id[process].startsWith(asId));
}

function termTest(term) {
	const place = PLACES.find((kind) => term.toLowerCase().startsWith(`${kind}:`));

	if (place)
		return placeTest(place, term.slice(place.length + 1));
	if (/^program:./i.test(term))
		return programTest(term.slice("program:".length));
	if (/^is:(failed|killed|running)$/i.test(term))
		return statusTest(term.slice("is:".length));
	return /\s/.test(term) ? statusTest(term) : wordTest(term);
}

function isMatch(process) {
	return !view.matches || view.matches[process];
}

/* Returns a flag for each process, which is 1 if the process matches every term. */
function searchProcesses(query) {
	const flags = new Uint8Array(recording.count).fill(1);

	for (const term of query.match(TERM)) {
		const test = termTest(term);

		for (let process = 0; process < flags.length; process++)
			flags[process] = flags[process] && test(process) ? 1 : 0;
	}
	return flags;
}

/* Returns the processes that the search matches, or all of them if there is no search. */
function matchingProcesses() {
	return Array.from({ length: recording.count }, (_, process) => process).filter(isMatch);
}

/* Goes to the next match, or for -1 to the previous one. The list wraps around. */
function visitMatch(found, direction) {
	const at = found.indexOf(view.selected);

	if (found.length)
		reveal(found[(direction < 0 ? Math.max(at, 0) - 1 + found.length : at + 1) % found.length]);
}

function showMatches(found) {
	const at = found.indexOf(view.selected);
	const count = formatCount(found.length);

	byId("match-buttons").hidden = !found.length;
	fill(byId("matches"), view.matches && (!found.length ? "no match" : [
		at < 0 ? `${count} found` : `${formatCount(at + 1)} of ${count}`,
		element("span", `, ${formatMeasurement(sumOf("cpu", found), "ns")} CPU`),
	]));
}

function startSearch() {
	const input = byId("search");
	const { values: cpu } = recording.metrics.cpu;
	let found = []; /* the matches, costliest first */

	input.oninput = () => search(input.value);
	input.onkeydown = (event) => {
		if (event.key === "Enter")
			visitMatch(found, event.shiftKey ? -1 : 1);
	};
	byId("previous-match").onclick = () => visitMatch(found, -1);
	byId("next-match").onclick = () => visitMatch(found, 1);
	watch(["matches"], () => (found = view.matches ? matchingProcesses().sort((a, b) => cpu[b] - cpu[a]) : []));
	watch(["matches", "selected"], () => showMatches(found));
}
