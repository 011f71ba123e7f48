/*
 * Reports a file that was cut short. The page's other scripts are at the very end, so in such a
 * file they never run. This one comes first, and relies on none of the markup.
 */
"use strict";

document.currentScript.remove();
addEventListener("DOMContentLoaded", () => {
	if (typeof startPage === "function")
		return;
	const message = document.createElement("p");

	message.id = "progress";
	message.setAttribute("role", "alert");
	message.textContent = "This page could not be opened: the file is cut short. Copy or export it again.";
	document.body.textContent = "";
	document.body.append(message);
});
