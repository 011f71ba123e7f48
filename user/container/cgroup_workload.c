#include "container/cgroup_workload.h"

#include "base/paths.h"

static bool strip_prefix(struct bytes *text, const char *prefix)
{
	if (!bytes_start_with(*text, bytes_of(prefix)))
		return false;
	*text = bytes_after(*text, strlen(prefix));
	return true;
}

static bool strip_suffix(struct bytes *text, const char *suffix)
{
	if (!bytes_end_with(*text, bytes_of(suffix)))
		return false;
	text->length -= strlen(suffix);
	return true;
}

static int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool is_container_id(struct bytes text)
{
	if (text.length != CONTAINER_ID_BYTES)
		return false;
	for (size_t at = 0; at < text.length; at++)
		if (hex_value(text.data[at]) < 0)
			return false;
	return true;
}

static void copy_name(char *out, struct bytes name)
{
	memcpy(out, name.data, name.length);
	out[name.length] = '\0';
}

/* systemd writes the bytes that a unit's name cannot hold as \xNN. */
static void copy_unescaped(char *out, struct bytes name)
{
	for (size_t at = 0; at < name.length; at++) {
		const char *from = name.data + at;

		if (name.length - at >= 4 && from[0] == '\\' && from[1] == 'x' &&
		    hex_value(from[2]) > 0 && hex_value(from[3]) >= 0) {
			*out++ = (char)(hex_value(from[2]) * 16 + hex_value(from[3]));
			at += 3;
		} else {
			*out++ = *from;
		}
	}
	*out = '\0';
}

/*
 * Notes the component if it names a systemd unit. Returns whether a unit could still follow, which
 * is so only below a slice.
 */
static bool find_unit(struct bytes name, struct cgroup_workload *workload)
{
	static const char *const types[] = { ".service", ".scope", ".socket", ".mount", ".swap" };

	/* systemd puts this before a name that could be taken for one of the kernel's files. */
	strip_prefix(&name, "_");
	for (size_t at = 0; at < ARRAY_SIZE(types); at++) {
		struct bytes stem = name;

		if (strip_suffix(&stem, types[at]) && stem.length)
			copy_name(workload->unit, name);
	}
	return strip_suffix(&name, ".slice");
}

/*
 * Notes the pod's UID if the component is "podUID", or "kubepods-QOS-podUID.slice" with underscores
 * for dashes. The UID of a static pod has no dashes at all.
 */
static void find_pod(struct bytes name, struct cgroup_workload *workload)
{
	const char *dot = memchr(name.data, '.', name.length);
	char uid[POD_UID_BYTES + 1];
	size_t digits = 0;

	if (dot)
		name.length = (size_t)(dot - name.data);
	if (!strip_prefix(&name, "pod")) {
		const char *dash = memrchr(name.data, '-', name.length);

		if (!dash)
			return;
		name = (struct bytes){ dash, name.length - (size_t)(dash - name.data) };
		if (!strip_prefix(&name, "-pod"))
			return;
	}
	if (name.length > POD_UID_BYTES)
		return;
	copy_name(uid, name);
	for (size_t at = 0; at < name.length; at++) {
		if (hex_value(uid[at]) >= 0)
			digits++;
		else if (uid[at] == '_' || uid[at] == '-')
			uid[at] = '-';
		else
			return;
	}
	if (digits == 32)
		copy_name(workload->pod_uid, bytes_of(uid));
}

/*
 * Notes the container's id if the component is "ID", "RUNTIME-ID", "RUNTIME-ID.scope" or
 * "SLICE:RUNTIME:ID". The cgroup of conmon has an id too, but that monitor runs outside the
 * container.
 */
static bool find_oci_id(struct bytes name, struct cgroup_workload *workload)
{
	strip_suffix(&name, ".scope");
	if (name.length < CONTAINER_ID_BYTES)
		return false;
	struct bytes runtime = { name.data, name.length - CONTAINER_ID_BYTES };
	const struct bytes id = { name.data + runtime.length, CONTAINER_ID_BYTES };

	if (!is_container_id(id) ||
	    (runtime.length && !strip_suffix(&runtime, "-") && !strip_suffix(&runtime, ":")) ||
	    strip_suffix(&runtime, "conmon"))
		return false;
	if (!*workload->outer_id && is_container_id(bytes_of(workload->container_id)))
		copy_name(workload->outer_id, bytes_of(workload->container_id));
	copy_name(workload->container_id, id);
	return true;
}

struct bytes id_in_cgroup_name(struct bytes name)
{
	const char *before = strip_suffix(&name, ".scope") ? memchr(name.data, '-', name.length) :
							     memrchr(name.data, ':', name.length);

	return before ? bytes_after(name, (size_t)(before + 1 - name.data)) : name;
}

/* Notes the id of a step of `docker build`, which is 25 digits and small letters. */
static bool find_build_step(struct bytes parent, struct bytes name,
			    struct cgroup_workload *workload)
{
	enum {
		STEP_ID_BYTES = 25
	};
	const struct bytes id = id_in_cgroup_name(name);
	const struct bytes prefix = { name.data, (size_t)(id.data - name.data) };

	if (id.length != STEP_ID_BYTES ||
	    !(bytes_is(parent, "buildkit") || bytes_contain(prefix, "buildkit") ||
	      bytes_contain(prefix, "docker")))
		return false;
	for (size_t at = 0; at < id.length; at++)
		if (hex_value(id.data[at]) < 0 && (id.data[at] < 'a' || id.data[at] > 'z'))
			return false;
	copy_name(workload->container_id, id);
	return true;
}

/* Notes the name of an LXC or systemd-nspawn container. Returns whether it found one. */
static bool find_machine(struct bytes parent, struct bytes name, struct cgroup_workload *workload)
{
	if (strip_prefix(&name, "lxc.payload.") || bytes_is(parent, "lxc") ||
	    bytes_is(parent, "lxc.payload")) {
		if (name.length)
			copy_name(workload->container_id, name);
		return name.length;
	}
	/* Without "payload" it is nspawn's supervisor, or a virtual machine. */
	if (!bytes_is(name, "payload"))
		return false;
	const bool is_nspawn = strip_prefix(&parent, "machine-") ?
				       strip_suffix(&parent, ".scope") :
				       strip_prefix(&parent, "systemd-nspawn@") &&
					       strip_suffix(&parent, ".service");

	if (!is_nspawn || !parent.length)
		return false;
	copy_unescaped(workload->container_id, parent);
	return true;
}

/* The container ends with the component `name`. A unit that is this component only repeats it. */
static void end_container_at(struct bytes path, struct bytes name, struct cgroup_workload *workload)
{
	workload->container_bytes = (size_t)(name.data - path.data) + name.length;
	if (bytes_is(name, workload->unit))
		*workload->unit = '\0';
}

/* Every component is examined, because containers nest and a runtime can put them anywhere. */
void parse_cgroup_workload(struct bytes path, struct cgroup_workload *ret_workload)
{
	struct bytes parent = bytes_of("");
	struct bytes rest = path;
	bool may_be_unit = true;

	memset(ret_workload, 0, sizeof(*ret_workload));
	for (struct bytes name; bytes_split(&rest, '/', &name); parent = name) {
		if (name.length > CGROUP_NAME_BYTES)
			name.length = 0;
		if (!name.length)
			continue;
		may_be_unit = may_be_unit && find_unit(name, ret_workload);
		find_pod(name, ret_workload);
		const bool has_id = find_oci_id(name, ret_workload);
		const bool is_step = !has_id && find_build_step(parent, name, ret_workload);

		if (has_id || is_step || find_machine(parent, name, ret_workload)) {
			ret_workload->id_is_name = !has_id;
			ret_workload->is_build_step = is_step;
			end_container_at(path, name, ret_workload);
		}
	}
}

void add_chosen_container_id(struct bytes path, struct bytes id, struct cgroup_workload *workload)
{
	struct bytes rest = path;

	if (!id.length || id.length > CGROUP_NAME_BYTES)
		return;
	for (struct bytes name; bytes_split(&rest, '/', &name);) {
		if (!bytes_equal(id_in_cgroup_name(name), id))
			continue;
		copy_name(workload->container_id, id);
		workload->id_is_name = true;
		end_container_at(path, name, workload);
	}
}
