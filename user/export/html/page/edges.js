/* Finds the steps that the selected one waited for, and those that waited for it, and lists them. */
/* global NONE, recording, labelOf, stepColourOf, select, section, moreItem, LISTED_RELATIVES */
/* global element, button, swatch, formatDuration, shorten */
/* exported neighboursOf, edgesSection */
"use strict";

/*
 * Returns { earlier, later } for the step that a process is part of. Each is a list of
 * { process, files }, with the step that is nearest in time first.
 */
function neighboursOf(process) {
	const { nodeOf, nodes, edges, start, end } = recording;
	const linked = (here, there) => {
		const found = new Map();

		here.forEach((node, edge) => {
			if (node !== nodeOf[process])
				return;
			if (!found.has(there[edge]))
				found.set(there[edge], { process: nodes.process[there[edge]], files: [] });
			found.get(there[edge]).files.push(edges.file[edge]);
		});
		return [...found.values()];
	};

	return {
		earlier: linked(edges.to, edges.from).sort((a, b) => end[b.process] - end[a.process]),
		later: linked(edges.from, edges.to).sort((a, b) => start[a.process] - start[b.process]),
	};
}

function neighbourItem({ process, files }) {
	const [first, ...others] = files.filter(Boolean);
	const link = first ? first.replace(/.*\//, "") + (others.length ? ` and ${others.length} more` : "") : "order";

	return element("li",
		button("plain", () => select(process), swatch(stepColourOf(process)), shorten(labelOf(process), 100)),
		Object.assign(element("span.muted", shorten(link, 40)), { title: files.slice(0, 20).join("\n") }));
}

function neighboursSection(heading, neighbours) {
	const items = neighbours.slice(0, LISTED_RELATIVES).map(neighbourItem);

	return items.length ? section(heading, element("ol.edges", items, moreItem(neighbours.length - items.length))) : [];
}

function edgesSection(process) {
	const { nodeOf, nodes, path } = recording;
	const node = nodeOf[process];

	if (node === NONE)
		return [];
	const { earlier, later } = neighboursOf(process);

	return [
		path.process.length && nodes.slack[node] && element("p.muted",
			`Its step could take ${formatDuration(nodes.slack[node])} longer before it was on the critical path.`),
		...neighboursSection("Its step waited for", earlier),
		...neighboursSection("Waited for its step", later),
	];
}
