/*
 * Finds and moves the selection on the critical path. A step is an index into the columns of
 * `recording.path`. One process can be several steps, as make is between its jobs.
 */
/* global NONE, recording, view, update, panIntoView, clamp */
/* exported stepOf, selectStep, selectedStep, walkPath */
"use strict";

/*
 * Returns the step that a process is part of, or NONE. If there are several, it returns the first
 * that ends at or after `time`, or else the last.
 */
function stepOf(process, time) {
	const { process: stepProcesses, end } = recording.path;
	const onPath = recording.pathOwner[process];
	const step = stepProcesses.findIndex((each, at) => each === onPath && end[at] >= time);

	return step === NONE ? stepProcesses.lastIndexOf(onPath) : step;
}

function selectedStep() {
	return view.step !== NONE || view.selected === NONE ? view.step : stepOf(view.selected, view.from);
}

function selectStep(step) {
	const { process, start, end } = recording.path;

	update({ selected: process[step], step });
	panIntoView(start[step], end[step]);
}

/*
 * Selects the next step, or for -1 the previous one. From a process that is not on the path, it
 * goes to the nearest step that starts after or before that process.
 */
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
