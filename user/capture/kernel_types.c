#include "capture/kernel_types.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/vector.h"
#include "capture/host.h"

enum {
	TYPE_WORDS = sizeof(struct btf_type) / sizeof(uint32_t),
	BTF_LIMIT_BYTES = 256 << 20,
	/* Noting the place of every type would take longer than stepping to the few that are
	 * copied. */
	TYPES_PER_PLACE = 16,
	PREFETCH_BYTES = 1024
};

/*
 * In BTF, a type's header is followed by some fixed words and then `vlen` items. This gives their
 * sizes.
 */
static const struct layout {
	bool is_known;
	uint8_t words;
	uint8_t item_words;
	bool refers; /* its header holds another type's id, not a size */
} layouts[] = {
	[BTF_KIND_INT] = { true, 1 },
	[BTF_KIND_PTR] = { true },
	[BTF_KIND_ARRAY] = { true, 3 },
	[BTF_KIND_STRUCT] = { true, 0, 3 },
	[BTF_KIND_UNION] = { true, 0, 3 },
	[BTF_KIND_ENUM] = { true, 0, 2 },
	[BTF_KIND_FWD] = { true },
	[BTF_KIND_TYPEDEF] = { true, .refers = true },
	[BTF_KIND_VOLATILE] = { true, .refers = true },
	[BTF_KIND_CONST] = { true, .refers = true },
	[BTF_KIND_RESTRICT] = { true, .refers = true },
	[BTF_KIND_FUNC] = { true },
	[BTF_KIND_FUNC_PROTO] = { true, 0, 2 },
	[BTF_KIND_VAR] = { true, 1 },
	[BTF_KIND_DATASEC] = { true, 0, 3 },
	[BTF_KIND_FLOAT] = { true },
	[BTF_KIND_DECL_TAG] = { true, 1 },
	[BTF_KIND_TYPE_TAG] = { true, .refers = true },
	[BTF_KIND_ENUM64] = { true, 0, 3 },
};

struct reduction {
	const uint32_t *words;
	size_t word_count;
	struct bytes names;
	uint32_t type_count;
	/* These are the positions in `words` of the first type and every TYPES_PER_PLACE-th after
	 * it. */
	VECTOR(uint32_t) places;
	VECTOR(uint32_t) kept; /* the ids of the types to copy, in their new order */
	uint32_t *new_ids;
	struct buffer new_types;
	struct buffer new_names;
	int error;
};

static void reduction_done(struct reduction *reduction)
{
	vector_done(&reduction->places);
	vector_done(&reduction->kept);
	free(reduction->new_ids);
	buffer_done(&reduction->new_types);
	buffer_done(&reduction->new_names);
}

static int find_sections(struct reduction *reduction, struct bytes whole)
{
	struct btf_header header;

	if (whole.length < sizeof(header))
		return -EBADMSG;
	memcpy(&header, whole.data, sizeof(header));
	const uint64_t types_at = (uint64_t)header.hdr_len + header.type_off;
	const uint64_t names_at = (uint64_t)header.hdr_len + header.str_off;

	if (header.magic != BTF_MAGIC || header.version != BTF_VERSION ||
	    types_at % sizeof(uint32_t) || types_at + header.type_len > whole.length ||
	    names_at + header.str_len > whole.length || !header.str_len ||
	    whole.data[names_at + header.str_len - 1])
		return -EBADMSG;
	reduction->words = (const void *)(whole.data + types_at);
	reduction->word_count = header.type_len / sizeof(uint32_t);
	reduction->names = (struct bytes){ whole.data + names_at, header.str_len };
	return 0;
}

static const struct btf_type *type_at(const struct reduction *reduction, size_t place)
{
	return (const void *)(reduction->words + place);
}

static size_t words_of(const struct btf_type *type)
{
	const struct layout *layout = &layouts[BTF_INFO_KIND(type->info)];

	return TYPE_WORDS + layout->words + (size_t)layout->item_words * BTF_INFO_VLEN(type->info);
}

static const struct btf_type *type_with_id(const struct reduction *reduction, uint32_t id)
{
	size_t place = reduction->places.items[(id - 1) / TYPES_PER_PLACE];

	for (uint32_t step = 0; step < (id - 1) % TYPES_PER_PLACE; step++)
		place += words_of(type_at(reduction, place));
	return type_at(reduction, place);
}

static const char *name_at(const struct reduction *reduction, uint32_t offset_bytes)
{
	return offset_bytes < reduction->names.length ? reduction->names.data + offset_bytes : "";
}

static struct bytes plain_name(const struct wanted_type *wanted)
{
	const char *flavour = strstr(wanted->name, "___");

	return flavour ? (struct bytes){ wanted->name, (size_t)(flavour - wanted->name) } :
			 bytes_of(wanted->name);
}

static bool has_name(const void *wanted, const void *name)
{
	return bytes_equal(plain_name(wanted), *(const struct bytes *)name);
}

/* Returns a small hash of a name's first characters, which rules out most types at little cost. */
static uint8_t sign_of(const char *name)
{
	uint32_t sign = 0;

	for (size_t at = 0; at < 3 && name[at]; at++)
		sign = sign * 37 + (uint8_t)name[at];
	return (uint8_t)sign;
}

/*
 * Notes where the types are, and keeps the wanted structs. For each sign of a name, `kinds` has a
 * bit for each kind that is wanted.
 */
static int index_types(struct reduction *reduction, const struct hash_set *by_name,
		       const uint32_t kinds[UINT8_MAX + 1], uint32_t all_kinds)
{
	for (size_t place = 0; place < reduction->word_count;) {
		const struct btf_type *type = type_at(reduction, place);
		const size_t left = reduction->word_count - place;
		const uint32_t kind = left < TYPE_WORDS ? BTF_KIND_UNKN : BTF_INFO_KIND(type->info);

		if (kind >= ARRAY_SIZE(layouts) || !layouts[kind].is_known || words_of(type) > left)
			return -EBADMSG;
		if (reduction->type_count++ % TYPES_PER_PLACE == 0 &&
		    vector_push(&reduction->places, (uint32_t)place) < 0)
			return -ENOMEM;
		place += words_of(type);
		__builtin_prefetch((const char *)type + PREFETCH_BYTES);
		if (!(all_kinds >> kind & 1))
			continue;
		const char *text = name_at(reduction, type->name_off);

		/* Names mostly come in the order of their types. */
		__builtin_prefetch(text + PREFETCH_BYTES);
		if (!(kinds[sign_of(text)] >> kind & 1))
			continue;
		const struct bytes name = bytes_of(text);
		struct wanted_type *wanted =
			hash_set_find(by_name, hash_bytes(name), has_name, &name);
		const uint32_t id = reduction->type_count;

		if (!wanted || kind != (wanted->kind ?: BTF_KIND_STRUCT))
			continue;
		wanted->id = wanted->id ?: id;
		if (kind == BTF_KIND_STRUCT && vector_push(&reduction->kept, id) < 0)
			return -ENOMEM;
	}
	return 0;
}

/*
 * Returns a type's id in the reduced BTF. A type that has none yet is added to those to be copied.
 */
static uint32_t renumber(struct reduction *reduction, uint32_t id)
{
	if (id > reduction->type_count) {
		reduction->error = -EBADMSG;
		return 0;
	}
	if (id && !reduction->new_ids[id]) {
		if (vector_push(&reduction->kept, id) < 0)
			reduction->error = -ENOMEM;
		reduction->new_ids[id] = (uint32_t)reduction->kept.count;
	}
	return reduction->new_ids[id];
}

static uint32_t copy_name(struct reduction *reduction, uint32_t offset_bytes)
{
	const char *name = name_at(reduction, offset_bytes);
	const size_t new_offset_bytes = reduction->new_names.length;

	if (!*name)
		return 0;
	buffer_add(&reduction->new_names, name, strlen(name) + 1);
	return (uint32_t)new_offset_bytes;
}

/*
 * Appends one type to the reduced BTF. libbpf's relocation follows no pointer and needs no enum's
 * values, so pointers are copied as void pointers and enums as empty.
 */
static void copy_type(struct reduction *reduction, uint32_t id)
{
	const struct btf_type *type = type_with_id(reduction, id);
	const uint32_t kind = BTF_INFO_KIND(type->info);
	struct buffer *out = &reduction->new_types;
	struct btf_type copy = *type;

	copy.name_off = copy_name(reduction, type->name_off);
	if (layouts[kind].refers || kind == BTF_KIND_PTR)
		copy.type = layouts[kind].refers ? renumber(reduction, type->type) : 0;
	if (kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION)
		copy.info -= BTF_INFO_VLEN(type->info);
	buffer_add(out, &copy, sizeof(copy));
	if (kind == BTF_KIND_ARRAY) {
		struct btf_array array = *(const struct btf_array *)(type + 1);

		array.type = renumber(reduction, array.type);
		array.index_type = renumber(reduction, array.index_type);
		buffer_add(out, &array, sizeof(array));
	} else {
		buffer_add(out, type + 1, layouts[kind].words * sizeof(uint32_t));
	}
	for (uint32_t at = 0; at < BTF_INFO_VLEN(copy.info); at++) {
		struct btf_member member = ((const struct btf_member *)(type + 1))[at];

		member.name_off = copy_name(reduction, member.name_off);
		member.type = renumber(reduction, member.type);
		buffer_add(out, &member, sizeof(member));
	}
}

static int copy_kept(struct reduction *reduction, struct buffer *out)
{
	reduction->new_ids = calloc(reduction->type_count + (size_t)1, sizeof(*reduction->new_ids));
	if (!reduction->new_ids)
		return -ENOMEM;
	for (uint32_t at = 0; at < reduction->kept.count; at++)
		reduction->new_ids[reduction->kept.items[at]] = at + 1;
	buffer_add_char(&reduction->new_names, '\0');
	for (size_t at = 0; !reduction->error && at < reduction->kept.count; at++)
		copy_type(reduction, reduction->kept.items[at]);
	if (reduction->error)
		return reduction->error;
	const struct btf_header header = { .magic = BTF_MAGIC,
					   .version = BTF_VERSION,
					   .hdr_len = sizeof(header),
					   .type_len = (uint32_t)reduction->new_types.length,
					   .str_off = (uint32_t)reduction->new_types.length,
					   .str_len = (uint32_t)reduction->new_names.length };

	buffer_add(out, &header, sizeof(header));
	buffer_add_bytes(out, buffer_bytes(&reduction->new_types));
	buffer_add_bytes(out, buffer_bytes(&reduction->new_names));
	if (out->failed || reduction->new_types.failed || reduction->new_names.failed)
		return -ENOMEM;
	return 0;
}

int reduce_btf(struct bytes whole, struct wanted_type *wanted, size_t count, struct buffer *out)
{
	CLEANUP(reduction_done) struct reduction reduction = { 0 };
	CLEANUP(hash_set_done) struct hash_set by_name = { 0 };
	uint32_t kinds[UINT8_MAX + 1] = { 0 };
	uint32_t all_kinds = 0;
	int result = find_sections(&reduction, whole);

	for (size_t at = 0; result == 0 && at < count; at++) {
		const struct bytes name = plain_name(&wanted[at]);
		const uint32_t kind_bit = 1U << (wanted[at].kind ?: BTF_KIND_STRUCT);

		kinds[sign_of(wanted[at].name)] |= kind_bit;
		all_kinds |= kind_bit;
		if (name.length && !hash_set_find(&by_name, hash_bytes(name), has_name, &name))
			result = hash_set_add(&by_name, hash_bytes(name), &wanted[at]);
	}
	if (result == 0)
		result = index_types(&reduction, &by_name, kinds, all_kinds);
	return result == 0 && out ? copy_kept(&reduction, out) : result;
}

int find_kernel_types(struct wanted_type *wanted, size_t count, struct buffer *out)
{
	CLEANUP_CLOSE int fd = open(BTF_PATH, O_RDONLY | O_CLOEXEC);
	CLEANUP(buffer_done) struct buffer copy = { 0 };
	struct stat status;
	int result;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	const size_t size_bytes = (size_t)status.st_size;
	void *mapped = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, fd, 0);

	/* Kernels before 6.16 cannot map the file. */
	if (mapped == MAP_FAILED) {
		result = read_file(BTF_PATH, BTF_LIMIT_BYTES, &copy);
		return result < 0 ? result : reduce_btf(buffer_bytes(&copy), wanted, count, out);
	}
	result = reduce_btf((struct bytes){ mapped, size_bytes }, wanted, count, out);
	(void)munmap(mapped, size_bytes);
	return result;
}
