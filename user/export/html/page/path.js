/*
 * Finds and moves the selection on the critical path. A step is an index into the columns of
 * `recording.path`.
 */
/* global NONE, recording, view, update, panIntoView, clamp */
/* exported selectStep, selectedStep, walkPath */
"use strict";

/* Returns the step that a process is part of, or NONE. */
function stepOf(process) {
	return recording.path.node.indexOf(recording.nodeOf[process]);
}

function selectedStep() {
	return view.selected === NONE ? NONE : stepOf(view.selected);
}

function selectStep(step) {
	const { process, start, end } = recording.path;

	update({ selected: process[step] });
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
