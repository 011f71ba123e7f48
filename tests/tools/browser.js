/*
 * Drives headless Chromium over its debugging pipe, with nothing but Node's own modules.
 *
 *   const { runTests } = require("./browser.js");
 *
 *   runTests({
 *           async "it has a title"(page) {
 *                   await page.open("flame.svg");
 *                   assert.equal(await page.evaluate(() => document.title), "ptally");
 *           },
 *   });
 *
 * The tests share one tab. Each fails if the page logged an error or a warning, threw, opened a
 * dialog, or asked for anything but itself. CHROMIUM names the browser if it is not on PATH.
 */
"use strict";

const { spawn } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { pathToFileURL } = require("url");

/* Only turns a hang into a failure. */
const LIMIT_MS = 90000;

const FLAGS = [
	"--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
	"--disable-background-networking", "--disable-component-update", "--disable-sync",
	"--disable-extensions", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
];
const MODIFIERS = { Alt: 1, Control: 2, Meta: 4, Shift: 8 };
const KEY_CODES = {
	Backspace: 8, Tab: 9, Enter: 13, Escape: 27, End: 35, Home: 36,
	ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40,
};

function modifierMask(names) {
	return names.reduce((mask, name) => mask | MODIFIERS[name], 0);
}

function withinLimit(what, promise) {
	let timer;
	const limit = new Promise((resolve, reject) => {
		timer = setTimeout(() => reject(new Error(`gave up waiting for ${what}`)), LIMIT_MS);
	});

	return Promise.race([promise, limit]).finally(() => clearTimeout(timer));
}

class Browser {
	constructor() {
		this.profile = fs.mkdtempSync(path.join(os.tmpdir(), "ptally-chromium-"));
		this.calls = new Map();
		this.pages = new Map();
		this.lastId = 0;
		this.log = "";
		/* Chromium refuses to start its sandbox as root. */
		const flags = process.getuid() === 0 ? [...FLAGS, "--no-sandbox"] : FLAGS;

		this.child = spawn(process.env.CHROMIUM || "chromium",
			[...flags, `--user-data-dir=${this.profile}`, "about:blank"],
			{ stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"] });
		this.child.stderr.on("data", (text) => (this.log = (this.log + text).slice(-2000)));
		this.child.stdio[3].on("error", (error) => (this.log += error.message));
		this.child.stdio[4].on("error", (error) => (this.log += error.message));
		this.ended = new Promise((resolve) => {
			this.child.on("error", (error) => resolve(error.message));
			this.child.on("close", () => resolve(this.log));
		});
		let pending = "";

		this.child.stdio[4].setEncoding("utf8").on("data", (text) => {
			const messages = (pending + text).split("\0");

			pending = messages.pop();
			messages.forEach((message) => this.receive(JSON.parse(message)));
		});
	}

	receive({ id, error, result, sessionId, method, params }) {
		const call = this.calls.get(id);

		this.calls.delete(id);
		if (call && error)
			call.reject(new Error(`${call.method}: ${error.message}`));
		else if (call)
			call.resolve(result);
		else if (this.pages.has(sessionId))
			this.pages.get(sessionId).notice(method, params);
	}

	send(method, params = {}, sessionId = undefined) {
		return withinLimit(method, new Promise((resolve, reject) => {
			const id = ++this.lastId;

			this.calls.set(id, { method, resolve, reject });
			this.ended.then((reason) => reject(new Error(`Chromium ended: ${reason}`)));
			this.child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
		}));
	}

	async newPage() {
		const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
		const { sessionId } = await this.send("Target.attachToTarget", { targetId, flatten: true });
		const page = new Page(this, sessionId);

		this.pages.set(sessionId, page);
		await Promise.all(["Page", "Runtime", "Log", "Network"].map((name) => page.send(`${name}.enable`)));
		await page.send("Emulation.setFocusEmulationEnabled", { enabled: true });
		await page.resize(1280, 900);
		return page;
	}

	async close() {
		/* It may end before it answers. */
		await this.send("Browser.close").catch(() => this.child.kill());
		await this.ended;
		fs.rmSync(this.profile, { recursive: true, force: true, maxRetries: 5 });
	}
}

/* A `place` is a CSS selector, meaning the middle of its first match, or { x, y } in the window. */
class Page {
	constructor(browser, sessionId) {
		this.send = (method, params) => browser.send(method, params, sessionId);
		this.problems = [];
		this.onLoad = () => {};
	}

	notice(method, params) {
		if (method === "Page.loadEventFired") {
			this.onLoad();
		} else if (method === "Runtime.exceptionThrown") {
			const { exception, text } = params.exceptionDetails;

			this.problems.push(`exception: ${exception ? exception.description : text}`);
		} else if (method === "Runtime.consoleAPICalled" && /error|warning|assert/.test(params.type)) {
			this.problems.push(`console: ${params.args.map((arg) => arg.value || arg.description)}`);
		} else if (method === "Log.entryAdded" && /error|warning/.test(params.entry.level)) {
			this.problems.push(`log: ${params.entry.text}`);
		} else if (method === "Network.requestWillBeSent") {
			if (params.request.url !== this.url && !params.request.url.startsWith("data:"))
				this.problems.push(`request: ${params.request.url}`);
		} else if (method === "Page.javascriptDialogOpening") {
			this.problems.push(`dialog: ${params.message}`);
			this.send("Page.handleJavaScriptDialog", { accept: false });
		}
	}

	/* Always loads afresh, even if only the fragment differs. */
	async open(file, fragment = "") {
		if (this.url)
			await this.navigate("about:blank");
		this.url = pathToFileURL(file).href;
		await this.navigate(this.url + fragment);
	}

	async reload() {
		const loaded = new Promise((resolve) => (this.onLoad = resolve));

		await this.send("Page.reload");
		await withinLimit(this.url, loaded);
	}

	async navigate(url) {
		const loaded = new Promise((resolve) => (this.onLoad = resolve));
		const { errorText } = await this.send("Page.navigate", { url });

		if (errorText)
			throw new Error(`${url}: ${errorText}`);
		await withinLimit(url, loaded);
	}

	/* Runs the function in the page. Its arguments and its result travel as JSON. */
	async evaluate(inPage, ...args) {
		const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
			expression: `(${inPage})(...${JSON.stringify(args)})`,
			awaitPromise: true,
			returnByValue: true,
		});

		if (exceptionDetails)
			throw new Error(result.description || exceptionDetails.text);
		return result.value;
	}

	/* Lets the page draw what the last input asked for. */
	settle() {
		return this.evaluate(() => new Promise((resolve) =>
			requestAnimationFrame(() => setTimeout(resolve))));
	}

	async waitFor(inPage, ...args) {
		const deadline = Date.now() + LIMIT_MS;

		while (!await this.evaluate(inPage, ...args)) {
			if (this.problems.length || Date.now() > deadline)
				throw new Error(`gave up waiting for ${inPage}\n${this.problems.join("\n")}`);
			await this.settle();
		}
	}

	/* The text of every match. */
	texts(selector) {
		return this.evaluate((wanted) =>
			[...document.querySelectorAll(wanted)].map((node) => node.textContent), selector);
	}

	/* Scrolls the first match into view, and gives its x, y, width and height. */
	box(selector) {
		return this.evaluate((wanted) => {
			const node = document.querySelector(wanted);

			if (!node)
				throw new Error(`nothing matches ${wanted}`);
			node.scrollIntoView({ block: "nearest" });
			return node.getBoundingClientRect().toJSON();
		}, selector);
	}

	async mouse(type, place, more = {}) {
		const box = typeof place === "string" ? await this.box(place) : { ...place, width: 0, height: 0 };
		const point = { x: box.x + box.width / 2, y: box.y + box.height / 2 };

		await this.send("Input.dispatchMouseEvent", { type, ...point, ...more });
		return point;
	}

	async hover(place) {
		await this.mouse("mouseMoved", place);
		await this.settle();
	}

	async click(place, clickCount = 1) {
		const point = await this.mouse("mouseMoved", place);

		await this.mouse("mousePressed", point, { button: "left", clickCount });
		await this.mouse("mouseReleased", point, { button: "left", clickCount });
		await this.settle();
	}

	async drag(from, to) {
		await this.mouse("mousePressed", from, { button: "left", clickCount: 1 });
		await this.mouse("mouseMoved", to, { button: "left", buttons: 1 });
		await this.mouse("mouseReleased", to, { button: "left", clickCount: 1 });
		await this.settle();
	}

	async wheel(place, deltaX, deltaY, ...modifiers) {
		await this.mouse("mouseWheel", place, { deltaX, deltaY, modifiers: modifierMask(modifiers) });
		await this.settle();
	}

	/* `key` is one character, or a name from KEY_CODES; the modifiers are "Shift" and the like. */
	async press(key, ...modifiers) {
		const event = {
			key,
			windowsVirtualKeyCode: KEY_CODES[key] || (/\w/.test(key) ? key.toUpperCase().charCodeAt(0) : 0),
			modifiers: modifierMask(modifiers),
		};
		const text = key.length === 1 ? key : { Enter: "\r" }[key];

		await this.send("Input.dispatchKeyEvent", { type: "keyDown", text, ...event });
		await this.send("Input.dispatchKeyEvent", { type: "keyUp", ...event });
		await this.settle();
	}

	/* Into whatever has the focus. */
	async type(text) {
		await this.send("Input.insertText", { text });
		await this.settle();
	}

	resize(width, height, deviceScaleFactor = 1) {
		return this.send("Emulation.setDeviceMetricsOverride",
			{ width, height, deviceScaleFactor, mobile: false });
	}

	/* "light" or "dark". */
	preferScheme(value) {
		return this.send("Emulation.setEmulatedMedia",
			{ features: [{ name: "prefers-color-scheme", value }] });
	}

	async screenshot(file) {
		await this.settle();
		fs.writeFileSync(file, (await this.send("Page.captureScreenshot")).data, "base64");
	}
}

/* Calls `use` with a tab in a new browser, and closes the browser whatever happens. */
async function withPage(use) {
	const browser = new Browser();

	try {
		return await use(await browser.newPage());
	} finally {
		await browser.close();
	}
}

/* Runs each test in order, ends with the count, and sets the exit status. */
function runTests(tests) {
	return withPage(async (page) => {
		let failed = 0;

		for (const [name, test] of Object.entries(tests)) {
			await page.resize(1280, 900);
			await test(page).catch((error) => page.problems.push(error.stack));
			const problems = page.problems.splice(0);

			console.log([`${problems.length ? "FAIL" : "ok  "} ${name}`, ...problems].join("\n"));
			failed += problems.length ? 1 : 0;
		}
		console.log(`${Object.keys(tests).length - failed} passed, ${failed} failed`);
		process.exitCode = failed ? 1 : 0;
	});
}

module.exports = { runTests, withPage };
