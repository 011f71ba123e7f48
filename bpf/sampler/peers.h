/*
 * Finds the peer of a wait that has not ended. A child is found at once. But the kernel does not
 * note who has a pipe, a socket or a locked file open, so for those a sample only says what is
 * sought. User space puts that into `holders`, and find_holders() searches the open files.
 */
#pragma once

#include "core/slots.h"
#include "core/wait_causes.h"

enum {
	LIST_STEPS = 256,
	PROCESS_STEPS = 1 << 22,
	SEARCHED_DESCRIPTORS = 16384,
	DESCRIPTORS_PER_WORD = 64,
	LOOPBACK_NETWORK = 127,
};

/*
 * A key is the address of an open file, or that of a pipe's inode plus FMODE_READ or FMODE_WRITE,
 * or a connection_key().
 */
HASH_MAP(holders, __u64, struct wire_holder, WIRE_SOUGHT_LIMIT);

struct list_search {
	const struct list_head *head;
	const struct list_head *link;
	__u64 wanted;
	__u64 found;
	__u32 level; /* of the waiter's pid namespace */
	__u32 tgid;
};

/* Goes from the youngest child to the oldest, until one has the wanted pid, if there is one. */
static long try_child(__u32 step, struct list_search *search)
{
	const struct list_head *link = (const void *)KADDRESS(search->link, prev);

	search->link = link;
	if (!link || link == search->head)
		return 1;
	const __u64 address = (__u64)CONTAINER_OF(link, struct task_struct, sibling);
	const struct task_struct *child = task_at(address);
	const struct upid *upid = task_upid(child, search->level);

	if (KREAD(child, exit_state) ||
	    (search->wanted && (!upid || (__u64)KREAD(upid, nr) != search->wanted)))
		return 0;
	search->found = address;
	return 1;
}

/* A shell waits for any child, and its youngest is then the command in the foreground. */
static __always_inline __u64 awaited_child(__u64 address, __s32 pid)
{
	const struct task_struct *task = task_at(address);
	const struct task_struct *parent =
		(const void *)(has_children(task) ? address : KADDRESS(task, group_leader));
	struct list_search search = { .head = &parent->children,
				      .link = &parent->children,
				      .wanted = pid > 0 ? (__u64)pid : opaque_zero(),
				      .found = opaque_zero(),
				      .level = KREAD(task, thread_pid, level) };

	bpf_loop(LIST_STEPS, try_child, &search, 0);
	return search.found;
}

/* Looks for the lock that blocks the wanted file's request or, failing that, any request. */
static long try_lock(__u32 step, struct list_search *search)
{
	const struct list_head *link = (const void *)KADDRESS(search->link, next);

	search->link = link;
	if (!link || link == search->head)
		return 1;
	const struct held_lock lock = read_held_lock(link);

	if (lock.blocked_file && (!search->found || lock.blocked_file == search->wanted)) {
		search->found = lock.file;
		search->tgid = lock.tgid;
	}
	return lock.blocked_file == search->wanted;
}

static __always_inline void seek_lock(const struct wait_reading *reading, struct wire_wait *record)
{
	const struct inode *inode = KREAD(KCAST(file, reading->file), f_inode);
	const struct file_lock_context *locks = (const void *)KADDRESS(inode, i_flctx);
	const struct list_head *head =
		reading->call == WAIT_CALL_FLOCK ? &locks->flc_flock : &locks->flc_posix;
	struct list_search search = { head, head, reading->file, opaque_zero() };

	bpf_loop(LIST_STEPS, try_lock, &search, 0);
	record->sought = search.found;
	record->locker_tgid = search.tgid;
}

/* One end of a TCP or UDP connection. An IPv6 address is known by its last four bytes. */
struct endpoint {
	__u32 address;
	__u32 port;
};

/* Returns false unless this is a connected Internet socket. */
static __always_inline bool read_endpoints(const struct sock *sock, struct endpoint *own,
					   struct endpoint *peer)
{
	const struct sock_common *common = &sock->__sk_common;
	const __u16 family = KREAD(common, skc_family);

	*own = (struct endpoint){ KREAD(common, skc_rcv_saddr), KREAD(common, skc_num) };
	*peer = (struct endpoint){ KREAD(common, skc_daddr),
				   __builtin_bswap16(KREAD(common, skc_dport)) };
	if (family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		own->address = KREAD(common, skc_v6_rcv_saddr.in6_u.u6_addr32[3]);
		peer->address = KREAD(common, skc_v6_daddr.in6_u.u6_addr32[3]);
	}
	return (family == AF_INET || family == AF_INET6) && peer->port;
}

/* The top bit is clear, so this is never the address of anything in the kernel. */
static __always_inline __u64 connection_key(struct endpoint own, struct endpoint peer)
{
	return ((__u64)(own.address ^ peer.address * 31) << 32 | own.port << 16 | peer.port) &
	       ~0ULL >> 1;
}

/*
 * Seeks the other end of a socket on this host. For a Unix socket, this returns the address of the
 * process that listened or connected, and otherwise 0. That process may be outside the scope. It is
 * the peer unless the search finds a better one.
 */
static __always_inline __u64 seek_socket(const struct task_struct *task, const struct sock *sock,
					 struct wire_wait *record)
{
	const struct unix_sock *unix_sock = as_unix_sock(sock);
	struct endpoint own, peer;

	if (unix_sock) {
		const struct pid *pid = KREAD(sock, sk_peer_pid);
		const struct socket *other_end = KREAD(unix_sock, peer, sk_socket);
		const __u64 link = KADDRESS(pid, tasks[0].first);
		const __u64 other = (__u64)CONTAINER_OF(link, struct task_struct, pid_links);

		record->sought = KADDRESS(other_end, file);
		if (link && record->cause.action != ACTION_ACCEPT &&
		    other != KADDRESS(task, group_leader))
			return other;
	} else if (read_endpoints(sock, &own, &peer) &&
		   (own.address == peer.address || (peer.address & 0xff) == LOOPBACK_NETWORK)) {
		record->sought = connection_key(peer, own);
	}
	return 0;
}

/* Fills in the record's peer, or what must be sought to find it. */
__noinline int seek_peer(__u64 address, const struct wait_reading *reading,
			 struct wire_wait *record)
{
	if (IS_NULL(reading) || IS_NULL(record))
		return 0;
	const struct file *file = KCAST(file, reading->file);
	const struct wire_cause *cause = &reading->cause;
	__u64 peer = 0;

	if (cause->reason == WAIT_CHILD)
		peer = awaited_child(address, reading->child_pid);
	else if (cause->reason == WAIT_FILE_LOCK)
		seek_lock(reading, record);
	else if (cause->object == OBJECT_SOCKET)
		peer = seek_socket(task_at(address), sock_of(reading->file), record);
	else if (reading->file && (KREAD(file, f_inode, i_mode) & S_IFMT) == S_IFIFO)
		record->sought = KADDRESS(file, f_inode) +
				 (cause->action == ACTION_WRITE ? FMODE_READ : FMODE_WRITE);
	if (!peer)
		return 0;
	record->peer = process_id_of(task_at(peer));
	if (record->peer.pid && !find_process(peer))
		read_task_name(task_at(peer), record->peer_name);
	return 0;
}

struct holder_search {
	/* With `looks_outside`, this is the position in the host's list of processes. */
	const struct list_head *head;
	const struct list_head *link;
	/* Otherwise it is in the thread table: the slots left in one word of its bitmap. */
	__u64 taken;
	__u64 next_word;
	/* The rest is about the process that is being searched. */
	const struct file *const *files;
	const unsigned long *open_words; /* a bit for each open descriptor */
	__u64 process;
	__u32 is_tracked;
	__u32 looks_outside;
};

/*
 * Makes the process the holder of that key, if it fits better than the one found so far. Children
 * inherit open files, so there may be several. A lock belongs to the process that took it, or else
 * to the oldest. A pipe or socket is in use by the youngest, and by the waiter only if by no other.
 */
__noinline int offer_holder(__u64 key, __u64 address, int is_tracked)
{
	struct wire_holder *holder = bpf_map_lookup_elem(&holders, &key);

	if (!holder || (!is_tracked && !holder->is_lock))
		return 0;
	const struct task_struct *task = task_at(address);
	const struct process_id id = process_id_of(task);
	__u64 rank = holder->is_lock ? ~id.start_ns - 1 : id.start_ns + 2;

	if (id.pid == holder->waiter.pid)
		rank = 1;
	if (holder->is_lock && (__u32)KREAD(task, tgid) == holder->locker_tgid)
		rank = ~0ULL;
	if (!id.pid || rank <= holder->rank)
		return 0;
	holder->rank = rank;
	holder->id = id;
	holder->name[0] = '\0';
	if (!is_tracked)
		read_task_name(task, holder->name);
	return 0;
}

/* Offers the process under each key that one of its open files can have. */
__noinline int offer_file(__u64 file_address, __u64 process, int is_tracked)
{
	const struct file *file = KCAST(file, file_address);

	offer_holder(file_address, process, is_tracked);
	if (!is_tracked)
		return 0;
	const __u32 type = KREAD(file, f_inode, i_mode) & S_IFMT;
	struct endpoint own, peer;

	if (type == S_IFSOCK && read_endpoints(sock_of(file_address), &own, &peer))
		offer_holder(connection_key(own, peer), process, true);
	if (type != S_IFIFO)
		return 0;
	const __u64 inode = KADDRESS(file, f_inode);
	const __u32 mode = KREAD(file, f_mode);

	if (mode & FMODE_READ)
		offer_holder(inode + FMODE_READ, process, true);
	if (mode & FMODE_WRITE)
		offer_holder(inode + FMODE_WRITE, process, true);
	return 0;
}

struct descriptor_walk {
	const struct file *const *files; /* those that one word of bits stands for */
	__u64 open_bits;
	__u64 process;
	__u32 is_tracked;
};

static long search_next_descriptor(__u32 step, struct descriptor_walk *walk)
{
	const __u64 bit = take_lowest_bit(&walk->open_bits);

	if (!bit)
		return 1;
	const __u64 file = pointer_at(walk->files + position_of_bit(bit));

	if (file)
		offer_file(file, walk->process, (int)walk->is_tracked);
	return 0;
}

/* Most of a process's table is empty, so only the open descriptors are visited. */
static long search_descriptor_word(__u32 word, struct holder_search *search)
{
	struct descriptor_walk walk = { search->files + (__u64)word * DESCRIPTORS_PER_WORD,
					pointer_at(search->open_words + word), search->process,
					search->is_tracked };

	bpf_loop(DESCRIPTORS_PER_WORD, search_next_descriptor, &walk, 0);
	return 0;
}

/*
 * This function and the next advance the search, and return false at its end. They set `process`
 * to 0 if this step found none.
 */
static __always_inline bool next_of_host(struct holder_search *search)
{
	const struct list_head *link = (const void *)KADDRESS(search->link, next);

	search->link = link;
	if (!link || link == search->head)
		return false;
	search->process = (__u64)CONTAINER_OF(link, struct task_struct, tasks);
	const struct thread *thread = find_thread(search->process);

	search->is_tracked = thread && !thread->outside;
	return true;
}

static __always_inline bool next_in_scope(struct holder_search *search)
{
	const __u64 bit = take_lowest_bit(&search->taken);

	search->process = 0;
	search->is_tracked = true;
	/* When a word of the bitmap is used up, this step only loads the next. */
	if (!bit) {
		const __u64 *taken = bitmap_word(THREAD_TABLE, (__u32)search->next_word++);

		search->taken = taken ? *taken : 0;
		return taken;
	}
	const struct thread *thread = thread_at(slot_of_bit((__u32)search->next_word - 1, bit));

	if (!thread || !READ_ONCE(thread->claim) || thread->outside)
		return true;
	const __u64 address = READ_ONCE(thread->address);
	const struct task_struct *task = task_at(address);

	/* Threads share their open files, so the main thread stands for all, unless it has ended.
	 */
	if (thread_is_at(thread, task) && (thread->leader || !KREAD(task, group_leader, files)))
		search->process = address;
	return true;
}

static long search_next_process(__u32 step, struct holder_search *search)
{
	if (!(search->looks_outside ? next_of_host(search) : next_in_scope(search)))
		return 1;
	if (!search->process)
		return 0;
	const struct task_struct *task = task_at(search->process);
	const struct fdtable *table = KREAD(task, files, fdt);
	const __u32 count = KREAD(table, max_fds);

	search->files = (const void *)KADDRESS(table, fd);
	search->open_words = (const void *)KADDRESS(table, open_fds);
	bpf_loop((count < SEARCHED_DESCRIPTORS ? count : SEARCHED_DESCRIPTORS) /
			 DESCRIPTORS_PER_WORD,
		 search_descriptor_word, search, 0);
	return 0;
}

/*
 * Fills in the entries of `holders`. Its argument says whether to look outside the scope too. There
 * only the holder of a lock is taken, whom /proc/locks tells anyone.
 */
SEC("raw_tp")
int find_holders(const __u64 *arguments)
{
	const struct task_struct *own = (const void *)KADDRESS(running_task(), group_leader);
	struct holder_search search = { .head = &own->tasks,
					.link = &own->tasks,
					.taken = opaque_zero(),
					.next_word = opaque_zero(),
					.looks_outside = (__u32)arguments[0] };

	bpf_loop(PROCESS_STEPS, search_next_process, &search, 0);
	return 0;
}
