/* Usage: node page.js PAGE. The browser's half of page.sh. CPU is that of the page's process. */
"use strict";

const { withPage } = require("../tools/browser.js");

const RUNS = 5;
const FRAMES = 120;

function spread(values) {
	const sorted = [...values].sort((a, b) => a - b);
	const [median, least, most] = [sorted[(sorted.length - 1) >> 1], sorted[0], sorted[sorted.length - 1]];

	return `${median.toFixed(1)} (${least.toFixed(1)} to ${most.toFixed(1)}) ms`;
}

async function cpuMs(page) {
	const { metrics } = await page.send("Performance.getMetrics");

	return 1000 * metrics.find(({ name }) => name === "ProcessTime").value;
}

async function measure(page, label, prepare, action) {
	const cpu = [];
	const wall = [];

	for (let run = 0; run < RUNS; run++) {
		await prepare();
		const before = { cpu: await cpuMs(page), wall: performance.now() };

		await action();
		wall.push(performance.now() - before.wall);
		cpu.push(await cpuMs(page) - before.cpu);
	}
	console.log(`${label}: CPU ${spread(cpu)}, wall ${spread(wall)}`);
}

/* In the page: a sideways wheel in every frame. Gives the time between frames. */
async function pan(frames) {
	const nextFrame = () => new Promise(requestAnimationFrame);
	const ranges = new Set();
	const gaps = [];

	for (let last = await nextFrame(); gaps.length < frames;) {
		const deltaX = gaps.length < frames / 2 ? 8 : -8;

		document.getElementById("tracks").dispatchEvent(new WheelEvent("wheel", { deltaX }));
		const now = await nextFrame();

		gaps.push(now - last);
		last = now;
		ranges.add(document.getElementById("range").textContent);
	}
	if (ranges.size < frames / 8)
		throw new Error("the timeline did not move");
	return gaps;
}

async function measurePanning(page, layout) {
	await page.click(`#layouts button:nth-child(${layout + 1})`);
	const name = (await page.texts("#layouts button"))[layout];

	for (const doublings of [1, 5, 10]) {
		for (const key of `0${"+".repeat(doublings)}`)
			await page.press(key);
		await page.box("#lanes");
		const before = await cpuMs(page);
		const gaps = await page.evaluate(pan, FRAMES);
		const cpu = (await cpuMs(page) - before) / FRAMES;
		const rate = 1000 * FRAMES / gaps.reduce((a, b) => a + b);

		console.log(`pan "${name}" at ${2 ** doublings}x: CPU ${cpu.toFixed(1)} ms a frame, ` +
			`${spread(gaps)} between frames, ${rate.toFixed(0)} frames a second`);
	}
}

withPage(async (page) => {
	await page.send("Performance.enable");
	await measure(page, "open", () => page.navigate("about:blank"), async () => {
		await page.open(process.argv[2]);
		await page.waitFor(() => document.body.dataset.ready);
		await page.settle();
	});
	await measurePanning(page, 0);
	await measurePanning(page, 1);
	await measure(page, "search", async () => {
		await page.press("Escape");
		await page.press("/");
	}, () => page.type("file12"));
	await page.press("Escape");
	await measure(page, "sort every process", () => page.click("#tabs button"),
		() => page.click("#tabs button:last-child"));
	if (page.problems.length)
		throw new Error(page.problems.join("\n"));
});
