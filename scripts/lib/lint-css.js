/* Usage: node lint-css.js FILE. Reports bad syntax, unknown properties and impossible values. */
"use strict";

const css = require("css-tree");
const fs = require("fs");

const file = process.argv[2];
const source = fs.readFileSync(file, "utf8");

function complain(line, message) {
	console.error(`${file}:${line}: ${message.split("\n")[0]}`);
	process.exitCode = 1;
}

const sheet = css.parse(source, { positions: true, onParseError: (error) => complain(error.line, error.message) });

css.walk(sheet, (node) => {
	if (node.type === "Declaration" && !node.property.startsWith("--")) {
		/* Only the browser can check a value that it has to work out. */
		const error = /\b(var|min|max)\(/.test(css.generate(node.value)) ?
			css.lexer.checkPropertyName(node.property) : css.lexer.matchDeclaration(node).error;

		if (error)
			complain(node.loc.start.line, `${node.property}: ${error.message}`);
	} else if (node.type === "Function" && node.name === "var" && !source.includes(`${node.children.first.name}:`)) {
		complain(node.loc.start.line, `${node.children.first.name} is never set`);
	}
});
