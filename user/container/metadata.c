#include "container/metadata.h"

#include "base/hash.h"
#include "base/paths.h"
#include "container/cgroup_workload.h"

void parse_kubelet_log_name(struct bytes name, struct names_sink sink)
{
	const size_t tail_bytes = strlen("-") + CONTAINER_ID_BYTES + strlen(".log");
	struct container_event names = { 0 };

	if (name.length <= tail_bytes)
		return;
	struct bytes rest = { name.data, name.length - tail_bytes };
	const char *tail = name.data + rest.length;

	names.id = (struct bytes){ tail + 1, CONTAINER_ID_BYTES };
	if (*tail != '-' || !is_container_id(names.id) || !bytes_end_with(name, bytes_of(".log")))
		return;
	if (bytes_split(&rest, '_', &names.pod) && bytes_split(&rest, '_', &names.pod_namespace) &&
	    rest.length) {
		names.name = rest;
		sink.handle(sink.context, &names);
	}
}

void parse_kubelet_pod_name(struct bytes name, struct names_sink sink)
{
	struct container_event names = { 0 };

	if (bytes_split(&name, '_', &names.pod_namespace) && bytes_split(&name, '_', &names.pod) &&
	    bytes_split(&name, '_', &names.id))
		sink.handle(sink.context, &names);
}

static struct bytes skip_leading(struct bytes text, const char *characters)
{
	while (text.length && *text.data && strchr(characters, *text.data))
		text = bytes_after(text, 1);
	return text;
}

void parse_storage_graph_root(struct bytes toml, struct buffer *path)
{
	const struct bytes key = bytes_of("graphroot");

	for (struct bytes line, value; bytes_split(&toml, '\n', &line);) {
		line = skip_leading(line, " \t");
		if (!bytes_start_with(line, key))
			continue;
		line = skip_leading(bytes_after(line, key.length), " \t=");
		if (line.length < 2 || (*line.data != '"' && *line.data != '\''))
			continue;
		struct bytes rest = bytes_after(line, 1);

		if (bytes_split(&rest, *line.data, &value))
			buffer_add_bytes(path, value);
		return;
	}
}

#ifdef HAVE_JANSSON

#include <jansson.h>

const bool can_read_container_json = true;

/*
 * Integers are read as reals, since runtimes write "no limit" as 2^64 - 1, which jansson rejects.
 */
static json_t *parse_json(struct bytes json)
{
	if (!json.length)
		return NULL;
	/* Without a seed jansson reads /dev/urandom, which can block just after boot. */
	json_object_seed((uint32_t)hash_pair(0, 0) | 1);
	return json_loadb(json.data, json.length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

static struct bytes string_of(const json_t *value)
{
	return (struct bytes){ json_string_value(value), json_string_length(value) };
}

static struct bytes string_at(const json_t *object, const char *key)
{
	return string_of(json_object_get(object, key));
}

/* CRI-O's annotations and cri-dockerd's labels have the same keys; containerd has its own. */
static bool find_pod(const json_t *labels, struct container_event *names)
{
	static const struct {
		const char *pod, *pod_namespace, *name;
	} label_keys[] = {
		{ "io.kubernetes.cri.sandbox-name", "io.kubernetes.cri.sandbox-namespace",
		  "io.kubernetes.cri.container-name" },
		{ "io.kubernetes.pod.name", "io.kubernetes.pod.namespace",
		  "io.kubernetes.container.name" },
	};

	for (size_t at = 0; at < ARRAY_SIZE(label_keys); at++) {
		if (!string_at(labels, label_keys[at].pod).length)
			continue;
		names->pod = string_at(labels, label_keys[at].pod);
		names->pod_namespace = string_at(labels, label_keys[at].pod_namespace);
		names->name = string_at(labels, label_keys[at].name);
		/* Other runtimes give this name to the container that only holds the namespaces. */
		if (!names->name.length)
			names->name = bytes_of(SANDBOX_NAME);
		return true;
	}
	return false;
}

static void deliver_if_valid(const struct container_event *names, struct names_sink sink)
{
	if (names->name.length && is_container_id(names->id))
		sink.handle(sink.context, names);
}

void parse_oci_config(struct bytes json, struct bytes id, struct names_sink sink)
{
	json_t *config = parse_json(json);
	const json_t *annotations = json_object_get(config, "annotations");
	struct container_event names = { .id = id };

	if (!find_pod(annotations, &names))
		names.name = string_at(annotations, "nerdctl/name");
	deliver_if_valid(&names, sink);
	json_decref(config);
}

void parse_docker_config(struct bytes json, struct names_sink sink)
{
	json_t *config = parse_json(json);
	struct container_event names = { .id = string_at(config, "ID") };

	if (!find_pod(json_object_get(json_object_get(config, "Config"), "Labels"), &names))
		names.name = skip_leading(string_at(config, "Name"), "/");
	deliver_if_valid(&names, sink);
	json_decref(config);
}

/* CRI-O's names are k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static void split_kubernetes_name(struct container_event *names)
{
	struct bytes rest = names->name;
	struct bytes parts[6];

	for (size_t at = 0; at < ARRAY_SIZE(parts); at++)
		if (!bytes_split(&rest, '_', &parts[at]))
			return;
	if (bytes_is(parts[0], "k8s"))
		*names = (struct container_event){ names->id, parts[1], parts[2], parts[3] };
}

void parse_storage_list(struct bytes json, struct names_sink sink)
{
	json_t *list = parse_json(json);

	for (size_t at = 0; at < json_array_size(list); at++) {
		const json_t *entry = json_array_get(list, at);
		struct container_event names = {
			.id = string_at(entry, "id"),
			.name = string_of(json_array_get(json_object_get(entry, "names"), 0)),
		};

		split_kubernetes_name(&names);
		deliver_if_valid(&names, sink);
	}
	json_decref(list);
}

void parse_docker_data_root(struct bytes json, struct buffer *path)
{
	json_t *config = parse_json(json);

	buffer_add_bytes(path, string_at(config, "data-root"));
	json_decref(config);
}

#else

const bool can_read_container_json = false;

void parse_oci_config(struct bytes json, struct bytes id, struct names_sink sink)
{
	(void)json, (void)id, (void)sink;
}

void parse_docker_config(struct bytes json, struct names_sink sink)
{
	(void)json, (void)sink;
}

void parse_storage_list(struct bytes json, struct names_sink sink)
{
	(void)json, (void)sink;
}

void parse_docker_data_root(struct bytes json, struct buffer *path)
{
	(void)json, (void)path;
}

#endif
