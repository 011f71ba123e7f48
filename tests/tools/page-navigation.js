/* Tests of getting around the page: its address, the search, the critical path and the keyboard. */
"use strict";

const assert = require("assert").strict;
const {
	NAMES, read, report, named, open, text, assertDuration, clickLabelled, placeOf, countPixels, selectedName,
} = require("./page-helpers.js");

const address = (page) => page.evaluate(() => location.hash);
const hasFocusIn = (page, id) => page.evaluate((wanted) => Boolean(document.activeElement.closest(`#${wanted}`)), id);
const stepNumber = async (page) => Number(/^step (\d+) of/.exec(await text(page, "#details .on-path"))[1]);

/* Everything that the address is meant to keep, as the reader sees it. */
async function visibleView(page) {
	return {
		selected: await selectedName(page),
		texts: await page.texts('#range, #matches, [aria-pressed="true"], [aria-sort], #frames .above, tbody'),
		query: await page.evaluate(() => document.getElementById("search").value),
	};
}

async function searchFor(page, query) {
	await page.press("/");
	await page.press("Escape");
	await page.press("/");
	await page.type(query);
}

module.exports = {
	async "a link in the header and a reload keep the whole view"(page) {
		await open(page, "build");
		await page.click('#frames [aria-label^="second:"]');
		await clickLabelled(page, "#weights button", "Queue wait");
		await clickLabelled(page, "#tabs button", "Processes");
		await clickLabelled(page, "th button", "Wall");
		await page.click(await placeOf(page, "#lanes", named("third")));
		await page.press("+");
		await searchFor(page, "ir");
		const before = await visibleView(page);

		await clickLabelled(page, "nav a", "Tables");
		await page.reload();
		await page.waitFor(() => document.body.dataset.ready);
		assert.deepEqual(await visibleView(page), before);
		assert.equal(before.selected, "third");
		assertDuration(await text(page, "#range"), report.wall_ns / 2);
		assert.ok(await page.evaluate(() =>
			document.getElementById("table").getBoundingClientRect().top < innerHeight));
	},

	async "a pasted link, Back and Forward change the view"(page) {
		const waitForPanel = (name) => page.waitFor((wanted) =>
			document.querySelector("#details h2").textContent === wanted, name);

		await open(page, "build");
		await page.click(await placeOf(page, "#lanes", named("third")));
		const before = await visibleView(page);

		await page.evaluate((id) => (location.hash = `process=${id}&range=0-100000000&search=first`),
			named("first").id);
		await waitForPanel("first");
		assertDuration(await text(page, "#range"), 100e6);
		assert.deepEqual(await page.texts(NAMES), ["first"]);
		await page.evaluate(() => history.back());
		await waitForPanel("third");
		assert.deepEqual(await visibleView(page), before);
		await page.evaluate(() => history.forward());
		await waitForPanel("first");
		await page.evaluate(() => (location.hash = "process=1@1&range=x&step=99"));
		await page.waitFor(() => !location.hash);
		assert.equal(await selectedName(page) + await text(page, "#range"), "");
	},

	async "the address catches up with a burst of changes"(page) {
		await open(page, "build");
		for (const key of `${"+-".repeat(12)}0++`)
			await page.press(key);
		await page.waitFor((span) => {
			const range = /range=(\d+)-(\d+)/.exec(location.hash);

			return range && Math.abs(range[2] - range[1] - span) < 2;
		}, report.wall_ns / 4);
		await open(page, "build", await address(page));
		assertDuration(await text(page, "#range"), report.wall_ns / 4);
	},

	async "a click on a program shows that program alone"(page) {
		await open(page, "steps");
		for (const selector of ["#legend button", "tbody button"]) {
			for (const [name, count] of [["ld", 2], ['ld "new"', 1]]) {
				await page.click(await page.evaluate((wanted, label) => {
					const node = [...document.querySelectorAll(wanted)].find((each) => each.textContent === label);

					node.scrollIntoView({ block: "center" });
					return { x: node.getBoundingClientRect().x + 4, y: node.getBoundingClientRect().y + 8 };
				}, selector, name));
				assert.deepEqual(await page.texts(NAMES), [name]);
				assert.match(await text(page, "#matches"), new RegExp(`^${count} found`));
				await page.press("Escape");
			}
		}
	},

	async "a search finds endings in any case, and arguments as they were typed"(page) {
		await open(page, "steps");
		for (const [query, count] of [["Failed", 6], ["is:failed", 5], ["KILLED", 1], ["sigkill", 1], ["it's", 1],
			["it’s", 1], ["failed program:ld", 2]]) {
			await searchFor(page, query);
			assert.match(await text(page, "#matches"), new RegExp(`^${count} found`), query);
		}
	},

	async "a status of two words finds the processes with that status, and no others"(page) {
		const { processes } = read("steps.list.json");
		const exited = (code) => processes.filter((row) => row.exit_code === code).length;

		await open(page, "steps");
		for (const [query, count] of [["exit 0", exited(0)], [" Exit  0 ", exited(0)], ["exit 1", exited(1)],
			["exit 10", exited(10)], ["signal 9", 1], ["gold exit 0", 1], ["exit 2 program:gold", 1]]) {
			await searchFor(page, query);
			assert.match(await text(page, "#matches"), new RegExp(`^${count} found`), query);
		}
	},

	async "the pointer steps through the matches"(page) {
		const visited = new Set();

		await open(page, "steps");
		await searchFor(page, "program:gold");
		for (const [direction, place] of [["next", 1], ["next", 2], ["next", 1], ["previous", 2], ["previous", 1]]) {
			await page.click(`#${direction}-match`);
			assert.match(await text(page, "#matches"), new RegExp(`^${place} of 2,`));
			visited.add(await text(page, "#details pre"));
		}
		assert.deepEqual([...visited].sort(), ["./gold 5", "./gold 5 2"]);
	},

	async "the brackets go on from whatever was clicked"(page) {
		await open(page, "build");
		for (const canvas of ["#path", "#lanes"]) {
			await page.click(await placeOf(page, canvas, named("third")));
			const step = await stepNumber(page);

			assert.equal(await selectedName(page), "third");
			await page.press("[");
			assert.equal(await stepNumber(page), step - 1);
			await page.press("[");
			assert.equal(await stepNumber(page), step - 2);
			await page.press("]");
			await page.press("]");
			assert.equal(await selectedName(page), "third");
			await page.press("Escape");
		}
		/* The path has the driver, and the lanes have the compiler that it ran. */
		await open(page, "compile", "#search=program:cc1");
		await page.click("#next-match");
		const step = await stepNumber(page);

		await page.press("]");
		assert.ok(step > 1);
		assert.equal(await stepNumber(page), step + 1);
		assert.equal(await selectedName(page), "second");
	},

	async "the timeline follows a row that is selected while zoomed elsewhere"(page) {
		await open(page, "build", "#range=0-20000000&table=processes");
		const unmarked = await countPixels(page, "#lanes", "text");

		await clickLabelled(page, "tbody button", "third");
		const [from, to] = (await text(page, "#range")).match(/[\d.]+/g).map((seconds) => seconds * 1e9);
		const { start_ns: start, end_ns: end } = named("third");

		assert.ok(from + named("make").start_ns < end && to + named("make").start_ns > start);
		assertDuration(await text(page, "#range"), 20e6);
		assert.ok(await countPixels(page, "#lanes", "text") > unmarked + 500);
		assert.match(await text(page, "tr.selected"), /^third/);
	},

	async "a few keys lead to the panel and back"(page) {
		await open(page, "build");
		for (const key of ["Tab", "Tab", "Enter", "ArrowRight", "Tab"])
			await page.press(key);
		assert.ok(await hasFocusIn(page, "details"));
		await page.press("p");
		assert.ok(await hasFocusIn(page, "tracks"));
		await page.press("p");
		assert.ok(await hasFocusIn(page, "details"));
		await searchFor(page, "second");
		for (const key of ["Enter", "Tab", "Tab", "Tab", "Enter"])
			await page.press(key);
		assert.ok(await hasFocusIn(page, "details"));
	},
};
