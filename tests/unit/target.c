/* Command lines, and the steps that they make. */
#include "analysis/build/target.h"

#include "event_builder.h"

static const struct {
	const char *command;
	const char *target; /* when run in /src/sub */
} commands[] = {
	{ "gcc -O2 -c a.c -o out/a.o", "/src/sub/a.c" },
	{ "/usr/bin/aarch64-linux-gnu-g++-12 -c ../lib/./b.cpp", "/src/lib/b.cpp" },
	{ "x86_64-w64-mingw32-gcc-10-posix -c /abs//w.c", "/abs/w.c" },
	{ "clang++-14.0 -include pre.h -MT x.c -MF y.c -c real.cc", "/src/sub/real.cc" },
	{ "clang-14 -cc1 -main-file-name m.c -o m.o -x c dir/m.c", "/src/sub/dir/m.c" },
	{ "gcc -x c -c table.inc -o t.o", "/src/sub/table.inc" },
	{ "gcc --include cfg.h -c a.c -o a.o", "/src/sub/a.c" },
	{ "gcc --imacros m.h -idirafter x.h -c a.c", "/src/sub/a.c" },
	{ "gcc -xc -c a.txt", "/src/sub/a.txt" },
	{ "gcc --language=c -c a.txt -o a.o", "/src/sub/a.txt" },
	{ "gcc -xc -c a.txt b.txt", "" },
	{ "gcc -c a.c b.c", "" },
	{ "gcc a.c b.c", "/src/sub/a.out" },
	{ "cc1 -quiet -imultiarch x86_64-linux-gnu a.txt -MD a.d -o /tmp/cc.s", "/src/sub/a.txt" },
	{ "nvcc -o l.o -odir out", "/src/sub/l.o" },
	{ "nvcc a.o -objtemp --output-file app", "/src/sub/app" },
	{ "ld -o app -ounheard-of a.o", "/src/sub/app" },
	{ "ld -oformat binary a.o", "/src/sub/a.out" },
	{ "ar rb a.o lib.a m.o", "/src/sub/lib.a" },
	{ "ar -r -a a.o lib.a m.o", "/src/sub/lib.a" },
	{ "ar dN 2 archive m.o", "/src/sub/archive" },
	{ "ranlib -D libx.a", "/src/sub/libx.a" },
	{ "ar --version", "" },
	{ "cc a.o b.o -oapp -lm", "/src/sub/app" },
	{ "cc a.o b.o", "/src/sub/a.out" },
	{ "cc a.c b.c -o both", "/src/sub/both" },
	{ "c++ @objects.rsp -o ../../../../app", "/app" },
	{ "cc1plus -quiet x/a.cc -dumpbase a.cc -dumpbase-ext .cc -o /tmp/cc1.s",
	  "/src/sub/x/a.cc" },
	{ "ccache gcc -c a.c", "/src/sub/a.c" },
	{ "ccache distcc /usr/bin/clang -c a.c", "/src/sub/a.c" },
	{ "libtool --tag=CC --mode=compile gcc -c -o a.lo a.c", "/src/sub/a.c" },
	{ "/bin/bash ../libtool --mode link gcc -o libx.la a.lo", "/src/sub/libx.la" },
	{ "arm-none-eabi-as --64 -ofoo.o /tmp/cc1.s", "/src/sub/foo.o" },
	{ "nasm -f elf64 boot.asm", "/src/sub/boot.asm" },
	{ "ld.lld-15 --output=vmlinux a.o", "/src/sub/vmlinux" },
	{ "collect2 -plugin p.so -o app a.o", "/src/sub/app" },
	{ "gcc-ar-12 --plugin lto.so rcs libx.a a.o", "/src/sub/libx.a" },
	{ "llvm-ranlib libx.a", "/src/sub/libx.a" },
	{ "rustc --crate-name serde --edition=2018 src/lib.rs", "serde" },
	{ "sccache /opt/rustc --crate-name=syn src/lib.rs", "syn" },
	{ "rustc --crate-name build_script_build build.rs", "/src/sub/build.rs" },
	{ "rustc main.rs", "/src/sub/main.rs" },
	{ "compile -o /tmp/go-build1/b2/_pkg_.a -p net/http -pack ./client.go", "net/http" },
	{ "link -o /tmp/go-build1/b1/exe/a.out -importcfg cfg main.a", "a.out" },
	{ "link -o bin/tool -buildmode=exe main.a", "/src/sub/bin/tool" },
	{ "javac -cp lib org/Main.java", "/src/sub/org/Main.java" },
	{ "javac -d classes A.java B.java", "/src/sub/classes" },
	{ "gcc -Werror -c -x c /dev/null -o .tmp_1/tmp", "" },
	{ "gcc -E -", "" },
	{ "rustc - --crate-name ___ --print=file-names", "" },
	{ "gcc --version", "" },
	{ "gcc -o", "" },
	{ "ccache -s", "" },
	{ "link a.txt b.txt", "" },
	{ "tar -o x.c", "" },
	{ "clang-format a.c", "" },
	{ "sh -c gcc a.c", "" },
};

/* In memory of exactly that size, so that the sanitizer sees any read past it. */
static char *words_of(const char *command, size_t length)
{
	char *args = malloc(MAX(length, 1U));

	for (size_t at = 0; at < length; at++)
		args[at] = command[at] == ' ' ? '\0' : command[at];
	return args;
}

static struct bytes program_of(const char *command)
{
	return bytes_base_name((struct bytes){ command, strcspn(command, " ") });
}

START_TEST(commands_name_their_targets)
{
	for (size_t at = 0; at < ARRAY_SIZE(commands); at++) {
		const char *command = commands[at].command;
		CLEANUP_FREE char *args = words_of(command, strlen(command) + 1);
		CLEANUP(buffer_done) struct buffer path = { 0 };

		target_resolve(&path,
			       target_parse(program_of(command),
					    (struct bytes){ args, strlen(command) + 1 }),
			       bytes_of("/src/sub"));
		ck_assert_msg(!strcmp(buffer_string(&path), commands[at].target), "'%s' gave '%s'",
			      command, buffer_string(&path));
	}
}
END_TEST

START_TEST(commands_may_be_cut_anywhere)
{
	for (size_t at = 0; at < ARRAY_SIZE(commands); at++) {
		for (size_t length = 0; length <= strlen(commands[at].command); length++) {
			CLEANUP_FREE char *args = words_of(commands[at].command, length);
			const struct target target = target_parse(program_of(commands[at].command),
								  (struct bytes){ args, length });

			if (target.word.length && !bytes_is(target.word, "a.out") &&
			    (target.word.data < args ||
			     target.word.data + target.word.length > args + length))
				ck_abort_msg("'%s' cut at %zu", commands[at].command, length);
		}
	}
}
END_TEST

/* A long run of plain options is remembered. Each command here begins with the one before's. */
START_TEST(a_remembered_run_hides_nothing_in_a_later_command)
{
	static const struct {
		const char *ending;
		const char *target;
	} cases[] = {
		{ "-Ilib a.c", "a.c" },	      { "-Ilib b.c", "b.c" }, { "-Ilib2 c.c", "c.c" },
		{ "-I no.c d.c", "d.c" },     { "e.c -Ilib", "e.c" }, { "-Ilib -o app a.o", "app" },
		{ "-Ilib -Wall f.c", "f.c" }, { "-Ilib", "" },
	};

	/* The lengths go past the longest run that is remembered. */
	for (int options = 0; options < 120; options++) {
		for (size_t at = 0; at < ARRAY_SIZE(cases); at++) {
			CLEANUP(buffer_done) struct buffer command = { 0 };

			buffer_printf(&command, "gcc -g");
			for (int option = 0; option < options; option++)
				buffer_printf(&command, " -Wno-%d.c", option);
			buffer_printf(&command, " %s", cases[at].ending);
			const size_t length = command.length + 1;
			CLEANUP_FREE char *args = words_of(buffer_string(&command), length);
			const struct target target =
				target_parse(bytes_of("gcc"), (struct bytes){ args, length });

			ck_assert_msg(bytes_is(target.word, cases[at].target), "'%s' gave '%.*s'",
				      buffer_string(&command), (int)target.word.length,
				      target.word.data ?: "");
		}
	}
}
END_TEST

/* Plain options are passed over many bytes at a time, so each word is tried at every alignment. */
START_TEST(no_word_hides_among_plain_options)
{
	static const struct {
		const char *words;
		const char *target;
	} cases[] = {
		{ "a.c", "a.c" },
		{ "xW.c", "xW.c" },
		{ "-I no.c a.c", "a.c" },
		{ "-D no.c a.c", "a.c" },
		{ "-Ino.c -Dno.c -Wno.c -fno.c -mno.c a.c", "a.c" },
		{ "-mllvm no.c a.c", "a.c" },
		{ "-main-file-name no.c a.c", "a.c" },
		{ "-MF -Wall a.c", "a.c" },
		{ "a.o -o -Wodd", "-Wodd" },
		{ "a.o - -o app", "" },
	};
	const char *const letters = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";
	const int widths = (int)strlen(letters);

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++) {
		for (int shape = 0; shape < widths * widths; shape++) {
			char command[160];
			const int length =
				sprintf(command, "gcc -g -W%.*s %s%s%.*s", shape / widths, letters,
					cases[at].words, shape % widths ? " -f" : "",
					shape % widths, letters);
			CLEANUP_FREE char *args = words_of(command, length + 1);
			const struct target target =
				target_parse(bytes_of("gcc"), (struct bytes){ args, length + 1 });

			if (!bytes_is(target.word, cases[at].target))
				ck_abort_msg("'%s' gave '%.*s'", command, (int)target.word.length,
					     target.word.data);
		}
	}
}
END_TEST

static struct process_info start(struct event_builder *builder, uint32_t pid,
				 const struct process_info *parent, const char *command)
{
	struct process_info info = builder_fork(builder, pid, parent, MS(pid));

	builder_exec(builder, &info, MS(pid), command);
	return info;
}

START_TEST(each_process_has_one_step)
{
	static const char *const expected[] = { "",    "a.c", "a.c", "a.c", "both", "b.c",
						"b.c", "",    "",    "d.c", "d.c",  "e.c" };
	CLEANUP(steps_done) struct steps steps = { 0 };
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info make = start(&builder, 1, NULL, "make");
	const struct process_info wrapper = start(&builder, 2, &make, "ccache gcc -c a.c");
	const struct process_info gcc = start(&builder, 3, &wrapper, "gcc -c /tmp/a.i");

	start(&builder, 4, &gcc, "as -o /tmp/a.o /tmp/a.s");
	const struct process_info both = start(&builder, 5, &make, "gcc b.c c.c -o both");

	start(&builder, 6, &both, "cc1 b.c");
	start(&builder, 7, &both, "as -o /tmp/cc1.o");
	const struct process_info probe =
		start(&builder, 8, &make, "gcc -c -x c /dev/null -o probe.o");

	start(&builder, 9, &probe, "as -o probe.o");
	const struct process_info client = start(&builder, 10, &make, "sccache gcc -c d.c");
	const struct process_info server = start(&builder, 11, &client, "sccache");

	builder_exit(&builder, &client, MS(12), 0, 0);
	start(&builder, 13, &server, "gcc -c e.c");
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(99));

	ck_assert_int_eq(steps_build(model, &steps), 0);
	ck_assert_uint_eq(model->processes.count, ARRAY_SIZE(expected));
	for (size_t at = 0; at < ARRAY_SIZE(expected); at++)
		ck_assert_msg(
			bytes_is(step_label(&steps, step_of(&steps, model->processes.items[at])),
				 expected[at]),
			"process %zu is not of '%s'", at, expected[at]);
}
END_TEST

TEST_SUITE(target, commands_name_their_targets, commands_may_be_cut_anywhere,
	   a_remembered_run_hides_nothing_in_a_later_command, no_word_hides_among_plain_options,
	   each_process_has_one_step);
