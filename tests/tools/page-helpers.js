/* What the page's tests share. They run in the directory where page.sh exported the pages. */
"use strict";

const assert = require("assert").strict;
const fs = require("fs");

const UNITS = { "": 1, ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };
const NAMES = "#table td:first-child";

const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const report = read("build.report.json");
const rows = read("build.list.json").processes;
const named = (name) => rows.find((row) => row.name === name);

async function open(page, name, fragment) {
	await page.open(`${name}.html`, fragment);
	await page.waitFor(() => document.body.dataset.ready);
}

async function text(page, selector) {
	return (await page.texts(selector)).join("\n");
}

/* Durations are shown to three digits. */
function assertDuration(shown, expectedNs, tolerance = 0.006) {
	const [, number, unit] = /([\d.]+)(\D*?)\)?$/.exec(shown);

	assert.ok(Math.abs(number * UNITS[unit] - expectedNs) <= tolerance * expectedNs, `${shown} for ${expectedNs}`);
}

async function clickLabelled(page, selector, label) {
	const { x, y } = await page.evaluate((wanted, start) => {
		const node = [...document.querySelectorAll(wanted)].find((each) => each.textContent.startsWith(start));

		node.scrollIntoView({ block: "center" });
		return node.getBoundingClientRect().toJSON();
	}, selector, label);

	await page.click({ x: x + 4, y: y + 8 });
}

/* Where the middle of a process's life must be in the top row of a canvas that shows the whole. */
async function placeOf(page, canvas, row) {
	/* A canvas takes its new width a frame after the panel opens or closes. */
	await page.waitFor((selector) =>
		document.querySelector(selector).clientWidth === document.getElementById("tracks").clientWidth, canvas);
	const box = await page.box(canvas);
	const share = ((row.start_ns + row.end_ns) / 2 - rows[0].start_ns) / report.wall_ns;

	return { x: box.x + share * box.width, y: box.y + 8 };
}

/* How many of a canvas's pixels have a colour of the style sheet's. */
function countPixels(page, canvas, colour) {
	return page.evaluate((selector, name) => {
		const node = document.querySelector(selector);
		const copy = new OffscreenCanvas(node.width, node.height).getContext("2d");

		copy.drawImage(node, 0, 0);
		const { data } = copy.getImageData(0, 0, node.width, node.height);
		const wanted = getComputedStyle(node).getPropertyValue(`--${name}`).trim().slice(1);
		const view = new DataView(data.buffer);
		let count = 0;

		for (let at = 0; at < data.length; at += 4)
			count += view.getUint32(at) === parseInt(`${wanted}ff`, 16) ? 1 : 0;
		return count;
	}, canvas, colour);
}

const selectedName = (page) => text(page, "#details:not([hidden]) h2");
const picture = (page) => page.evaluate(() => document.getElementById("lanes").toDataURL());

module.exports = {
	NAMES, read, report, rows, named, open, text, assertDuration, clickLabelled, placeOf, countPixels, selectedName,
	picture,
};
