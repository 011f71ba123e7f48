/* Draws the flame graph. In the data a frame comes after its parent, and frame 0 is the root. */
/* global NONE, LOWER_BOUND, recording, programColour, makeMeasurement, view, watch, update, isMatch */
/* global byId, element, fill, button, choices, showTooltip, hideTooltip, formatMeasurement, formatShare, plural */
/* exported startFlame */
"use strict";

const FRAME_HEIGHT_PX = 22;
const NARROWEST_FRAME_PX = 2;
const WEIGHTS = ["cpu", "runqueue", "read", "write", "net_sent", "net_received", "sleeping", "uninterruptible"];

const flame = { metric: "cpu", focus: 0, frames: [], buttons: new Map() };

/* Adds up the chosen metric for each frame, including its descendants. */
function weighFrames() {
	const { values, qualities, lost } = recording.metrics[flame.metric];
	const frames = recording.frames.name.map((name, at) =>
		({ name, parent: recording.frames.parent[at], value: 0, quality: 0, processes: 0, children: [] }));

	recording.frame.forEach((at, process) => {
		const frame = frames[at];

		frame.value += values[process] || 0;
		frame.processes++;
		frame.quality |= qualities[process] | (recording.mayOwnLoss[process] ? LOWER_BOUND : 0);
		frame.hasMatch = frame.hasMatch || isMatch(process);
	});
	frames[recording.frames.lost].value += lost;
	frames[recording.frames.lost].processes += recording.lostProcesses;
	for (let at = frames.length - 1; at > 0; at--) {
		const frame = frames[at];
		const parent = frames[frame.parent];

		parent.value += frame.value;
		parent.processes += frame.processes;
		parent.quality |= frame.quality;
		parent.children.push(at);
	}
	frames.forEach(({ children }) => children.sort((a, b) => frames[b].value - frames[a].value));
	flame.frames = frames;
}

function focusFrame(at) {
	hideTooltip();
	flame.buttons.get(at).focus();
	update({ frame: at ? String(at) : "" });
}

/* Creates a frame's button. `isAbove` is true for the ancestors of the widened frame. */
function addFrame({ at, left, width, depth }, isAbove) {
	const frame = flame.frames[at];
	const { unit, label, total } = recording.metrics[flame.metric];
	const amount = formatMeasurement(at ? makeMeasurement(frame.value, frame.quality) : total, unit);
	const facts = `${label} ${amount} (${formatShare(frame.value, flame.frames[0].value)}) ` +
		`in ${plural(frame.processes, "process", "processes")}`;
	const kind = isAbove || !at ? "above" : view.matches && !frame.hasMatch ? "faded" : "";
	const node = button(`plain.${kind}`, () => focusFrame(at), width > 28 && frame.name, width > 100 && ` ${amount}`);

	node.style.setProperty("--colour", `var(--${programColour(frame.name)})`);
	Object.assign(node.style, { left: `${left}px`, width: `${width - 1}px`, top: `${depth * FRAME_HEIGHT_PX}px` });
	node.setAttribute("aria-label", `${frame.name}: ${facts}`);
	node.tabIndex = at === flame.focus ? 0 : -1;
	node.onpointermove = (event) => showTooltip(event, element("b", frame.name), facts);
	node.onkeydown = (event) => moveAmongFrames(event, frame, at);
	flame.buttons.set(at, node);
}

function moveAmongFrames(event, { parent, children }, at) {
	const siblings = parent === NONE ? [] : flame.frames[parent].children;
	const moves = {
		ArrowUp: parent,
		ArrowDown: children.find((child) => flame.buttons.has(child)),
		ArrowLeft: siblings[siblings.indexOf(at) - 1],
		ArrowRight: siblings[siblings.indexOf(at) + 1],
	};

	if (event.key in moves)
		event.preventDefault();
	if (flame.buttons.has(moves[event.key]))
		flame.buttons.get(moves[event.key]).focus();
}

function showFrames() {
	const { frames } = flame;
	const asked = Number(view.frame);
	const focus = asked in frames && frames[asked].value ? asked : 0;
	const hadKeyboard = byId("frames").contains(document.activeElement);
	const above = [];

	flame.focus = focus;
	for (let at = frames[focus].parent; at !== NONE; at = frames[at].parent)
		above.unshift(at);
	const placed = [{ at: focus, left: 0, width: view.width, depth: above.length }];

	flame.buttons.clear();
	above.forEach((at, depth) => addFrame({ at, left: 0, width: view.width, depth }, true));
	for (const place of placed) {
		let { left } = place;

		addFrame(place, false);
		for (const at of frames[place.at].children) {
			const width = frames[at].value / frames[focus].value * view.width;

			if (width >= NARROWEST_FRAME_PX)
				placed.push({ at, left, width, depth: place.depth + 1 });
			left += width;
		}
	}
	fill(byId("frames"), [...flame.buttons.values()]).style.height =
		`${(placed[placed.length - 1].depth + 1) * FRAME_HEIGHT_PX}px`;
	if (hadKeyboard)
		flame.buttons.get(focus).focus({ preventScroll: true });
}

function startFlame() {
	const measured = WEIGHTS.filter((metric) => recording.metrics[metric].total.value);
	const offered = [...new Set([...measured, recording.weight])];
	const mark = choices(byId("weights"), offered.map((metric) => recording.metrics[metric].label),
		(at) => update({ weight: offered[at] === recording.weight ? "" : offered[at] }));

	byId("frames").onpointerleave = hideTooltip;
	watch(["weight"], () => {
		flame.metric = offered.includes(view.weight) ? view.weight : recording.weight;
		mark(offered.indexOf(flame.metric));
	});
	watch(["weight", "matches"], weighFrames);
	watch(["weight", "matches", "frame", "width"], showFrames);
}
