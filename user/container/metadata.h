/* What container runtimes write about their containers. Any bytes are safe. */
#pragma once

#include "base/buffer.h"
#include "event/event.h"

/* The names are borrowed. What a parser does not understand, it passes over. */
struct names_sink {
	void (*handle)(void *context, const struct container_event *names);
	void *context;
};

/* Without jansson, the parsers of JSON find nothing. */
extern const bool can_read_container_json;

/* The name of a link in the kubelet's /var/log/containers: POD_NAMESPACE_CONTAINER-ID.log. */
void parse_kubelet_log_name(struct bytes name, struct names_sink sink);

/* A bundle's config.json, with the annotations of containerd, nerdctl or CRI-O. */
void parse_oci_config(struct bytes json, struct bytes id, struct names_sink sink);

/* Docker's config.v2.json. */
void parse_docker_config(struct bytes json, struct names_sink sink);

/* The containers.json of Podman and CRI-O, which lists them all. */
void parse_storage_list(struct bytes json, struct names_sink sink);

/* These append where daemon.json and storage.conf move the runtime's files to, if they do. */
void parse_docker_data_root(struct bytes json, struct buffer *path);
void parse_storage_graph_root(struct bytes toml, struct buffer *path);
