/*
 * Every parser but that of recordings. The first byte picks a group of them, which gets the rest.
 *
 * With PTALLY_FUZZ_SEED set, it writes seeds into the working directory instead.
 */
#include <alloca.h>
#include <fcntl.h>
#include <linux/btf.h>
#include <sys/stat.h>

#include "analysis/build/target.h"
#include "base/clock.h"
#include "base/instant.h"
#include "capture/image_name.h"
#include "capture/kernel_types.h"
#include "capture/wire_paths.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "container/files.h"
#include "container/metadata.h"
#include "event/redact.h"
#include "fuzz/parsers/parts.h"
#include "model/mark.h"
#include "recording/store_files.h"
#include "serve/address.h"
#include "serve/label.h"

#define STORE_NAME "names"

/* Copying a result makes the sanitizer check every byte of it. */
static void touch_names(void *sink, const struct container_event *names)
{
	buffer_add_bytes(sink, names->id);
	buffer_add_bytes(sink, names->name);
	buffer_add_bytes(sink, names->pod);
	buffer_add_bytes(sink, names->pod_namespace);
}

static void parse_container_texts(struct bytes text)
{
	CLEANUP(buffer_done) struct buffer sink = { 0 };
	const struct names_sink names = { touch_names, &sink };
	struct container_lookup lookup;
	struct cgroup_workload owner;

	parse_cgroup_workload(text, &owner);
	require(owner.container_bytes <= text.length, "the container's cgroup is no ancestor");
	container_lookup_for(text, &lookup);
	buffer_printf(&sink, "%s%s%s", owner.unit, owner.container_id, owner.pod_uid);
	parse_kubelet_log_name(text, names);
	parse_kubelet_pod_name(text, names);
	add_chosen_container_id(text, id_in_cgroup_name(bytes_base_name(text)), &owner);
	parse_oci_config(text, bytes_of("id"), names);
	parse_docker_config(text, names);
	parse_storage_list(text, names);
	parse_docker_data_root(text, &sink);
	parse_storage_graph_root(text, &sink);
}

static void parse_command_line(struct bytes text)
{
	CLEANUP(buffer_done) struct buffer sink = { 0 };
	struct bytes rest = text;
	const struct bytes program = next_field(&rest);
	const struct bytes path = next_field(&rest);

	target_resolve(&sink, target_parse(bytes_base_name(program), text), path);
	target_resolve(&sink, target_parse_renamed(bytes_base_name(program), path, text), path);
	buffer_add_bytes(&sink, script_find(bytes_base_name(program), path, text).name);
	buffer_add_bytes(&sink, name_of_running(program, path, text));
	buffer_add_bytes(&sink, name_of_executed(program, path, text));
}

static void parse_mark(struct bytes text)
{
	CLEANUP(mark_meaning_done) struct mark_meaning meaning = { 0 };
	struct mark_event mark;
	const char *problem;

	mark.name = next_field(&text);
	mark.value = next_field(&text);
	mark.states = next_field(&text);
	mark.units = next_field(&text);
	mark.range = next_field(&text);
	mark_read(&mark, &meaning, &problem);
}

/* Redacting keeps the number of arguments, since the targets of a build depend on their places. */
static void redact(struct bytes text)
{
	static struct redactor redactor;
	struct failure failure;
	size_t ends = 0;

	if (!redactor.has_pattern)
		redactor_init(&redactor, "pin=([0-9]*)|z*", &failure);
	const struct bytes redacted = redact_args(&redactor, text);

	for (size_t at = 0; at < text.length; at++)
		ends += !text.data[at];
	for (size_t at = 0; at < redacted.length; at++)
		ends -= !redacted.data[at];
	require(!ends, "the number of arguments changed");
}

static void parse_values(struct bytes input)
{
	CLEANUP_FREE char *text = strndup(input.data, input.length);
	struct listen_address address;
	struct process_id id;
	struct instant instant;
	uint64_t value;
	bool has_start;

	parse_size(text, &value);
	if (parse_instant(text, 1900000000 * NS_PER_S, &instant) == 0)
		instant_resolve(instant, (struct wall_span){ 0, 1900000000 * NS_PER_S });
	parse_process_id(text, &id, &has_start);
	if (parse_listen_address(text, &address) == 0)
		require(strstr(text, address.host), "the host is not the one that was given");
	if (parse_duration(text, &value) == 0)
		require(parse_duration(format_duration(value).text, &value) != -EINVAL,
			"what a report prints cannot be typed back");
}

/* These values are parsed by their commands, each of which then refuses "absent". */
static void parse_values_of_commands(struct bytes input)
{
	CLEANUP_FREE char *text = strndup(input.data, input.length);
	char *lines[][7] = { { "ptally", "diff", "--fail-above", text, "absent", "absent" },
			     { "ptally", "completion", "--", text, "absent" },
			     { "ptally", "simulate", "--jobs", text, "absent" },
			     { "ptally", "simulate", "--speed-up", text, "absent" } };

	for (size_t at = 0; at < ARRAY_SIZE(lines); at++)
		require(ptally_main(lines[at][5] ? 6 : 5, lines[at]) != 0, "nothing was refused");
}

/* The first word names a command. Its options are parsed, and it is not run. */
static void parse_options(struct bytes input)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	const struct bytes name = next_field(&input);
	char *words[2 * TEXT_LIST_LIMIT + 4] = { 0 };
	struct operands operands;
	size_t position = 0;

	buffer_add_bytes(&text, input);
	struct bytes rest = { buffer_string(&text), text.length };

	for (size_t at = 0; rest.length && at < ARRAY_SIZE(words) - 1; at++)
		words[at] = (char *)next_field(&rest).data;
	for (const struct command *command; (command = next_shown_command(&position));) {
		if (!bytes_is(name, command->name))
			continue;
		void *values = alloca(command->values_bytes);

		memcpy(values, command->defaults ?: "", command->values_bytes);
		command_parse(command, words, values, &operands);
	}
}

/* The fields are a directory, a name in it, the real path of that name, and another name. */
static void parse_paths(struct bytes text)
{
	CLEANUP(known_links_done) struct known_links links = { 0 };
	CLEANUP(buffer_done) struct buffer path = { 0 };

	add_wire_path(&path, text, text.length % 2);
	const struct bytes directory = next_field(&text);
	const struct bytes name = next_field(&text);

	path.length = 0;
	add_wire_path(&path, directory, false);
	learn_from_created_file(&links, 0, name, &path, next_field(&text));
	path.length = 0;
	add_wire_path(&path, directory, false);
	resolve_given_name(&links, 0, next_field(&text), &path);
}

static void parse_store_name(struct bytes text)
{
	CLEANUP(store_files_done) struct store_files files = { 0 };
	CLEANUP_FREE char *name = strndup(text.data, text.length);
	CLEANUP_CLOSE int directory_fd = open(STORE_NAME, O_RDONLY | O_DIRECTORY);

	if (strchr(name, '/') || mknodat(directory_fd, name, S_IFREG | 0600, 0) < 0)
		return;
	const int result = store_files_list(directory_fd, true, &files);

	require(unlinkat(directory_fd, name, 0) == 0 && result == 0, "cannot list the store");
	require(!files.all.count || !strcmp(name, store_file_name(files.all.items).text),
		"a file is listed under another name");
}

/* What is reduced once must be understood again. The copy is aligned, as the kernel's file is. */
static void parse_btf(struct bytes input)
{
	CLEANUP_FREE char *whole = memcpy(malloc(input.length), input.data, input.length);
	CLEANUP(buffer_done) struct buffer reduced = { 0 };
	struct wanted_type wanted[] = { { "task___old" }, { "int", BTF_KIND_INT } };

	if (reduce_btf((struct bytes){ whole, input.length }, wanted, 2, &reduced) == 0)
		require(reduce_btf(buffer_bytes(&reduced), wanted, 2, NULL) == 0,
			"the reduced BTF is damaged");
}

static void add_btf(struct buffer *out)
{
	static const char names[] = "\0int\0task";
	static const uint32_t types[] = {
		1, BTF_KIND_INT << 24,	      4, 32,	   /* int */
		0, BTF_KIND_ARRAY << 24,      0, 1,  1, 2, /* int[2] */
		5, BTF_KIND_STRUCT << 24 | 1, 8, 1,  2, 0, /* struct task */
	};
	static const struct btf_header header = {
		BTF_MAGIC,     BTF_VERSION,  0, sizeof(header), 0, sizeof(types),
		sizeof(types), sizeof(names)
	};

	buffer_add(out, &header, sizeof(header));
	buffer_add(out, types, sizeof(types));
	buffer_add(out, names, sizeof(names));
}

/* A name that any process chose must not end its label in the metrics. */
static void write_label(struct bytes value)
{
	CLEANUP(buffer_done) struct buffer label = { 0 };
	size_t quotes = 0;

	add_label(&label, "program", value);
	require_printable(buffer_bytes(&label));
	for (size_t at = 0; at < label.length; at += label.data[at] == '\\' ? 2 : 1)
		quotes += label.data[at] == '"';
	require(quotes == 2 && !memchr(label.data, '\n', label.length), "the label ends early");
}

#define ID "0000000000000000000000000000000000000000000000000000000000000007"
#define SEEDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* In a seed, "|" stands for a NUL. `add_seed` appends to each, or makes the only one. */
static const struct group {
	void (*parse)(struct bytes input);
	const char *const *seeds;
	void (*add_seed)(struct buffer *out);
} groups[] = {
	{ parse_container_texts,
	  SEEDS("/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-" ID ".scope/container",
		"/machine.slice/systemd-nspawn@a\\x2db.service/payload", "web_prod_app-" ID ".log",
		"/user.slice/user-1000.slice/user@1000.service/libpod-" ID ".scope",
		"[{\"id\":\"" ID "\",\"names\":[\"a\"],\"metadata\":\"{}\"}]",
		"{\"ID\":\"" ID "\",\"Name\":\"/a\"}", "{\"data-root\":\"/a\"}",
		"{\"annotations\":{\"io.kubernetes.cri.container-name\":\"a\"}}",
		"[storage]\ngraphroot = \"/a\"\n") },
	{ parse_command_line,
	  SEEDS("x86_64-linux-gnu-gcc-12|-c|../a.c|-oa.o|", "rustc|--crate-name|a|",
		"libtool|--mode=link|ccache|clang|-o|a|", "ar|rcs|a.a|", "compile|-p|a|-o|b|",
		"javac|-d|a|B.java|", "python3|-m|a|", "env|A=1|sh|-c|a|") },
	{ parse_mark, SEEDS("level|-1.5||V|-2:5|", "phase|A|A=0,B=1|") },
	{ redact,
	  SEEDS("curl|-u|a:b|-H|Authorization: Bearer a|https://a:b@c/?token=d|",
		"mysql|-pa|--password|b|pin=12|", "sh|-c|API_KEY='a b' c --secret=\"d\"|") },
	{ parse_values, SEEDS("1.5s", "64KiB", "2030-01-31 03:12:05.5", "-5m", "3:12 pm UTC",
			      "2030-01-31T03:12:00+02:00", "12@34", "[::1]:9747") },
	{ parse_values_of_commands, SEEDS("+2.5%", "2, 4 8", "./a.c = 2x") },
	{ parse_options, SEEDS("run|-qo|a|--interval=1s|--redact|--|a", "mark|a|-5",
			       "summary|--by|dir|--metric=rss|--since|-5m|--pod|a|-k|a") },
	{ parse_paths, SEEDS("src|../link/./a|/real/a|../link/b") },
	{ parse_store_name, SEEDS("00000042-20260301T031200.000000Z.ptally") },
	{ write_label, SEEDS("a\"b\\c\n\xc3\xa9") },
	{ parse_http_header, SEEDS("br, GZIP;q=0.5") },
	{ parse_cgroup_files,
	  SEEDS("|usage_usec 1\nnr_periods 2\nthrottled_usec 3||4||5 6|\ninactive_file 1\nshmem 2|"
		"7|some total=1|total=2|total=3",
		"1|2|3|4|nr_throttled 1\nthrottled_time 2|\ntotal_inactive_file 1|5",
		"1.5 2.5|MemTotal: 2\nMemAvailable: 1\nShmem: 1|total=1", "1 2e45", "1 -2",
		"1 nan") },
	{ parse_proc_files,
	  SEEDS("a /b cgroup2 rw 0 0\n|0::/a/b\n|1 2|1 2|throttled_usec 3||||cpu\ncpu0 1 2 3 4 5",
		"a /b cgroup rw,cpu 0 0\na /cd cgroup2 rw 0 0|2:cpu,cpuacct:/a|1|2", "2:cpu:/a",
		"\nAnonymous: 1\nPss_Anon: 1\nPss_Shmem: 1\nPrivate_Dirty: 1|1 (a) S 0|0 1/2|"
		"\nVmRSS: 1") },
	{ parse_btf, .add_seed = add_btf },
	{ feed_helper, .add_seed = add_launcher_messages },
	/* After a good reply come two whose errors are no errno, and one whose text has no end. */
	{ feed_launcher,
	  SEEDS("", "\1|||", "|||\x80", "\xff\xff\xff\xff" ID ID ID ID ID ID ID ID ID ID ID ID),
	  add_helper_messages },
};

static void write_seeds(size_t number)
{
	const struct group *group = &groups[number];

	for (size_t at = 0; group->seeds ? group->seeds[at] != NULL : at == 0; at++) {
		CLEANUP(buffer_done) struct buffer seed = { 0 };

		buffer_add_char(&seed, (char)number);
		for (const char *text = group->seeds ? group->seeds[at] : ""; *text; text++)
			buffer_add_char(&seed, *text == '|' ? '\0' : *text);
		if (group->add_seed)
			group->add_seed(&seed);
		write_seed(buffer_bytes(&seed));
	}
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	(void)argc, (void)argv;
	if (getenv("PTALLY_FUZZ_SEED")) {
		for (size_t number = 0; number < ARRAY_SIZE(groups); number++)
			write_seeds(number);
		exit(0);
	}
	require(mkdir(STORE_NAME, 0700) == 0 || errno == EEXIST, "cannot make the store");
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size)
		groups[data[0] % ARRAY_SIZE(groups)].parse(
			(struct bytes){ (const char *)data + 1, size - 1 });
	return 0;
}
