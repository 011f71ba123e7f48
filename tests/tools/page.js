/* Uses the pages that page.sh exported, through the pointer and the keyboard alone. */
"use strict";

const assert = require("assert").strict;
const { runTests } = require("./browser.js");
const {
	NAMES, read, report, rows, named, open, text, assertDuration, clickLabelled, placeOf, countPixels, selectedName,
	picture,
} = require("./page-helpers.js");

const HOSTILE_NAME = "<img src=x onerror=alert(1)>";

runTests({
	async "it opens on the report's figures and findings"(page) {
		await open(page, "build");
		const [wall, cpu, , , processes] = await page.texts("#totals .value");

		assert.equal(await text(page, "h1"), "make -s -j3");
		assertDuration(wall, report.wall_ns);
		assertDuration(cpu, report.totals.cpu_ns.value);
		assert.equal(processes, String(rows.length));
		assert.equal((await page.texts("#findings li")).length, report.findings.length);
		assert.equal(await text(page, "#warnings"), "");
		for (const [canvas, colour] of [["#cpu", "running"], ["#memory", "memory"], ["#phases", "line"]])
			assert.ok(await countPixels(page, canvas, colour) > 1000, canvas);
	},

	async "the critical path is the known chain, and is lit"(page) {
		await open(page, "build");
		assert.ok(await countPixels(page, "#lanes", "critical") > 1000);
		await clickLabelled(page, "#tabs button", "Critical path");
		await clickLabelled(page, "th button", "Start");
		assert.deepEqual((await page.texts(NAMES)).filter((step) => !step.startsWith("make")),
			["first 200", "second 400", "third 150"]);
		await page.click(await placeOf(page, "#path", named("second")));
		assert.match(await text(page, "#details"), /^second.*on the critical path/);
	},

	async "a step leads to what it waited for, and back"(page) {
		await open(page, "files", "#search=program:cat");
		await page.click("#next-match");
		assert.match(await text(page, "#details"), /Its step waited for.* made/);
		assert.doesNotMatch(await text(page, "#details"), /Waited for its step/);
		await clickLabelled(page, "#details .edges button", "");
		assert.match(await text(page, "#details"), /Waited for its step.* reader/);
		assert.equal((await page.texts("#details .edges li")).length, 1);
	},

	async "time and memory are plotted against the number of jobs"(page) {
		const { runs } = read("files.simulate.json");

		await open(page, "files");
		assert.deepEqual(await page.texts("#forecast-runs th"),
			runs.map(({ jobs }) => `-j${jobs}${jobs === 2 ? " as recorded" : ""}`));
		(await page.texts("#forecast-runs td:nth-child(2)"))
			.forEach((shown, at) => assertDuration(shown, runs[at].wall_ns));
		const widths = await page.evaluate(() =>
			[...document.querySelectorAll("#forecast-runs td:nth-child(2) .bar")].map((bar) => bar.offsetWidth));

		assert.ok(Math.abs(widths[1] / widths[0] - runs[1].wall_ns / runs[0].wall_ns) < 0.01);
		await open(page, "idle");
		assert.equal(await text(page, "#forecast:not([hidden])"), "");
	},

	async "a click gives a process's command, ancestry, figures and states"(page) {
		await open(page, "build");
		await page.hover(await placeOf(page, "#lanes", named("third")));
		assert.match(await text(page, "#tooltip"), /^third 150/);
		await page.click(await placeOf(page, "#lanes", named("third")));
		assert.equal(await text(page, "#details pre"), "./third 150");
		assert.match(await text(page, "#details .ancestry"), /^make -s -j3/);
		assertDuration((await page.texts("#details tr")).find((row) => row.startsWith("CPU")), named("third").cpu_ns);
		assert.match(await text(page, "#details"), /on a CPU\d.*third \(thread \d+\)/);
		await page.click("#details .ancestry button");
		assert.equal(await selectedName(page), "make");
		assertDuration((await page.texts("#details td:nth-child(3)"))[2], report.totals.cpu_ns.value);
		await page.press("Escape");
		assert.equal(await selectedName(page), "");
	},

	async "the pointer zooms and pans"(page) {
		await open(page, "build");
		const whole = await picture(page);
		const { x, y, width } = await page.box("#cpu");

		await page.drag({ x: x + width / 4, y: y + 5 }, { x: x + width / 2, y: y + 5 });
		const range = await text(page, "#range");

		assertDuration(range, report.wall_ns / 4, 0.01);
		assert.notEqual(await picture(page), whole);
		const lanes = await page.box("#lanes");

		await page.drag({ x: x + width - 10, y: lanes.y + 5 }, { x: x + 10, y: lanes.y + 5 });
		assert.ok(parseFloat(await text(page, "#range")) > 1.9 * parseFloat(range));
		await page.click("#zoom-reset");
		assert.equal(await picture(page), whole);
		await page.wheel(await placeOf(page, "#lanes", named("third")), 0, -400, "Control");
		await page.waitFor(() => document.getElementById("range").textContent);
		await page.click(await placeOf(page, "#lanes", named("third")));
		assert.equal(await selectedName(page), "third");
	},

	async "a search narrows the lanes, the flame graph and the tables"(page) {
		await open(page, "build");
		const lit = await countPixels(page, "#lanes", "critical");

		await page.press("/");
		await page.type("SECOND 400");
		assert.match(await text(page, "#matches"), /^1 found/);
		assert.deepEqual(await page.texts(NAMES), ["second"]);
		assert.match(await text(page, "#frames .faded"), /first/);
		assert.doesNotMatch(await text(page, "#frames .faded"), /second/);
		assert.ok(await countPixels(page, "#lanes", "critical") < lit);
		await page.press("Enter");
		assert.equal(await selectedName(page), "second");
		await page.type(" (");
		assert.equal(await text(page, "#matches"), "no match");
		await page.press("Escape");
		await clickLabelled(page, "#legend button", "failed");
		assert.deepEqual(await page.texts(NAMES), ["aside"]);
	},

	async "the keyboard reaches the timeline and drives it"(page) {
		await open(page, "build");
		for (let tabs = 0; await page.evaluate(() => document.activeElement.id) !== "tracks"; tabs++) {
			assert.ok(tabs < 60);
			await page.press("Tab");
		}
		await page.press("+");
		assertDuration(await text(page, "#range"), report.wall_ns / 2);
		await page.press("0");
		assert.equal(await text(page, "#range"), "");
		for (let steps = 0; await selectedName(page) !== "second"; steps++) {
			assert.ok(steps < 6);
			await page.press("]");
		}
		await page.press("ArrowRight");
		assert.equal(await selectedName(page), "third");
		await page.press("Enter");
		assertDuration(await text(page, "#range"), 1.5 * (named("third").end_ns - named("third").start_ns));
	},

	async "the flame graph is to scale, and a click widens a frame"(page) {
		await open(page, "build");
		const widthOf = async (name) => (await page.box(`#frames [aria-label^="${name}:"]`)).width + 1;
		const share = named("second").cpu_ns / report.totals.cpu_ns.value;

		assert.ok(Math.abs(await widthOf("second") / await widthOf("all") - share) < 0.002);
		await page.click('#frames [aria-label^="second:"]');
		assert.equal(await widthOf("second"), await widthOf("all"));
		await page.press("ArrowUp");
		await page.press("Enter");
		assert.ok(await widthOf("second") < await widthOf("all"));
	},

	async "tables sort, and a target has its whole step"(page) {
		await open(page, "build");
		const byCpu = await page.texts(NAMES);

		assert.deepEqual(byCpu, report.programs.map(({ name }) => name));
		await clickLabelled(page, "th button", "CPU");
		assert.deepEqual(await page.texts(NAMES), byCpu.reverse());
		await clickLabelled(page, "#tabs button", "Targets");
		const step = rows.filter((row) => row === named("cc") || row.parent === named("cc").id);

		assert.deepEqual(await page.texts("#table tr:last-child td:nth-child(-n+2)"), ["hello.c", String(step.length)]);
		await clickLabelled(page, "#tabs button", "Processes");
		await page.click("#table tbody tr");
		assert.equal(await selectedName(page), "second");
	},

	async "hostile names and arguments stay text"(page) {
		await open(page, "hostile");
		await page.hover("#lanes");
		await clickLabelled(page, "#legend button", "<img");
		await page.click("#search");
		await page.type(" .*");
		assert.equal(await text(page, "#matches"), "no match");
		await page.press("Escape");
		assert.ok((await page.texts(NAMES)).includes("__proto__"));
		await clickLabelled(page, "#tabs button", "Processes");
		await page.click("#table tbody tr");
		assert.equal(await selectedName(page), HOSTILE_NAME);
		assert.equal(await text(page, "#details pre"),
			`'./${HOSTILE_NAME}' 100 0 '</script><script>alert(2)</script><!--' '\\xff\\x1b[2J\\xe2\\x80\\xae'`);
		assert.equal((await page.texts("img, script")).length, 1);
	},

	async "a finding leads to its evidence"(page) {
		await open(page, "hostile");
		assert.match(await text(page, "#origin"), /^exit 7/);
		await page.click("#findings .evidence button");
		assert.equal(await selectedName(page), "__proto__");
	},

	async "loss and bounds are visible"(page) {
		const { loss } = read("lossy.report.json");

		await open(page, "lossy");
		assert.match(await text(page, "#warnings"), /have no row; raise --buffer-size/);
		assert.match(await text(page, "#frames"), /\(lost\)/);
		const lost = await page.evaluate(() => [...document.querySelectorAll("tbody tr")]
			.map((row) => [...row.cells].map((cell) => cell.textContent)).find(([name]) => name === "(lost)"));

		assert.equal(lost[1], loss.processes.toLocaleString("en"));
		assertDuration(lost[2], loss.cpu_ns);
		await open(page, "cut");
		assert.match(await text(page, "#warnings"), /stops before/);
		assert.match((await page.texts("#totals .value"))[1], /^≥/);
	},

	...require("./page-navigation.js"),
	...require("./page-reading.js"),

	async "it follows the colour scheme, and fits a phone"(page) {
		const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

		await page.preferScheme("dark");
		await page.resize(380, 700, 2);
		await open(page, "build");
		const dark = await background();

		await page.click("#theme");
		assert.ok(parseInt(dark.slice(4), 10) < 50 && parseInt((await background()).slice(4), 10) > 200);
		assert.ok(await countPixels(page, "#lanes", "critical") > 100);
		await page.click(await placeOf(page, "#lanes", named("third")));
		assert.equal(await selectedName(page), "third");
		assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
	},
});
