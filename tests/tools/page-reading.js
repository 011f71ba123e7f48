/* Tests that what the page says is right, and that it can be read. */
"use strict";

const assert = require("assert").strict;
const fs = require("fs");
const { read, rows, named, open, text, assertDuration, clickLabelled } = require("./page-helpers.js");

/* The text of each match that is wider than its own box. */
function cutOff(page, selector) {
	return page.evaluate((wanted) => [...document.querySelectorAll(wanted)]
		.filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.textContent), selector);
}

module.exports = {
	async "failed and killed steps are links at the top, if the command failed"(page) {
		await open(page, "steps");
		assert.deepEqual(await page.texts("#failures .bad"), ["Killed", "Failed"]);
		assert.deepEqual(await page.texts("#failures button"),
			["sh -c 'kill -KILL $$' victim (SIGKILL)",
				"ld 5 100 (exit 100)", "gold 5 2 (exit 2)", "ld 5 10 (exit 10)"]);
		assert.ok((await page.box("#failures")).bottom < (await page.box("#totals")).top);
		assert.doesNotMatch(await text(page, "#findings"), /nothing stands out/);
		await clickLabelled(page, "#failures button", "gold");
		assert.equal(await text(page, "#details pre"), "./gold 5 2");
		await open(page, "hostile");
		assert.deepEqual(await page.texts("#failures .bad, #failures button"),
			["Failed the command", "__proto__ 50 7 (exit 7)"]);
		/* This build ignored its one failure. */
		await open(page, "build");
		assert.equal(await text(page, "#failures"), "");
		await clickLabelled(page, "#totals button", "1 failed");
		assert.deepEqual(await page.texts("#table td:last-child"), ["exit 3"]);
	},

	async "a script is labelled by its own name"(page) {
		await open(page, "steps", "#table=processes&sort=start");
		assert.equal((await page.texts("#table td:first-child"))[0], "steps.sh");
	},

	async "statuses sort by value, with the failures together"(page) {
		const worstFirst = ["SIGKILL", "exit 100", "exit 10", "exit 2", "exit 1", "exit 0", "exit 0"];

		await open(page, "steps", "#table=processes");
		await clickLabelled(page, "th button", "Status");
		assert.deepEqual(await page.texts("#table td:last-child"), worstFirst);
		await page.press("Enter");
		assert.deepEqual(await page.texts("#table td:last-child"), worstFirst.reverse());
	},

	async "the findings are the report's"(page) {
		assert.ok(read("idle.report.json").findings.length);
		for (const name of ["idle", "build", "window"]) {
			const { findings } = read(`${name}.report.json`);

			await open(page, name);
			assert.deepEqual(await page.texts("#findings div b"), findings.map(({ summary }) => summary));
			assert.deepEqual(await page.texts("#findings .evidence button"),
				findings.flatMap(({ evidence }) => evidence.map((each) => each.text)));
			(await page.texts("#findings .stake b"))
				.forEach((stake, at) => assertDuration(stake, findings[at].stake_ns));
		}
	},

	async "the SVG's span is the page's wall time"(page) {
		for (const name of ["steps", "window", "cut"]) {
			await open(page, name);
			assert.equal(/ over (\S+), from/.exec(fs.readFileSync(`${name}.svg`, "utf8"))[1].replace("us", "µs"),
				(await page.texts("#totals .value"))[0]);
		}
	},

	async "a process from before the window says so"(page) {
		await open(page, "window", `#process=${rows[0].id}&table=processes&sort=start`);
		assert.match(await text(page, "#details"), /started before the window/);
		assert.equal((await page.texts("#table td:nth-child(3)"))[0], "before the window");
		assert.match(await text(page, "#origin"), /times count from 150ms/);
		await open(page, "window", `#process=${named("third").id}`);
		assert.match(await text(page, "#details"), /started [\d.]+s into the window/);
		await open(page, "build", `#process=${rows[0].id}`);
		assert.match(await text(page, "#details"), /started at 0\.000s/);
	},

	async "the states strip is in sight, with times and plain words"(page) {
		const { id, start_ns: start, end_ns: end } = named("first");

		await page.resize(1280, 720);
		await open(page, "build", `#process=${id}`);
		assert.ok(await page.evaluate(() =>
			document.querySelector(".strip-axis").getBoundingClientRect().bottom < innerHeight));
		const ticks = (await page.texts(".strip-axis span")).map((tick) => parseFloat(tick) * 1e9 + rows[0].start_ns);

		[start, (start + end) / 2, end].forEach((time, at) =>
			assert.ok(Math.abs(ticks[at] - time) < (end - start) / 100));
		assert.match(await text(page, "#details"), /waiting for a CPU/);
		assert.doesNotMatch(await text(page, "#details"), /runnable|uninterruptible/);
		/* It begins by reading the pipe. */
		await page.hover('.strip [style*="other"]');
		assert.match(await text(page, "#tooltip"), /^asleep until .*about [\d.]+s to [\d.]+s$/);
	},

	async "figures stay whole, and the search box usable, at any width"(page) {
		for (const width of [1280, 950, 768, 390, 360]) {
			await page.resize(width, 800);
			await open(page, "build", `#process=${named("second").id}&search=i&table=processes`);
			assert.deepEqual(await cutOff(page, "html, #bar, nav, #totals dl > *, #details"), []);
			/* In a narrower window a table scrolls sideways. */
			if (width === 1280)
				assert.deepEqual(await cutOff(page, "#table"), []);
			assert.ok((await page.box("#search")).width > 150, `at ${width}`);
			assert.ok((await page.box("#next-match")).right <= width);
			assert.ok((await page.box("#search")).bottom <= (await page.box("#bar")).bottom);
		}
	},

	async "the panel shows a title, an effective user and a counter only where there is one"(page) {
		const panelOf = async (name, isWanted) => {
			await open(page, name, `#process=${read(`${name}.list.json`).processes.find(isWanted).id}`);
			return (await page.texts("#details :is(dt, dd, td)")).join("|");
		};

		assert.match(await panelOf("identity", (row) => row.name === "true"),
			/\|User\|root\|Effective user\|(nobody|65534)\|/);
		const renamed = await panelOf("identity", (row) => row.title === "web-worker");

		assert.match(renamed, /\|Cancelled writes\|0\|.*Title\|web-worker\|/);
		assert.doesNotMatch(renamed, /Effective user/);
		assert.doesNotMatch(await panelOf("identity", (row) => row.name === "sh"), /Title/);
		await open(page, "identity", "#search=shell-2");
		assert.match(await text(page, "#matches"), /^1 found/);
		const old = await panelOf("old", (row) => row.name === "make");

		assert.match(old, /\|Written\|/);
		assert.doesNotMatch(old, /Cancelled|Title|Effective user/);
	},

	async "a file that is cut short anywhere says so"(page) {
		const whole = fs.readFileSync("build.html");
		const marks = ["<style>", "<main", '<script id="recording"', "function addressOf"];

		for (const length of [...marks.map((mark) => whole.indexOf(mark) + 200), whole.lastIndexOf("</script>")]) {
			fs.writeFileSync("short.html", whole.subarray(0, length));
			await page.open("short.html");
			assert.match(await page.evaluate(() => document.body.innerText),
				/^This page could not be opened.*cut short/);
		}
	},
};
