/*
 * Where the selection is on the critical path. A step is an index into the columns of
 * `recording.path`. One process can be several steps, as make is between its jobs.
 */
/* global NONE, recording, view, update, follow, clamp */
/* exported stepOf, selectStep, selectedStep, walkPath */
"use strict";

/* The step that a process is part of, or NONE. Of several, it is the first to last until `time`. */
function stepOf(process, time) {
	const { process: owners, end } = recording.path;
	const owner = recording.pathOwner[process];
	const step = owners.findIndex((each, at) => each === owner && end[at] >= time);

	return step === NONE ? owners.lastIndexOf(owner) : step;
}

function selectedStep() {
	return view.step !== NONE || view.selected === NONE ? view.step : stepOf(view.selected, view.from);
}

function selectStep(step) {
	const { process, start, end } = recording.path;

	update({ selected: process[step], step });
	follow(start[step], end[step]);
}

/* From a process that is off the path, this goes to the nearest step that starts after or before it. */
function walkPath(direction) {
	const { start } = recording.path;
	const last = start.length - 1;
	let step = selectedStep();

	if (last < 0)
		return;
	if (view.selected === NONE)
		step = direction > 0 ? 0 : last;
	else if (step === NONE)
		step = start.filter((time) => time < recording.start[view.selected]).length - (direction < 0 ? 1 : 0);
	else
		step += direction;
	selectStep(clamp(step, 0, last));
}
