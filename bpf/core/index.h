/*
 * Adds threads to the index that leads from a task's address to its slot, and removes them.
 * find_thread() reads it. maps.h describes its two parts, the homes and the hash.
 */
#pragma once

#include "core/states.h"

static __always_inline void end_states(__u64 address, __u64 now_ns)
{
	if (!SETTING(states))
		return;
	flush_transitions(address, now_ns, true);
	bpf_map_delete_elem(&states, &address);
}

/*
 * Takes over the hash's entry for this address, if it is that of a dead task that is not yet
 * finalized. That task keeps its slot until it is.
 */
static __always_inline int take_over_in_hash(__u64 address, __u32 own_slot)
{
	__u32 *slot = bpf_map_lookup_elem(&thread_slots, &address);

	if (!slot)
		return -EBUSY;
	const __u32 old_slot = READ_ONCE(*slot);
	const struct thread *holder = thread_at(old_slot);

	if (!holder)
		return -EBUSY;
	/* An entry that could not be deleted may name the very slot that this task now has. */
	if (old_slot != own_slot && is_entry_of(holder, address))
		return -EEXIST;
	const __u32 found = __sync_val_compare_and_swap(slot, old_slot, own_slot);

	if (found != old_slot)
		return found ? -EEXIST : -EBUSY;
	end_states(address, bpf_ktime_get_boot_ns());
	return 0;
}

/*
 * Enters the task in the index. Returns 0, -EEXIST if it is tracked already, or another error.
 *
 * A task is counted in its home before it goes into the hash. The home cannot be taken from then
 * on, so two CPUs that add one task at once cannot put it in both places.
 */
static __always_inline int index_thread(__u64 address, __u32 own_slot)
{
	__u64 *home = home_of(address);

	if (!home)
		return -EBUSY;
	/* `states` is keyed by address too, and only the hash notices that one is used again. */
	if (!SETTING(states) && !__sync_val_compare_and_swap(home, 0, own_slot))
		return 0;
	const struct thread *holder = thread_at((__u32)__sync_fetch_and_add(home, ONE_IN_HASH));
	int error = -EEXIST;

	if (!holder || !is_entry_of(holder, address)) {
		error = (int)bpf_map_update_elem(&thread_slots, &address, &own_slot, BPF_NOEXIST);
		if (!error)
			return 0;
		if (error == -EEXIST)
			error = take_over_in_hash(address, own_slot);
	}
	__sync_fetch_and_sub(home, ONE_IN_HASH);
	return error;
}

/*
 * Deletes the thread's entries in the index and in `states`, unless a newer task at the same
 * address has taken them over.
 */
KEEPS_ARGUMENTS int unindex_thread(__u64 address, __u32 own_slot, __u64 now_ns)
{
	__u64 *home = home_of(address);

	if (!home)
		return 0;
	if ((__u32)READ_ONCE(*home) == own_slot) {
		__sync_fetch_and_sub(home, own_slot);
		return 0;
	}
	__u32 *slot = bpf_map_lookup_elem(&thread_slots, &address);

	if (!slot || __sync_val_compare_and_swap(slot, own_slot, 0) != own_slot)
		return 0;
	end_states(address, now_ns);
	/* If the delete fails, the next task at this address will take the entry over. */
	if (bpf_map_delete_elem(&thread_slots, &address))
		*slot = own_slot;
	else
		__sync_fetch_and_sub(home, ONE_IN_HASH);
	return 0;
}
