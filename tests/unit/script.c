/* The script that an interpreter runs, and the name of a script that env starts. */
#include "analysis/build/args_summary.h"
#include "fixture.h"
#include "view/describe.h"

static const struct {
	const char *command;
	const char *script;
} commands[] = {
	{ "node /opt/lib/node_modules/typescript/bin/tsc -p .", "tsc" },
	{ "node -r ts-node/register --import ./hook.js --max-old-space-size=99 app.ts", "app.ts" },
	{ "node -pe 1+1", "" },
	{ "python3 -m pytest -x tests/a.py", "pytest" },
	{ "/usr/bin/python3.11 -Bumhttp.server", "http.server" },
	{ "python3 -W ignore -X dev -- tools/gen.py -m no", "gen.py" },
	{ "python3 app/", "app" },
	{ "python3 -c pass a.py", "" },
	{ "python3 - a.py", "" },
	{ "java -Xmx1g -cp a.jar -jar lib/x.jar arg", "x.jar" },
	{ "java @options --add-opens a/b=c -classpath a.jar org.example.Main", "org.example.Main" },
	{ "java -p mods --module=app/org.Main", "org.Main" },
	{ "java -version", "" },
	{ "/bin/bash ../libtool --mode=compile gcc", "libtool" },
	{ "bash -euo pipefail +O extglob ci/run.sh", "run.sh" },
	{ "sh -ec ./build.sh", "" },
	{ "bash /dev/fd/63", "" },
	{ "sh - x.sh", "x.sh" },
	{ "bash -e - -c", "-c" },
	{ "sh -- -x.sh", "-x.sh" },
	{ "sh -", "" },
	{ "sh -s - x.sh", "" },
	{ "busybox sh x.sh", "x.sh" },
	{ "/bin/busybox ash -e - dir/x.sh", "x.sh" },
	{ "busybox awk -f table.awk in", "table.awk" },
	{ "toybox sh x.sh", "x.sh" },
	{ "busybox sh -c x.sh", "" },
	{ "busybox cat x.sh", "" },
	{ "busybox", "" },
	{ "perl -w -I lib -MFile::Temp gen.pl", "gen.pl" },
	{ "perl -pi.bak -e s/a/b/ file", "" },
	{ "ruby -I lib -rjson bin/rake", "rake" },
	{ "awk -v a=1 -f table.awk in", "table.awk" },
	{ "awk {print} in", "" },
	{ "cat a.py", "" },
};

START_TEST(interpreters_name_their_scripts)
{
	for (size_t at = 0; at < ARRAY_SIZE(commands); at++) {
		CLEANUP(model_freep)
		struct model *model = FIXTURE(NULL, { 0, commands[at].command, 0, 1 });
		const struct bytes name = script_of_image(model->processes.items[0]->image).name;

		ck_assert_msg(bytes_is(name, commands[at].script) && !name.data == !name.length,
			      "'%s' gave '%.*s'", commands[at].command, (int)name.length,
			      name.data);
	}
}
END_TEST

START_TEST(busybox_is_the_interpreter_that_it_is_called)
{
	static const char args[] = "sh\0-e\0dir/plain.sh";
	const struct script script = script_find(bytes_of("busybox"), bytes_of("/bin/busybox"),
						 (struct bytes){ args, sizeof(args) });

	ck_assert(bytes_is(script.name, "plain.sh"));
}
END_TEST

START_TEST(a_script_survives_abridging)
{
	struct model_options options = { .keep = MODEL_KEEP_ARGS,
					 .args_truncation = args_summary_truncation() };
	char command[400];

	options.args_truncation.after_bytes = 0;
	snprintf(command, sizeof(command), "java -cp %0300d org.Main", 0);
	CLEANUP(model_freep) struct model *model = FIXTURE(&options, { 0, command, 0, 1 });
	const struct image *image = model->processes.items[0]->image;

	ck_assert(image->flags & IMAGE_ARGS_TRUNCATED);
	ck_assert(bytes_is(script_of_image(image).name, "org.Main"));
}
END_TEST

START_TEST(labels_use_the_script)
{
	CLEANUP(model_freep)
	struct model *model =
		FIXTURE(NULL, { 0, "node /tmp/some/long/path/bin/tsc -p /a/deep/project", 0, 1 });
	CLEANUP(steps_done) struct steps steps = { 0 };
	CLEANUP(buffer_done) struct buffer label = { 0 };

	ck_assert_int_eq(steps_build(model, &steps), 0);
	describe_step(&label, &steps, model->processes.items[0], 20);
	ck_assert_str_eq(buffer_string(&label), "tsc -p project");
}
END_TEST

struct exec {
	const char *name;
	const char *exe;
	const char *command; /* NULL as with --no-args */
};

/* The model keeps no arguments, as that of `serve` does not. */
static void assert_name(const char *expected, const struct exec *execs, size_t count)
{
	struct event_builder builder = builder_begin(&(struct model_options){ 0 }, 0);
	struct process_info process = builder_fork(&builder, 1, NULL, 0);

	for (size_t at = 0; at < count; at++) {
		CLEANUP_FREE char *args = strdup(execs[at].command ?: "");
		const size_t length = execs[at].command ? strlen(args) + 1 : 0;

		for (char *space = args; (space = strchr(space, ' '));)
			*space++ = '\0';
		process.execs++;
		builder_send(&builder,
			     (struct event){ EVENT_IMAGE, BUILDER_START_NS + MS(at), process,
					     .image = { .name = bytes_of(execs[at].name),
							.exe = bytes_of(execs[at].exe),
							.args = { args, length } } });
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(99));

	ck_assert_str_eq(process_name(model->processes.items[0]).data, expected);
}

#define ASSERT_NAME(expected, ...)                                                                 \
	assert_name(expected, (const struct exec[]){ __VA_ARGS__ },                                \
		    ARRAY_SIZE(((const struct exec[]){ __VA_ARGS__ })))

START_TEST(a_script_keeps_its_name_until_it_executes_another_program)
{
	const struct exec env = { "gen", "/usr/bin/env", "/usr/bin/env python3 ./gen x" };
	const struct exec python = { "python3", "/usr/bin/python3.11", "python3 ./gen x" };

	ASSERT_NAME("gen", env, python);
	ASSERT_NAME("cat", env, python, { "cat", "/bin/cat", "cat ./gen" });
	ASSERT_NAME("gen", env, { "unheard-of", "/bin/unheard-of", "unheard-of -a -b -c ./gen x" });
	ASSERT_NAME(
		"gen", env, { "python3", "/usr/bin/env", "/usr/bin/env bash /shims/python3 ./gen" },
		{ "bash", "/bin/bash", "bash /shims/python3 ./gen" },
		{ "pyenv", "/bin/bash", "/bin/bash /libexec/pyenv exec python3 ./gen" }, python);
	ASSERT_NAME("gen", { "gen", "/bin/busybox", "/usr/bin/env sh ./gen" },
		    { "busybox", "/bin/busybox", "sh ./gen" });
	ASSERT_NAME("python3", { "env", "/usr/bin/env", "env python3 ./gen x" }, python);
	ASSERT_NAME("configure", { "configure", "/bin/dash", "/bin/sh ./configure" },
		    { "bash", "/bin/bash", "/bin/bash ./configure" });
	ASSERT_NAME("gen", { "gen", "/usr/bin/env" }, { "python3", "/usr/bin/python3.11" });
	ASSERT_NAME("cat", { "gen", "/usr/bin/env" }, { "python3", "/usr/bin/python3.11" },
		    { "cat", "/bin/cat" });
}
END_TEST

TEST_SUITE(script, busybox_is_the_interpreter_that_it_is_called, interpreters_name_their_scripts,
	   a_script_survives_abridging, labels_use_the_script,
	   a_script_keeps_its_name_until_it_executes_another_program);
