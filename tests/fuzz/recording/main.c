/*
 * A recording, through every command that reads one. The first byte picks the command and the
 * format's version. What follows is a whole file if it begins like one, and otherwise records,
 * which get a valid chunk around them so that mutations reach past the checksum.
 *
 * With PTALLY_FUZZ_SEED set to a recording, or to "incident" for a made-up one, it writes seeds
 * into the working directory instead.
 */
#include <jansson.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "event/redact.h"
#include "fuzz/recording/parts.h"
#include "recording/framing.h"
#include "recording/store_files.h"

int __real_redactor_init(struct redactor *redactor, const char *pattern, struct failure *failure);

/* The program has one redactor, which is static and lasts until it exits. Here it runs again. */
int __wrap_redactor_init(struct redactor *redactor, const char *pattern, struct failure *failure)
{
	redactor_done(redactor);
	return __real_redactor_init(redactor, pattern, failure);
}

enum {
	INPUT_FD = 100,
	OUTPUT_FD = 101,
	VERSION_1_BIT = 0x80,
	KEY_COUNT = 24
};

#define FILE_NAME "/proc/self/fd/100"
#define STORE_NAME "store"
/* For this command, the input's first KEY_COUNT bytes are keys for `top`. */
#define KEYS_COMMAND "keys"

/* "@" stands for the recording. The store holds it twice. */
static const char *const commands[] = {
	"report @",
	"report @ -k --format json",
	"report @ --format markdown --since 10ms",
	"list @ --threads --sort rss",
	"list @ --threads --segments --format json",
	"list @ --format csv --until 300ms",
	"tree @ --no-fold",
	"tree @ --since 5ms --until 400ms --format json",
	"tree @ --at 200ms",
	"tree @ --at 300ms --format csv",
	"events @ -k",
	"events @ --format jsonl",
	"summary @ @ --by target --format json",
	"summary @ --by phase --metric wall",
	"summary @ --by container --metric rss",
	"summary @ --by dir --format csv",
	"stacks @ --per-thread-stacks",
	"stacks @ @ --all-stacks --stack-format flame --aggregate-threads",
	"history @",
	"history @ --capacity 3 --format json",
	"history @ --format inspect --since 100ms",
	"diff @ @ --by target --format json",
	"top @ --batch --iterations 20",
	"export @ -o - --format html",
	"export @ -o - --format perfetto",
	"export @ -o - --format chrome",
	"export @ -o - --format pprof",
	"export @ -o - --format svg",
	"export @ --format compile-commands",
	"graph @",
	"graph @ --format json",
	"graph @ --format dot --since 10ms",
	"files @ --all",
	"why @ @",
	"why @ @ --format json",
	"waits @",
	"waits @ --format json",
	"simulate @ --memory 100M",
	"simulate @ --jobs 1,3 --format json",
	"report @ --pod shop",
	"report @ --container * --full",
	"report @ --namespace prod --format json",
	"report @ --container shop/app --since 1500ms --format markdown",
	"report @ --unit * --until -1s",
	"tree @ --container app --container fedc",
	"list @ --pod prod/s* --segments --format json",
	"events @ --pod * --redact --format jsonl",
	"top @ --batch --iterations 20 --view containers --pod *",
	"export @ -o - --namespace * --redact=a.c --format html",
	"report " STORE_NAME " -k --pod * --format json",
	"events " STORE_NAME " --since 1s",
	KEYS_COMMAND,
};

static const char *command_of(size_t first_byte)
{
	return commands[first_byte % VERSION_1_BIT % ARRAY_SIZE(commands)];
}

static void write_seed_for(size_t first_byte, struct bytes contents)
{
	CLEANUP(buffer_done) struct buffer seed = { 0 };

	buffer_add_char(&seed, (char)first_byte);
	if (!strcmp(command_of(first_byte), KEYS_COMMAND))
		buffer_printf(&seed, "%-*s", KEY_COUNT, "x(\t\xfe\xf7/se\xf7\xf8 []?\x1b<>");
	buffer_add_bytes(&seed, contents);
	write_seed(buffer_bytes(&seed));
}

/* In a seed, a sync marker alone parts one chunk from the next. */
static void write_seeds(const char *path)
{
	static char inflated[CHUNK_LIMIT_BYTES];
	CLEANUP(buffer_done) struct buffer file = { 0 };
	CLEANUP(buffer_done) struct buffer records = { 0 };

	if (!strcmp(path, "incident"))
		add_incident_recording(&file);
	else
		require(read_file(path, CHUNK_LIMIT_BYTES, &file) == 0, "cannot read the seed");
	for (size_t at = FILE_HEADER_BYTES; at < file.length;) {
		const uint32_t stored_bytes = load_le32(file.data + at + CHUNK_STORED_AT);
		uLongf inflated_bytes = sizeof(inflated);

		at += CHUNK_HEADER_BYTES;
		require(uncompress((Bytef *)inflated, &inflated_bytes, (Bytef *)file.data + at,
				   stored_bytes) == Z_OK,
			"the seed is damaged");
		buffer_add(&records, inflated, inflated_bytes);
		buffer_add(&records, CHUNK_SYNC, MAGIC_BYTES);
		at += stored_bytes;
	}
	const size_t version_bit = load_le32(file.data + MAGIC_BYTES) == 1 ? VERSION_1_BIT : 0;

	write_seed_for(version_bit | 1, buffer_bytes(&file));
	for (size_t command = 0; command < ARRAY_SIZE(commands); command++)
		write_seed_for(version_bit | command, buffer_bytes(&records));
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	const char *seed = getenv("PTALLY_FUZZ_SEED");

	(void)argc;
	(void)argv;
	if (seed) {
		write_seeds(seed);
		exit(0);
	}
	require(dup2(memfd_create("input", 0), INPUT_FD) >= 0 &&
			dup2(memfd_create("output", 0), OUTPUT_FD) >= 0 &&
			dup2(OUTPUT_FD, STDOUT_FILENO) >= 0,
		"cannot make files");
	require(mkdir(STORE_NAME, 0700) == 0 || errno == EEXIST, "cannot make the store");
	return 0;
}

static void add_chunk(struct buffer *file, struct bytes records)
{
	uLongf stored_bytes = compressBound(records.length);

	require(buffer_reserve(file, CHUNK_HEADER_BYTES + stored_bytes), "out of memory");
	char *chunk = file->data + file->length;

	compress2((Bytef *)chunk + CHUNK_HEADER_BYTES, &stored_bytes, (const Bytef *)records.data,
		  records.length, Z_NO_COMPRESSION);
	memcpy(chunk, CHUNK_SYNC, MAGIC_BYTES);
	store_le32(chunk + CHUNK_STORED_AT, (uint32_t)stored_bytes);
	store_le32(chunk + CHUNK_INFLATED_AT, (uint32_t)records.length);
	store_le32(chunk + CHUNK_CRC_AT, chunk_crc(chunk, (uint32_t)stored_bytes));
	file->length += CHUNK_HEADER_BYTES + stored_bytes;
}

static void write_store(struct bytes recording)
{
	for (uint64_t sequence = 1; sequence <= 2; sequence++) {
		const struct store_file file = { sequence,
						 (1899999990 + 10 * sequence) * NS_PER_S };
		char path[128];

		snprintf(path, sizeof(path), STORE_NAME "/%s", store_file_name(&file).text);
		write_file(path, recording);
	}
}

static void write_input(struct bytes input, bool is_version_1, bool is_store)
{
	CLEANUP(buffer_done) struct buffer file = { 0 };

	if (bytes_start_with(input, bytes_of(RECORDING_MAGIC))) {
		buffer_add_bytes(&file, input);
		input.length = 0;
	} else {
		buffer_add(&file,
			   is_version_1 ? RECORDING_MAGIC "\1\0\0\0" : RECORDING_MAGIC "\3\0\0\0",
			   FILE_HEADER_BYTES);
	}
	while (input.length) {
		const char *sync = memmem(input.data, input.length, CHUNK_SYNC, MAGIC_BYTES);
		const size_t length = sync ? (size_t)(sync - input.data) : input.length;
		const size_t taken = sync ? length + MAGIC_BYTES : length;

		add_chunk(&file, (struct bytes){ input.data, length });
		input = (struct bytes){ input.data + taken, input.length - taken };
	}
	if (is_store)
		write_store(buffer_bytes(&file));
	else
		write_file(FILE_NAME, buffer_bytes(&file));
}

/* Whatever came in, text stays printable UTF-8, and JSON parses. */
static void check_output(const char *command)
{
	CLEANUP(buffer_done) struct buffer output = { 0 };
	const char *format = strrchr(command, ' ') + 1;

	if (!strcmp(format, "perfetto") || !strcmp(format, "pprof"))
		return;
	require(read_file("/proc/self/fd/101", 64 << 20, &output) == 0, "the output is enormous");
	if (!strcmp(format, "json") || !strcmp(format, "chrome")) {
		json_t *document = json_loadb(output.data, output.length,
					      JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);

		require(document, "the output is not JSON");
		json_decref(document);
	}
	require_printable(buffer_bytes(&output));
}

static void run_command(const char *command)
{
	CLEANUP_FREE char *words = strdup(command);
	char *argv[16] = { "ptally" };
	int argc = 1;

	for (char *rest = words, *word; (word = strsep(&rest, " "));)
		argv[argc++] = strcmp(word, "@") != 0 ? word : FILE_NAME;
	require(ftruncate(OUTPUT_FD, 0) == 0 && lseek(OUTPUT_FD, 0, SEEK_SET) == 0,
		"cannot rewind");
	const int status = ptally_main(argc, argv);

	fflush(stdout);
	require(status == 0 || status == 1, "the command line was refused");
	if (status == 0)
		check_output(command);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	const char *command = command_of(data[0]);
	const bool has_keys = !strcmp(command, KEYS_COMMAND);
	const struct bytes rest = { (const char *)data + 1, size - 1 };
	const struct bytes keys = { rest.data, has_keys ? MIN(rest.length, (size_t)KEY_COUNT) : 0 };

	write_input((struct bytes){ rest.data + keys.length, rest.length - keys.length },
		    data[0] & VERSION_1_BIT, strstr(command, STORE_NAME));
	if (has_keys) {
		require(lseek(INPUT_FD, 0, SEEK_SET) == 0, "cannot rewind");
		press_keys(INPUT_FD, keys);
	} else {
		run_command(command);
	}
	return 0;
}
