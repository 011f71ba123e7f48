/* Builds the panel's section on what a process waited for; see export/html/waits.c. */
/* global recording, section, element, button, select, formatDuration, shorten */
/* exported waitsSection */
"use strict";

function waitItem({ reason, object, peer, peerName, time }) {
	const peerText = peerName && shorten(peerName, 60);

	return element("li",
		element("span.wait", element("b", reason.replace("_", " ")), " ",
			object && [element("span.muted", shorten(object, 200)), " "],
			peer === undefined ? peerText : button("plain.link", () => select(peer), peerText)),
		element("span", formatDuration(time)));
}

function waitsSection(process) {
	const waits = (recording.waits || []).filter((wait) => wait.process === process);

	return waits.length && section(recording.areWaitsSampled ? "Longest waits (sampled)" : "Longest waits",
		element("ol", waits.map(waitItem)));
}
