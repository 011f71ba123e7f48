/* Every parser of text that others write, on the same bytes. */
#include "analysis/build/target.h"
#include "base/clock.h"
#include "base/instant.h"
#include "capture/image_name.h"
#include "container/cgroup_workload.h"
#include "container/metadata.h"
#include "event/redact.h"
#include "model/mark.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Copying a result makes the sanitizer check every byte of it. */
static void touch_names(void *sink, const struct container_event *names)
{
	buffer_add_bytes(sink, names->id);
	buffer_add_bytes(sink, names->name);
	buffer_add_bytes(sink, names->pod);
	buffer_add_bytes(sink, names->pod_namespace);
}

static void parse_container_texts(struct bytes text, struct buffer *sink)
{
	const struct names_sink names = { touch_names, sink };
	struct cgroup_workload owner;

	parse_cgroup_workload(text, &owner);
	if (owner.container_bytes > text.length)
		abort();
	buffer_printf(sink, "%s%s%s", owner.unit, owner.container_id, owner.pod_uid);
	parse_kubelet_log_name(text, names);
	parse_kubelet_pod_name(text, names);
	add_chosen_container_id(text, id_in_cgroup_name(bytes_base_name(text)), &owner);
	parse_oci_config(text, bytes_of("id"), names);
	parse_docker_config(text, names);
	parse_storage_list(text, names);
	parse_docker_data_root(text, sink);
	parse_storage_graph_root(text, sink);
}

static void parse_command_line(struct bytes text, struct buffer *sink)
{
	struct bytes rest = text;
	struct bytes fields[5] = { { "" }, { "" }, { "" }, { "" }, { "" } };
	CLEANUP(mark_meaning_done) struct mark_meaning meaning = { 0 };
	const char *problem;

	for (size_t at = 0; at < ARRAY_SIZE(fields); at++)
		bytes_split(&rest, '\0', &fields[at]);
	target_resolve(sink, target_parse(bytes_base_name(fields[0]), text), fields[1]);
	buffer_add_bytes(sink, script_find(bytes_base_name(fields[0]), fields[1], text).name);
	buffer_add_bytes(sink, name_of_running(fields[0], fields[1], text));
	buffer_add_bytes(sink, name_of_executed(fields[0], fields[1], text));
	mark_read(&(struct mark_event){ fields[0], fields[1], fields[2], fields[3], fields[4] },
		  &meaning, &problem);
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
	if (ends)
		abort();
}

static void parse_numbers(const char *text)
{
	struct process_id id;
	struct instant instant;
	uint64_t value;
	bool has_start;

	parse_size(text, &value);
	if (parse_instant(text, 1900000000 * NS_PER_S, &instant) == 0)
		instant_resolve(instant, (struct wall_span){ 0, 1900000000 * NS_PER_S });
	parse_process_id(text, &id, &has_start);
	/* What a report prints can be typed back. */
	if (parse_duration(text, &value) == 0 &&
	    parse_duration(format_duration(value).text, &value) == -EINVAL)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_done) struct buffer sink = { 0 };
	const struct bytes text = { (const char *)data, size };
	CLEANUP_FREE char *string = strndup(text.data, size);

	parse_container_texts(text, &sink);
	parse_command_line(text, &sink);
	redact(text);
	parse_numbers(string);
	return 0;
}
