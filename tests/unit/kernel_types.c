/* The reduced BTF, as libbpf reads it, against the whole, as libbpf writes it. */
#include <bpf/btf.h>
#include <errno.h>

#include "capture/kernel_types.h"
#include "event_builder.h"

/* Every kind of type, of which `task` needs only some. */
static struct btf *make_kernel(void)
{
	struct btf *btf = btf__new_empty();
	const int word = btf__add_int(btf, "long", 8, BTF_INT_SIGNED);
	const int other = btf__add_struct(btf, "other", 8);

	btf__add_field(btf, "only", word, 0, 0);
	const int prototype = btf__add_func_proto(btf, word);

	btf__add_func_param(btf, "first", word);
	btf__add_decl_tag(btf, "tag", btf__add_func(btf, "function", BTF_FUNC_GLOBAL, prototype),
			  -1);
	const int variable = btf__add_var(btf, "variable", BTF_VAR_STATIC, word);

	btf__add_datasec(btf, ".data", 8);
	btf__add_datasec_var_info(btf, variable, 0, 8);
	btf__add_fwd(btf, "task", BTF_FWD_STRUCT);
	btf__add_enum64(btf, "wide", 8, false);
	btf__add_enum64_value(btf, "HUGE", UINT64_MAX);
	const int state = btf__add_enum(btf, "state", 4);

	btf__add_enum_value(btf, "ASLEEP", 1);
	const int real = btf__add_float(btf, "double", 8);
	const int inner = btf__add_union(btf, NULL, 8);

	btf__add_field(btf, "ratio", real, 0, 0);
	const int count =
		btf__add_const(btf, btf__add_volatile(btf, btf__add_typedef(btf, "count_t", word)));
	const int counts = btf__add_array(btf, word, count, 3);
	const int pointer =
		btf__add_restrict(btf, btf__add_ptr(btf, btf__add_type_tag(btf, "rcu", other)));

	btf__add_struct(btf, "task", 56);
	btf__add_field(btf, "counts", counts, 0, 0);
	btf__add_field(btf, NULL, inner, 192, 0);
	btf__add_field(btf, "next", pointer, 256, 0);
	btf__add_field(btf, "state", state, 320, 0);
	ck_assert_int_eq(btf__add_field(btf, "frozen", word, 387, 1), 0);
	return btf;
}

static struct bytes raw_bytes(const struct btf *btf)
{
	uint32_t size_bytes;
	const char *data = btf__raw_data(btf, &size_bytes);

	return (struct bytes){ data, size_bytes };
}

START_TEST(a_struct_keeps_its_layout_and_loses_the_rest)
{
	struct wanted_type wanted[] = { { "task___old" }, { "missing" }, { "task" }, { "" } };
	CLEANUP(buffer_done) struct buffer out = { 0 };
	struct btf *whole = make_kernel();
	const int whole_id = btf__find_by_name_kind(whole, "task", BTF_KIND_STRUCT);

	ck_assert_int_eq(reduce_btf(raw_bytes(whole), wanted, ARRAY_SIZE(wanted), &out), 0);
	ck_assert_int_eq(wanted[0].id, whole_id);
	ck_assert_int_eq(wanted[1].id, 0);
	struct btf *reduced = btf__new(out.data, out.length);

	ck_assert_ptr_nonnull(reduced);
	const struct btf_type *was = btf__type_by_id(whole, whole_id);
	const struct btf_type *is = btf__type_by_id(reduced, btf__find_by_name(reduced, "task"));

	ck_assert(is->info == was->info && is->size == was->size);
	for (int at = 0; at < btf_vlen(was); at++) {
		const struct btf_member *before = btf_members(was) + at,
					*after = btf_members(is) + at;

		ck_assert_str_eq(btf__name_by_offset(reduced, after->name_off),
				 btf__name_by_offset(whole, before->name_off));
		ck_assert_uint_eq(after->offset, before->offset);
		ck_assert_int_eq(btf__resolve_size(reduced, after->type),
				 btf__resolve_size(whole, before->type));
		ck_assert_int_eq(btf_kind(btf__type_by_id(reduced, after->type)),
				 btf_kind(btf__type_by_id(whole, before->type)));
	}
	ck_assert_int_gt(btf__find_by_name(reduced, "double"), 0);
	ck_assert_int_lt(btf__find_by_name(reduced, "other"), 0);
	ck_assert_int_lt(btf__find_by_name(reduced, "function"), 0);
	btf__free(reduced);
	btf__free(whole);
}
END_TEST

static int reduce_copy(struct bytes whole, size_t changed_at, char value)
{
	CLEANUP_FREE char *copy = memcpy(malloc(MAX(whole.length, 1U)), whole.data, whole.length);
	CLEANUP(buffer_done) struct buffer out = { 0 };

	if (changed_at < whole.length)
		copy[changed_at] = value;
	return reduce_btf((struct bytes){ copy, whole.length }, &(struct wanted_type){ "task" }, 1,
			  &out);
}

/* A later kernel may have kinds that this cannot step over. */
START_TEST(what_is_cut_or_unknown_is_refused)
{
	struct btf *btf = make_kernel();
	const struct bytes whole = raw_bytes(btf);
	const size_t first_kind_at = sizeof(struct btf_header) + 7;

	ck_assert_int_eq(reduce_copy(whole, first_kind_at, BTF_KIND_ENUM64 + 1), -EBADMSG);
	for (size_t at = 0; at < whole.length; at++) {
		const int result = reduce_copy(whole, at, (char)(whole.data[at] + 9));

		ck_assert(result == 0 || result == -EBADMSG);
		ck_assert_int_eq(reduce_copy((struct bytes){ whole.data, at }, SIZE_MAX, 0),
				 -EBADMSG);
	}
	btf__free(btf);
}
END_TEST

TEST_SUITE(kernel_types, a_struct_keeps_its_layout_and_loses_the_rest,
	   what_is_cut_or_unknown_is_refused);
