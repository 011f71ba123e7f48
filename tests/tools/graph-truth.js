/*
 * graph-truth.js TOOL GRAPH STAMP [ARGUMENT]...: compares the file edges in GRAPH, from `ptally graph`,
 * with the dependencies that the build tool itself knows. Run it in the build's directory. STAMP is a
 * file that was made just before the build, and the arguments are those that the tool needs.
 *
 * A "unit" is what the tool has one rule for: a file, a crate or a package.
 */
"use strict";

const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");

const [tool, graphFile, stamp, ...toolArguments] = process.argv.slice(2);
const graph = JSON.parse(fs.readFileSync(graphFile, "utf8"));
const units = new Map();

const output = (program, ...words) =>
	spawnSync(program, words, { encoding: "utf8", maxBuffer: 1 << 30 }).stdout;
const wordsOf = (text) => text.split(/\s+/).filter(Boolean);

function unit(name) {
	if (!units.has(name))
		units.set(name, { name, files: [], reads: new Set(), follows: new Set() });
	return units.get(name);
}

/* A file carries data only if this build wrote something into it. A symbolic link holds none. */
function fileUnit(name) {
	const file = path.resolve(name);
	const status = fs.lstatSync(file, { throwIfNoEntry: false });
	const found = unit(file);

	if (status && status.isFile() && status.size && status.mtimeMs >= fs.statSync(stamp).mtimeMs)
		found.files = [fs.realpathSync(file)];
	return found;
}

/* Each make and sub-make prints its rules, those of the depfiles included. The arguments are make's. */
function askMake() {
	const rules = output("make", "-pnk", ...toolArguments).match(/^# Files$[^]*?^# Finished/gm).join("\n");
	const phonies = (rules.match(/^\.PHONY:.*/gm) || []).flatMap(wordsOf);
	const ruleUnit = (name) => (phonies.includes(name) ? unit(name) : fileUnit(name));

	for (const [, target, data, order] of rules.matchAll(/^([^#\s:=]+)::? ([^=|\n]*)\|?([^=\n]*)$/gm)) {
		const { reads, follows } = ruleUnit(target);

		wordsOf(data).forEach((name) => reads.add(ruleUnit(name)));
		wordsOf(order).forEach((name) => follows.add(ruleUnit(name)));
	}
}

function askNinja() {
	const targets = output("ninja", "-t", "targets", "all").match(/^.*(?=: )/gm);
	const inputs = output("ninja", "-t", "query", ...targets).replace(/^ {2}outputs:\n( {4}.*\n)*/gm, "");

	for (const [, target, lines] of (inputs + output("ninja", "-t", "deps")).matchAll(/^(\S+?):.*\n((?: .*\n)*)/gm))
		for (const [, mark, name] of lines.matchAll(/^ {4}(\|* ?)(.*)/gm))
			fileUnit(target)[mark === "|| " ? "follows" : "reads"].add(fileUnit(name));
}

/* A package has a unit for its library, its program, its build script and that script's run. */
function askCargo() {
	const messages = output("cargo", "build", "--offline", "--message-format=json").trim().split("\n").map(JSON.parse);
	const part = (id, kind) => unit(`${id} ${/lib|macro/.test(kind) ? "lib" : kind}`);

	for (const { package_id: id, target, filenames, out_dir: directory } of messages) {
		if (filenames)
			part(id, target.kind[0]).files = filenames;
		if (directory)
			part(id, "run").files = fs.readdirSync(directory).map((name) => path.join(directory, name));
	}
	const metadata = JSON.parse(output("cargo", "metadata", "--offline", "--format-version=1"));

	for (const { id, deps } of metadata.resolve.nodes) {
		for (const { pkg, dep_kinds: kinds } of deps)
			for (const { kind } of kinds.filter((each) => each.kind !== "dev"))
				for (const user of kind === "build" ? ["custom-build"] : ["lib", "bin"])
					part(id, user).reads.add(part(pkg, "lib"));
		part(id, "run").reads.add(part(id, "custom-build"));
		part(id, "lib").follows.add(part(id, "run"));
		part(id, "bin").follows.add(part(id, "run")).add(part(id, "lib"));
		part(id, "run").program = path.dirname(part(id, "custom-build").files[0] || "");
	}
}

/* Go's outputs are temporary, so its steps are matched by their targets. */
function askGo() {
	const format = "{{.ImportPath}} {{.Name}} {{.Dir}} {{join .Imports \" \"}}";

	for (const line of output("go", "list", "-deps", "-f", format, ...toolArguments).trim().split("\n")) {
		const [importPath, name, directory, ...imports] = wordsOf(line);
		const found = unit(importPath);

		found.target = name === "main" ? directory : importPath;
		imports.forEach((each) => found.reads.add(unit(each)));
	}
}

({ make: askMake, ninja: askNinja, cargo: askCargo, go: askGo })[tool]();

const runsScriptOf = (step, found) => step.name === "build-script-build" &&
	graph.edges.some((edge) => edge.to === step.id && path.dirname(edge.file || "") === found.program);
const isStepOf = (step, found) => step.target === found.target || runsScriptOf(step, found) ||
	found.files.some((file) => step.outputs.includes(file));
const unitsOf = new Map(graph.steps.map((step) =>
	[step.id, [...units.values()].filter((each) => isStepOf(step, each))]));
const ranUnits = new Set([...unitsOf.values()].flat());
const edges = graph.edges.filter((edge) => edge.kind === "file");
const links = (edge, needed, user) => unitsOf.get(edge.from).includes(needed) &&
	unitsOf.get(edge.to).includes(user) && (tool === "go" || needed.files.includes(edge.file));
const wasBuilt = (found) => found.files.length || (found.target && ranUnits.has(found));
const known = [...units.values()].filter(wasBuilt)
	.flatMap((user) => [...user.reads].filter(wasBuilt).map((needed) => [needed, user]));
const missed = known.filter(([needed, user]) => !edges.some((edge) => links(edge, needed, user)));

function allNeeded(users) {
	const found = new Set(users);

	for (const each of found)
		[...each.reads, ...each.follows].forEach((needed) => found.add(needed));
	return found;
}

function explain(edge) {
	const [from, to] = [unitsOf.get(edge.from), unitsOf.get(edge.to)];
	const needed = allNeeded(to);

	if (to.some((user) => [...user.reads].some((each) => links(edge, each, user))))
		return "known";
	if (from.some((each) => to.includes(each)))
		return "within one rule";
	if (to.some((user) => from.some((each) => user.reads.has(each))))
		return "another output of a prerequisite";
	if (from.some((each) => needed.has(each)))
		return "indirect";
	/* The kernel's makefiles order fixdep by a phony target, which names no file. */
	return path.basename(edge.file) === "fixdep" ? "fixdep" : "unexplained";
}

const counts = {};
const describe = (id) => graph.steps.filter((step) => step.id === id).map((step) => `${step.name} ${step.target}`);

for (const edge of edges) {
	counts[explain(edge)] = (counts[explain(edge)] || 0) + 1;
	if (explain(edge) === "unexplained")
		console.error(`unexplained: ${describe(edge.from)} to ${describe(edge.to)}, by ${edge.file}`);
}
missed.forEach(([needed, user]) => console.error(`missed: ${needed.name} to ${user.name}`));
console.log(`${graph.steps.length} steps; ${known.length - missed.length} of ${known.length} dependencies; edges: ` +
	Object.entries(counts).map(([kind, count]) => `${count} ${kind}`).join(", "));
process.exitCode = Number(!known.length || missed.length > known.length / 100 || counts.unexplained > 0 ||
	graph.partial || graph.steps.some((step) => !step.target));
