/* Adds zoom, search and tooltips to the flame graph, which is a complete picture without them. */
"use strict";

(() => {
	const MARGIN_PX = 8;
	const LINE_PX = 16;
	const byId = (id) => document.getElementById(id);
	const [graph, tip, search] = ["graph", "tip", "search"].map(byId);
	const frameOf = new Map();
	const ancestors = [];

	/* The frames come in depth-first order. */
	const frames = [...graph.querySelectorAll(".frame")].map((node) => {
		const title = node.querySelector("title");
		const label = node.querySelector("text");
		const depth = Number(node.dataset.depth);
		const frame = {
			node, label, depth,
			parent: ancestors[depth - 1],
			name: label.textContent,
			details: title.textContent.split("\n"),
			start: Number(node.dataset.start),
			value: Number(node.dataset.value),
		};

		/* Remove the <title>, or the browser would show its own tooltip over ours. */
		title.remove();
		ancestors[depth] = frame;
		frameOf.set(node, frame);
		return frame;
	});
	const root = frames[0];
	const characterPx = root.label.getComputedTextLength() / root.name.length || 7;
	let focus = root;

	function shorten(name, widthPx) {
		const characters = [...name];
		const room = Math.floor((widthPx - MARGIN_PX) / characterPx);

		if (characters.length <= room)
			return name;
		return room < 3 ? "" : `${characters.slice(0, room - 1).join("")}…`;
	}

	/*
	 * Widens a frame and its ancestors to the full width, and hides all but them and its
	 * descendants.
	 */
	function zoom(target) {
		const graphPx = graph.width.baseVal.value;
		const path = new Set();

		focus = target;
		for (let frame = focus; frame; frame = frame.parent)
			path.add(frame);
		for (const frame of frames) {
			const isOnPath = path.has(frame);
			const share = isOnPath ? 1 : frame.value / focus.value;
			const left = isOnPath ? 0 : (frame.start - focus.start) / focus.value;

			frame.isInside = frame === focus || Boolean(frame.parent && frame.parent.isInside);
			const isShown = isOnPath || (frame.isInside && share * graphPx >= 0.1);

			frame.node.classList.toggle("hidden", !isShown);
			if (!isShown)
				continue;
			frame.node.classList.toggle("above", isOnPath && frame !== focus);
			frame.node.classList.toggle("narrow", share * graphPx < 3);
			frame.node.setAttribute("x", `${(100 * left).toFixed(4)}%`);
			frame.node.setAttribute("width", `${(100 * share).toFixed(4)}%`);
			frame.label.textContent = shorten(frame.name, share * graphPx);
		}
		byId("reset").disabled = focus === root;
	}

	/*
	 * Returns a test that matches the text literally, or as a regular expression if it is a
	 * valid one. "c++" is not valid, but it must still find that program.
	 */
	function matcherFor(text) {
		const isLiteral = (name) => name.toLowerCase().includes(text.toLowerCase());

		try {
			const pattern = new RegExp(text, "i");

			return (name) => isLiteral(name) || pattern.test(name);
		} catch (error) {
			return isLiteral;
		}
	}

	/*
	 * Highlights the matching frames and shows their share of the total. A match that descends
	 * from another is already part of its cost, so it is not counted again.
	 */
	function highlight() {
		const matches = matcherFor(search.value);
		let matched = 0;

		for (const frame of frames.slice(1)) {
			const isMatch = search.value !== "" && matches(frame.name);

			frame.node.classList.toggle("match", isMatch);
			frame.isCovered = isMatch || frame.parent.isCovered;
			if (isMatch && !frame.parent.isCovered)
				matched += frame.value;
		}
		byId("matched").textContent =
			search.value ? `Matched: ${(100 * matched / (root.value || 1)).toFixed(1)}%` : "";
	}

	function showTip(event) {
		const frame = frameOf.get(event.target.closest(".frame"));
		const [box, text] = tip.children;

		tip.classList.toggle("hidden", !frame);
		if (!frame)
			return;
		text.replaceChildren(...frame.details.map((line, at) => {
			const span = document.createElementNS(tip.namespaceURI, "tspan");

			span.setAttribute("x", MARGIN_PX);
			span.setAttribute("y", LINE_PX * (at + 1));
			span.textContent = line;
			return span;
		}));
		const width = text.getBBox().width + 2 * MARGIN_PX;
		const height = LINE_PX * frame.details.length + MARGIN_PX;
		const x = Math.max(0, Math.min(event.clientX + LINE_PX, innerWidth - width - LINE_PX));
		const fitsOver = event.clientY > height + LINE_PX;
		const y = event.clientY + (fitsOver ? -height - MARGIN_PX : LINE_PX);

		box.setAttribute("width", width);
		box.setAttribute("height", height);
		tip.setAttribute("transform", `translate(${x + scrollX} ${y + scrollY})`);
	}

	function onKeyDown(event) {
		const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);

		if (event.key === "Escape") {
			search.value = "";
			search.blur();
			highlight();
			zoom(root);
		} else if (isFind || (event.key === "/" && event.target !== search)) {
			event.preventDefault();
			search.focus();
			search.select();
		}
	}

	graph.addEventListener("click", (event) => {
		zoom(frameOf.get(event.target.closest(".frame")) || focus);
		tip.classList.add("hidden");
	});
	graph.addEventListener("mousemove", showTip);
	graph.addEventListener("mouseleave", () => tip.classList.add("hidden"));
	search.addEventListener("input", highlight);
	byId("reset").addEventListener("click", () => zoom(root));
	window.addEventListener("keydown", onKeyDown);
	window.addEventListener("resize", () => zoom(focus));
	byId("controls").classList.remove("hidden");
	zoom(root);
})();
