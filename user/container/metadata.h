/*
 * Parses the files that container runtimes write about their containers. The input may hold any
 * bytes, and a parser ignores what it does not understand.
 */
#pragma once

#include "base/buffer.h"
#include "event/event.h"

/* Receives each container that a parser finds. The names are valid only during the call. */
struct names_sink {
	void (*handle)(void *context, const struct container_event *names);
	void *context;
};

/* Without jansson, the parsers of JSON find nothing. */
extern const bool can_read_container_json;

/* Parses the name of a link in /var/log/containers: POD_NAMESPACE_CONTAINER-ID.log. */
void parse_kubelet_log_name(struct bytes name, struct names_sink sink);

/* Parses the name of a directory in /var/log/pods: NAMESPACE_POD_UID. The id is that UID. */
void parse_kubelet_pod_name(struct bytes name, struct names_sink sink);

/* Parses an OCI bundle's config.json, with the annotations of containerd, nerdctl or CRI-O. */
void parse_oci_config(struct bytes json, struct bytes id, struct names_sink sink);

/* Parses Docker's config.v2.json. */
void parse_docker_config(struct bytes json, struct names_sink sink);

/* Parses the containers.json of Podman and CRI-O, which lists all their containers. */
void parse_storage_list(struct bytes json, struct names_sink sink);

/* These append the data directory that daemon.json or storage.conf sets, if it sets one. */
void parse_docker_data_root(struct bytes json, struct buffer *path);
void parse_storage_graph_root(struct bytes toml, struct buffer *path);
