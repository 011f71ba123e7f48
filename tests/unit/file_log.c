/* The records of --files, through the capture's translator and a recording, into the model. */
#include <sys/mman.h>
#include <unistd.h>

#include "capture/files.h"
#include "event_builder.h"
#include "recording/reader.h"
#include "recording/writer.h"

static struct file_translator translator;
static struct recording_writer *writer;
static struct process_info process;
static uint64_t now_ns;
static uint32_t root;
static uint16_t next_number; /* the next record gives its file this number */
static int fd;

static void begin(void)
{
	fd = memfd_create("recording", 0);
	writer = recording_writer_new(fd, WRITER_PLAIN);
	translator.sink = recording_writer_sink(writer);
	process = make_process_info(70, NULL, 0);
	now_ns = BUILDER_START_NS;
	ck_assert_int_eq(recording_writer_add(writer, &(struct event){ EVENT_START, now_ns }), 0);
}

/* Appends an absolute path as the BPF programs send it, and returns its length. */
static uint16_t add_reversed(struct buffer *out, const char *path)
{
	for (size_t end = strlen(path); end;) {
		const struct bytes name = bytes_base_name((struct bytes){ path, end });

		buffer_add_bytes(out, name);
		buffer_add_char(out, '\0');
		end -= name.length + 1;
	}
	return (uint16_t)strlen(path);
}

/* Each record comes a millisecond after the last. Every file has the same time and size. */
static void send_record(uint32_t flags, uint64_t inode, const char *first, const char *second)
{
	CLEANUP(buffer_done) struct buffer data = { 0 };
	struct wire_file record = { { { WIRE_FILE, flags, now_ns += MS(1) }, process },
				    inode,
				    .size_bytes = 1,
				    .root = root,
				    .number = next_number };

	next_number = 0;
	buffer_add(&data, &record, sizeof(record));
	if (inode) {
		record.names[0].path_bytes = add_reversed(&data, first);
	} else {
		record.names[0].name_bytes = (uint16_t)strlen(first);
		buffer_add_string(&data, first);
	}
	record.names[1].name_bytes = (uint16_t)strlen(second);
	buffer_add_string(&data, second);
	memcpy(data.data, &record, sizeof(record));
	ck_assert_int_eq(translate_file_record(&translator, (const void *)data.data), 0);
}

#define READ(inode, path) send_record(WIRE_FILE_READ, inode, path, "")
#define CREATE_AS(inode, path, name)                                                               \
	send_record(WIRE_FILE_WRITTEN | WIRE_FILE_CREATED, inode, path, name)
#define CREATE(inode, path) CREATE_AS(inode, path, path)
#define RENAME(from, to) send_record(WIRE_FILE_RENAMED, 0, from, to)
#define LINK(from, to) send_record(WIRE_FILE_LINKED, 0, from, to)
#define UNLINK(path) send_record(WIRE_FILE_UNLINKED, 0, path, "")

/* Sends a list that has this number `count` times. Its counters have just wrapped around. */
static int send_rereads(uint16_t number, uint32_t count)
{
	now_ns += MS(1);
	struct wire_rereads record = { { { WIRE_REREADS }, process },
				       { now_ns, now_ns, .added = 0, .sent = -count } };

	for (uint32_t at = 0; at < WIRE_REREADS_PER_LIST; at++)
		record.list.numbers[at] = at + count >= WIRE_REREADS_PER_LIST ? number : 0;
	return translate_rereads(&translator, &record);
}

/* Ends the chunk, and returns the offset of its last byte. */
static off_t end_chunk(void)
{
	ck_assert_int_eq(send_all_reads(&translator), 0);
	ck_assert_int_eq(recording_writer_flush(writer), 0);
	return (off_t)recording_writer_size_bytes(writer) - 1;
}

static struct model *read_back(struct model_options options)
{
	struct reader_summary summary;
	struct failure failure;

	end_chunk();
	file_translator_done(&translator);
	recording_writer_free(writer);
	options.keep = MODEL_KEEP_FILES;
	struct model *model = model_new(&options);

	ck_assert_int_eq(lseek(fd, 0, SEEK_SET), 0);
	ck_assert_int_eq(recording_read(fd, model_sink(model), true, &summary, &failure), 0);
	ck_assert_int_eq(model_finish(model), 0);
	return model;
}

/*
 * Returns "FILES| WRITES| READS". A removed file has a minus after its path. A write is its file's
 * index, with an n if it names the file. A read is its version's index and path.
 */
static const char *describe(const struct model *model)
{
	static struct buffer text;
	const struct file_log *log = &model->files;

	text.length = 0;
	VECTOR_FOR_EACH(file, &log->files)
		buffer_printf(&text, "%s%s ", file->path->data, file->is_removed ? "-" : "");
	buffer_add_char(&text, '|');
	VECTOR_FOR_EACH(write, &log->writes)
		buffer_printf(&text, " %u%s", write->file, write->kind == WRITE_NAMES ? "n" : "");
	buffer_add_string(&text, " |");
	VECTOR_FOR_EACH(index, &log->read_versions)
		buffer_printf(&text, " %u%s", *index, log->versions.items[*index].path->data);
	return buffer_string(&text);
}

static void assert_log(const char *expected)
{
	CLEANUP(model_freep) struct model *model = read_back((struct model_options){ 0 });

	ck_assert_str_eq(describe(model), expected);
}

START_TEST(a_write_or_a_name_makes_a_version)
{
	begin();
	READ(1, "/a");
	READ(1, "/a");
	send_record(WIRE_FILE_READ | WIRE_FILE_WRITTEN, 1, "/a", "");
	READ(1, "/a");
	RENAME("/a", "/b");
	RENAME("/b", "/a");
	READ(1, "/a");
	assert_log("/a | 0 0n 0n | 0/a 1/a 2/a");
}
END_TEST

START_TEST(a_created_file_is_new_even_without_generations)
{
	begin();
	CREATE(1, "/a");
	UNLINK("/a");
	CREATE(1, "/b");
	READ(1, "/b");
	assert_log("/a- /b | 0 1 | 0/b");
}
END_TEST

START_TEST(a_file_keeps_the_name_that_is_left)
{
	begin();
	CREATE(1, "/a");
	LINK("/a", "/b");
	UNLINK("/b");
	assert_log("/a | 0 0n |");
}
END_TEST

START_TEST(a_renamed_directory_takes_its_files_along)
{
	begin();
	CREATE(1, "/old/sub/a");
	CREATE(2, "/old/b");
	CREATE(3, "/older/c");
	RENAME("/old/", "/new");
	READ(1, "/new/sub/a");
	READ(1, "/new/sub/a");
	CREATE(4, "/new/d");
	assert_log("/new/sub/a /new/b /older/c /new/d | 0 1 2 0n 3 | 0/new/sub/a");
}
END_TEST

START_TEST(links_to_directories_are_learnt_and_forgotten)
{
	begin();
	CREATE_AS(1, "/real/a", "/link/a");
	RENAME("/link/a", "/link/../b");
	/* This must not teach that / leads to /other. */
	CREATE_AS(2, "/other/c", "/unknown/../c");
	CREATE(3, "/link/d");
	RENAME("/link/d", "/link/e");
	assert_log("/b /other/c /link/e | 0 0n 1 2 2n |");
}
END_TEST

START_TEST(containers_do_not_share_paths)
{
	begin();
	CREATE(1, "/a");
	root = 5;
	CREATE(2, "/a");
	UNLINK("/a");
	assert_log("/a /a- | 0 1 |");
}
END_TEST

START_TEST(damage_loses_reads_and_invents_none)
{
	begin();
	READ(1, "/a");
	end_chunk();
	READ(2, "/b");
	ck_assert_int_eq(pwrite(fd, "damage", 6, end_chunk() - 6), 6);
	READ(1, "/a");
	READ(2, "/b");
	READ(3, "/c");
	CLEANUP(model_freep) struct model *model = read_back((struct model_options){ 0 });

	ck_assert_str_eq(describe(model), "/a /c | | 0/a 0/a 1/c");
	ck_assert_uint_eq(model->loss.drops[DROP_FILES], 1);
}
END_TEST

START_TEST(a_window_holds_only_its_own_accesses)
{
	begin();
	READ(1, "/before");
	READ(2, "/both");
	CREATE(3, "/early");
	READ(4, "/in-a-set-that-is-cut");
	end_chunk();
	READ(2, "/both");
	CREATE(5, "/inside");
	end_chunk();
	UNLINK("/inside");
	READ(6, "/after");
	CLEANUP(model_freep)
	struct model *model =
		read_back((struct model_options){ .since = { INSTANT_OFFSET, .ns = MS(4) },
						  .until = { INSTANT_OFFSET, .ns = MS(6) } });

	ck_assert_str_eq(describe(model), "/both /inside | 1 | 0/both");
}
END_TEST

/* A list can come long after its reads, and so after a write that followed them. */
START_TEST(a_reread_is_of_the_version_that_got_the_number)
{
	begin();
	next_number = 7;
	READ(1, "/a");
	send_record(WIRE_FILE_WRITTEN, 1, "/a", "");
	READ(1, "/a");
	end_chunk();
	ck_assert_int_eq(send_rereads(7, 1), 0);
	end_chunk();
	ck_assert_int_eq(send_rereads(6, 1), -EPROTO);
	ck_assert_int_eq(send_rereads(8, 1), -EPROTO);
	ck_assert_int_eq(send_rereads(7, WIRE_REREADS_PER_LIST + 1), -EPROTO);
	CLEANUP(model_freep) struct model *model = read_back((struct model_options){ 0 });

	ck_assert_str_eq(describe(model), "/a | 0 | 0/a 1/a 0/a");
}
END_TEST

static uint32_t largest_set;

/* Checks that a set of reads is within its limits. */
static int check_set(void *context, const struct event *event)
{
	const struct reads_event *reads = &event->reads;

	(void)context;
	largest_set = MAX(largest_set, reads->count);
	ck_assert_uint_le(event->time_ns - reads->since_ns, WIRE_LONGEST_READ_SET_NS);
	for (uint32_t at = 0; at < reads->count; at++)
		if (reads->versions[at]->serial >> VERSION_BLOCK_BITS != translator.block)
			ck_abort_msg("a version is outside the block");
	return 0;
}

static void send_full_lists(uint16_t first, uint16_t end)
{
	struct wire_rereads record = { { { WIRE_REREADS }, process },
				       { now_ns, now_ns, .added = WIRE_REREADS_PER_LIST } };

	while (first < end) {
		for (uint32_t at = 0; at < WIRE_REREADS_PER_LIST; at++)
			record.list.numbers[at] = first++;
		ck_assert_int_eq(translate_rereads(&translator, &record), 0);
	}
}

START_TEST(lists_keep_a_set_within_its_limits)
{
	const uint16_t end = 1 + 2 * READS_PER_EVENT;

	translator.sink.handle = check_set;
	for (uint16_t number = 1; number < end; number++) {
		next_number = number;
		READ(number, "/a");
	}
	ck_assert_int_eq(send_all_reads(&translator), 0);
	READ(end, "/a");
	send_full_lists(1, end);
	ck_assert_uint_gt(largest_set, READS_PER_EVENT - WIRE_REREADS_PER_LIST);
	ck_assert_uint_le(largest_set, READS_PER_EVENT);
	/* In the next block each numbered file needs a serial number again. That block runs out. */
	struct wire_file other = { { { WIRE_FILE, WIRE_FILE_READ, now_ns }, process }, end };

	while (translator.next_serial < (2 << VERSION_BLOCK_BITS) - 100) {
		other.inode++;
		if (translate_file_record(&translator, &other) < 0)
			ck_abort_msg("a read failed");
	}
	send_full_lists(1, end);
	ck_assert_int_eq(send_all_reads(&translator), 0);
	ck_assert_uint_eq(translator.block, 2);
	file_translator_done(&translator);
}
END_TEST

/* Long paths reach the capture's limit on bytes sooner than many files would reach the other. */
START_TEST(past_the_limit_nothing_is_lost_or_doubled)
{
	enum {
		PATH_BYTES = 3800,
		COUNT = VERSION_BLOCK_PATH_BYTES / PATH_BYTES + 100
	};
	char path[PATH_BYTES + 1];

	begin();
	next_number = 1;
	READ(1, "/a");
	for (uint32_t at = 0; at < COUNT; at++) {
		(void)snprintf(path, sizeof(path), "/%0*u", PATH_BYTES - 1, at);
		READ(2 + at, path);
	}
	READ(1, "/a");
	ck_assert_uint_eq(translator.block, 1);
	end_chunk();
	ck_assert_int_eq(send_rereads(1, 1), 0);
	CLEANUP(model_freep) struct model *model = read_back((struct model_options){ 0 });

	ck_assert_uint_eq(model->files.versions.count, 1 + COUNT);
	ck_assert_uint_eq(model->files.read_versions.count, 3 + COUNT);
	ck_assert_uint_eq(model->files.read_versions.items[1 + COUNT], 0);
	ck_assert_uint_eq(*vector_last(&model->files.read_versions), 0);
	ck_assert_str_eq(vector_last(&model->files.files)->path->data, path);
}
END_TEST

START_TEST(a_directory_inside_itself_ends)
{
	begin();
	CREATE(1, "/a/b/c");
	RENAME("/a", "/a/b/d");
	CLEANUP(model_freep) struct model *model = read_back((struct model_options){ 0 });

	ck_assert(bytes_start_with(text_bytes(model->files.files.items[0].path), bytes_of("...")));
}
END_TEST

TEST_SUITE(file_log, a_write_or_a_name_makes_a_version,
	   a_created_file_is_new_even_without_generations, a_file_keeps_the_name_that_is_left,
	   a_renamed_directory_takes_its_files_along, links_to_directories_are_learnt_and_forgotten,
	   containers_do_not_share_paths, damage_loses_reads_and_invents_none,
	   a_window_holds_only_its_own_accesses, past_the_limit_nothing_is_lost_or_doubled,
	   lists_keep_a_set_within_its_limits, a_directory_inside_itself_ends,
	   a_reread_is_of_the_version_that_got_the_number);
