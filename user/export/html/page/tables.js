/*
 * Shows the tables, which hold only what the search matches. A column is { heading, unit, of },
 * where `of` returns a row's measurement, or its text if there is no unit. A column may also have
 * `keyOf`, which returns a value to sort by, and `textOf`, which returns a text to show in place of
 * the measurement.
 */
/* global NONE, recording, nameOf, labelOf, colourOf, stepColourOf, programColour, measurementOf, sumOf, peakOf */
/* global view, watch, update, select, selectedStep, selectStep, toggleSearch, programQuery, preexistingText */
/* global PLACES, namedQuery, byId, element, fill, button, swatch, choices */
/* global isMatch, matchingProcesses, formatCount, formatMeasurement, formatShare, shorten */
/* exported startTables */
"use strict";

const FIRST_ROWS = 15;
const MORE_ROWS = 100;

const table = { kind: null, rows: [], sortedBy: null, isAscending: false, limit: FIRST_ROWS };

/*
 * Groups the matching processes by a key. The lost processes get a group of their own, so that the
 * rows add up to the totals.
 */
function groupsBy(keyOf, makeGroup) {
	const groups = new Map();

	for (const process of matchingProcesses()) {
		const key = keyOf(process);

		if (!groups.has(key))
			groups.set(key, { ...makeGroup(key), members: [] });
		groups.get(key).members.push(process);
	}
	const lost = { name: "(lost)", members: [], isLost: true };

	return [...groups.values(), ...recording.lostProcesses && !view.matches ? [lost] : []];
}

function metricColumn(metric, of) {
	const { label, unit, help } = recording.metrics[metric];

	return { heading: label, unit, help, hasMeter: metric === "cpu", of: (row) => of(metric, row) };
}

function networkMetrics() {
	return ["net_sent", "net_received"].filter((metric) => recording.metrics[metric].values.length);
}

function groupColumns() {
	const sum = (metric, { members, isLost }) =>
		(isLost ? { value: recording.metrics[metric].lost } : sumOf(metric, members));

	return [
		{
			heading: "Processes",
			unit: "count",
			of: ({ members, isLost }) => ({ value: isLost ? recording.lostProcesses : members.length }),
		},
		...["cpu", "runqueue", "read", "write", ...networkMetrics()].map((metric) => metricColumn(metric, sum)),
		metricColumn("rss", (metric, { members }) => peakOf(metric, members)),
	];
}

function programsTable() {
	return {
		title: "Programs",
		note: "click one to see it alone",
		rows: () => groupsBy(nameOf, (name) => ({ name })),
		columns: [{ heading: "Program", of: ({ name }) => name }, ...groupColumns()],
		colour: ({ name }) => programColour(name),
		open: ({ name, isLost }) => isLost || toggleSearch(programQuery(name)),
	};
}

function targetsTable() {
	const { target } = recording;
	const costliest = ({ members }) => recording.costliestOfTarget[target[members[0]]];

	return {
		title: "Targets",
		note: "each with every process that built it",
		rows: () => groupsBy((process) => target[process],
			(at) => ({ name: recording.targets[at] || "(no target)" })),
		columns: [{ heading: "Target", of: ({ name }) => name }, ...groupColumns()],
		colour: (group) => (group.isLost ? "other" : colourOf(costliest(group))),
		isSelected: (group) => !group.isLost && costliest(group) === view.selected,
		open: (group) => select(group.isLost ? NONE : costliest(group)),
	};
}

/* Returns false unless the processes were in more than one place of this kind. */
function placesTable(kind) {
	const heading = kind[0].toUpperCase() + kind.slice(1);

	return new Set(recording.cgroups.map((place) => place[kind])).size > 1 && {
		title: `${heading}s`,
		note: "each process counts where it was last; click one to see it alone",
		rows: () => groupsBy((process) => recording.cgroups[recording.cgroup[process]][kind],
			(name) => ({ name: name || "(none)", isPlace: Boolean(name) })),
		columns: [{ heading, of: ({ name }) => name }, ...groupColumns()],
		colour: () => "other",
		open: ({ name, isPlace }) => isPlace && toggleSearch(namedQuery(kind, name)),
	};
}

function pathTable() {
	const { process, start, node, note } = recording.path;

	return {
		title: "Critical path",
		note,
		rows: () => process.map((_, step) => step).filter((step) => isMatch(process[step])),
		columns: [
			{ heading: "Step", of: (step) => labelOf(process[step]) },
			{ heading: "Start", unit: "ns", startsAscending: true, of: (step) => ({ value: start[step] }) },
			{ heading: "Own time", unit: "ns", hasMeter: true, whole: recording.wall,
				of: (step) => ({ value: recording.nodes.own[node[step]] }) },
		],
		colour: (step) => stepColourOf(process[step]),
		open: selectStep,
		isSelected: (step) => step === selectedStep(),
	};
}

function processesTable() {
	const { id, start, startedEarlier, status, statusRank } = recording;

	return {
		title: "Processes",
		note: "each with its own figures only",
		rows: matchingProcesses,
		columns: [
			{ heading: "Process", of: labelOf },
			{ heading: "Pid", unit: "id", startsAscending: true,
				of: (process) => ({ value: parseInt(id[process], 10) }) },
			{ heading: "Start", unit: "ns", startsAscending: true, of: (process) => ({ value: start[process] }),
				keyOf: (process) => (startedEarlier[process] ? -1 : start[process]),
				textOf: (process) => startedEarlier[process] && preexistingText() },
			...["wall", "cpu", "runqueue", "write", ...networkMetrics(), "rss"]
				.map((metric) => metricColumn(metric, measurementOf)),
			{ heading: "Status", startsAscending: false, of: (process) => status[process],
				keyOf: (process) => statusRank[process] },
		],
		colour: colourOf,
		open: select,
		isSelected: (process) => process === view.selected,
	};
}

function sortRows() {
	const { unit, of, keyOf = (row) => (unit ? of(row).value : of(row)) } = table.sortedBy;
	const sign = table.isAscending ? 1 : -1;
	const keyed = table.rows.map((row) => ({ row, key: keyOf(row) }));

	/* What was not measured goes last in either direction. */
	keyed.sort(({ key: a }, { key: b }) => (a === null) - (b === null) || sign * ((a > b) - (a < b)));
	table.rows = keyed.map(({ row }) => row);
}

/* Returns the name that a table or a column has in the page's address. */
function addressKey(title) {
	return title.toLowerCase().replace(/ /g, "-");
}

function headingCell(column) {
	const { heading, unit, startsAscending = !unit } = column;
	const isAscending = column === table.sortedBy ? !table.isAscending : startsAscending;
	const cell = element(unit ? "th" : "th.text",
		button("plain", () => update({ sort: (isAscending ? "" : "-") + addressKey(heading) }), heading));

	cell.title = column.help || "";
	if (column === table.sortedBy)
		cell.setAttribute("aria-sort", table.isAscending ? "ascending" : "descending");
	return cell;
}

/* Creates a small bar that shows a value's share of the whole. */
function meter(value, whole) {
	const bar = element("span");

	bar.style.width = `${whole ? Math.min(100 * value / whole, 100) : 0}%`;
	return Object.assign(element("span.meter", bar), { title: formatShare(value, whole) });
}

function bodyCell({ unit, of, textOf, hasMeter, whole = recording.metrics.cpu.total.value }, row) {
	const content = of(row);

	if (!unit)
		return element("td.text", content);
	if (textOf && textOf(row))
		return element("td.muted", textOf(row));
	return element("td", formatMeasurement(content, unit), hasMeter && meter(content.value, whole));
}

function bodyRow(row) {
	const { columns: [first, ...others], colour, open } = table.kind;
	/* The button lets the keyboard reach the row. Its click bubbles up to the row's handler. */
	const name = button("plain", null, swatch(colour(row)), shorten(first.of(row), 300));

	return Object.assign(element("tr", element("td.text", name), others.map((column) => bodyCell(column, row))),
		{ onclick: () => open(row) });
}

function markSelectedRow() {
	const { isSelected = () => false } = table.kind;

	byId("table").querySelectorAll("tbody tr").forEach((node, at) =>
		node.classList.toggle("selected", isSelected(table.rows[at])));
}

function showTable() {
	const { kind, rows, limit } = table;
	const buttons = () => [...byId("table").querySelectorAll("button")];
	const focused = buttons().indexOf(document.activeElement);

	fill(byId("table"), !rows.length ? element("p.empty", "Nothing matches.") : element("table",
		element("thead", element("tr", kind.columns.map(headingCell))),
		element("tbody", rows.slice(0, limit).map(bodyRow))));
	/* The button that had the focus was replaced, so give the focus to the nearest new one. */
	if (focused >= 0 && rows.length)
		(buttons()[focused] || buttons().pop()).focus({ preventScroll: true });
	markSelectedRow();
	byId("more").hidden = rows.length <= limit;
	byId("table-count").textContent = `${formatCount(Math.min(limit, rows.length))} of ${formatCount(rows.length)}`;
	byId("table-note").textContent = view.matches ? `only what matches “${shorten(view.query, 30)}”` : kind.note;
}

function loadRows(kind) {
	const asked = kind.columns.find(({ heading }) => addressKey(heading) === view.sort.replace(/^-/, ""));

	Object.assign(table, {
		kind,
		rows: kind.rows(),
		limit: FIRST_ROWS,
		sortedBy: asked || kind.columns.find(({ hasMeter }) => hasMeter),
		isAscending: Boolean(asked) && !view.sort.startsWith("-"),
	});
	sortRows();
	showTable();
}

function startTables() {
	const kinds = [programsTable(), recording.targets.some(Boolean) && targetsTable(),
		recording.path.process.length && pathTable(), ...PLACES.map(placesTable), processesTable()].filter(Boolean);
	const keys = kinds.map(({ title }, at) => (at ? addressKey(title) : ""));
	const mark = choices(byId("tabs"), kinds.map(({ title }) => title), (at) => update({ table: keys[at], sort: "" }));

	byId("more").onclick = () => {
		table.limit += MORE_ROWS;
		showTable();
	};
	watch(["table", "sort", "matches"], () => {
		const at = Math.max(keys.indexOf(view.table), 0);

		mark(at);
		loadRows(kinds[at]);
	});
	watch(["selected"], markSelectedRow);
}
