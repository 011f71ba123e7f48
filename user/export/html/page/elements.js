/*
 * These helpers build the document. Text only ever becomes text nodes, so no name can act as
 * markup.
 */
/* exported byId, element, fill, button, swatch, choices, showTooltip, hideTooltip */
"use strict";

function byId(id) {
	return document.getElementById(id);
}

/*
 * Replaces a node's children with nodes, strings or arrays of them. False or empty ones are left
 * out.
 */
function fill(node, ...children) {
	node.textContent = "";
	for (const child of children.flat(2).filter(Boolean))
		node.append(child);
	return node;
}

/* Creates an element. `kind` is a tag and its classes, as in "span.muted". */
function element(kind, ...children) {
	const [tag, ...classes] = kind.split(".");
	const node = document.createElement(tag);

	node.classList.add(...classes.filter(Boolean));
	return fill(node, ...children);
}

function button(classes, onClick, ...children) {
	return Object.assign(element(`button.${classes}`, ...children), { type: "button", onclick: onClick });
}

/* Creates a small coloured square. `colour` names a custom property of the style sheet. */
function swatch(colour, kind = "span.swatch") {
	const node = element(kind);

	node.style.setProperty("--colour", `var(--${colour})`);
	return node;
}

/* Fills a group with a button for each label. Returns a function that marks one as chosen. */
function choices(group, labels, onChoice) {
	const buttons = labels.map((label, at) => button("", () => onChoice(at), label));

	fill(group, buttons);
	return (chosen) => buttons.forEach((node, at) => node.setAttribute("aria-pressed", at === chosen));
}

function showTooltip({ clientX, clientY }, ...lines) {
	const GAP_PX = 14;
	const tip = fill(byId("tooltip"), lines.filter(Boolean).map((line) => element("p", line)));

	tip.hidden = false;
	const left = Math.min(clientX + GAP_PX, document.documentElement.clientWidth - tip.offsetWidth - 4);
	const fitsBelow = clientY + GAP_PX + tip.offsetHeight < innerHeight;

	tip.style.left = `${Math.max(left, 0)}px`;
	tip.style.top = `${fitsBelow ? clientY + GAP_PX : clientY - GAP_PX - tip.offsetHeight}px`;
}

function hideTooltip() {
	byId("tooltip").hidden = true;
}
