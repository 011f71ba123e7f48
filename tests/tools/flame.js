/* flame.js DIRECTORY: the flame graphs that stacks.sh left there, against their folded lines. */
"use strict";

const assert = require("assert").strict;
const fs = require("fs");
const path = require("path");
const { runTests } = require("./browser.js");

const inDirectory = (name) => path.join(process.argv[2], name);
const lines = fs.readFileSync(inDirectory("tree.folded"), "utf8").trim().split("\n")
	.map((line) => ({ stack: line.split(" ")[0], weight: Number(line.split(" ")[1]) }));
const weigh = (accepts) =>
	lines.reduce((sum, line) => sum + (accepts(line.stack) ? line.weight : 0), 0);
const isUnder = (stack, top) => `${stack};`.startsWith(`${top};`);
const totalOf = (top) => weigh((stack) => isUnder(stack, top));
const total = weigh(() => true);
const percent = (weight) => `${(100 * weight / total).toFixed(1)}%`;
const branch = lines.map((line) => line.stack).filter((stack) => stack.split(";").length === 2)
	.sort((a, b) => totalOf(b) - totalOf(a))[0];

/* Frames and lines are both depth first, and the frame of all comes before them. */
const selectorOf = (stack) =>
	`.frame:nth-child(${2 + lines.findIndex((line) => line.stack === stack)}) rect`;

async function assertWidths(page, top) {
	const [whole, ...boxes] = await page.evaluate(() => [...document.querySelectorAll(".frame rect")]
		.map((rect) => rect.getBoundingClientRect().toJSON()));

	assert.equal(boxes.length, lines.length);
	assert.ok(whole.width > 500);
	lines.forEach(({ stack }, at) => {
		const share = isUnder(stack, top) ? totalOf(stack) / totalOf(top) : Number(isUnder(top, stack));
		const parent = boxes[lines.findIndex((line) => line.stack === stack.replace(/;?[^;]*$/, ""))];

		assert.ok(Math.abs(boxes[at].width - share * whole.width) < 1, `the width of ${stack}`);
		if (share && parent)
			assert.ok(boxes[at].left > parent.left - 1 && boxes[at].right < parent.right + 1 &&
				boxes[at].bottom <= parent.top, `${stack} stands on its parent`);
	});
}

runTests({
	async "widths follow the folded lines, in any window"(page) {
		await page.open(inDirectory("tree.svg"));
		await assertWidths(page, lines[0].stack);
		await page.resize(800, 900);
		await page.settle();
		await assertWidths(page, lines[0].stack);
	},
	async "a tooltip gives the frame's share"(page) {
		await page.hover(selectorOf(branch));
		const [name, share] = await page.texts("#tip tspan");

		assert.equal(name, branch.split(";")[1]);
		assert.ok(share.endsWith(`(${percent(totalOf(branch))})`), share);
		assert.ok((await page.box("#tip")).width > 50);
		await page.hover("#heading");
		assert.equal((await page.box("#tip")).width, 0);
	},
	async "a click zooms, and the button or Escape undoes it"(page) {
		await page.click(selectorOf(branch));
		await assertWidths(page, branch);
		await page.click("#reset");
		await assertWidths(page, lines[0].stack);
		await page.click(selectorOf(branch));
		await page.press("Escape");
		await assertWidths(page, lines[0].stack);
	},
	async "search counts nested matches once"(page) {
		await page.press("/");
		await page.type("^(AWL|bit)$");
		assert.deepEqual(await page.texts("#matched"),
			[`Matched: ${percent(weigh((stack) => /awl|bit/.test(stack)))}`]);
		assert.equal((await page.texts(".match")).length,
			lines.filter(({ stack }) => /(awl|bit)$/.test(stack)).length);
		await page.type("(");
		assert.deepEqual(await page.texts("#matched"), ["Matched: 0.0%"]);
	},
	async "odd names stay text"(page) {
		await page.open(inDirectory("odd.svg"));
		await page.hover(".frame:nth-child(2) rect");
		assert.equal((await page.texts("#tip tspan"))[0],
			"=a\\xe6\\x97 \\xff\\x0a\"';,<b>]]>&|\\x1b[31m");
		assert.deepEqual(await page.texts("b, parsererror"), []);
	},
});
