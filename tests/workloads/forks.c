/* forks CGROUP_DIRECTORY: makes a child in each way that there is, and prints who is who. */
#include <glob.h>
#include <linux/io_uring.h>

#include "workload.h"

/* In shared memory, so that children can fill it in. */
struct facts {
	pid_t sibling;
	pid_t from_thread;
	size_t ring_threads;
};

static struct facts *facts;

/* The child of a call that has just returned twice exits, and the parent reaps it. */
static pid_t finish(pid_t child)
{
	if (child == 0)
		_exit(0);
	if (reap(child) != 0)
		errx(BROKEN, "child %d failed", child);
	return child;
}

static pid_t in_child(void (*body)(void))
{
	pid_t child = must(fork());

	if (child == 0)
		body();
	return finish(child);
}

static pid_t by_vfork(void)
{
	pid_t child = vfork();

	if (child == 0)
		_exit(0);
	return finish(must(child));
}

static void make_sibling(void)
{
	pid_t sibling = clone_with((struct clone_args){ .flags = CLONE_PARENT });

	if (sibling > 0)
		facts->sibling = sibling;
}

static void *fork_from_thread(void *unused)
{
	facts->from_thread = finish(must(fork()));
	return unused;
}

static void *map_ring(int ring, size_t size, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);

	if (memory == MAP_FAILED)
		err(BROKEN, "mmap");
	return memory;
}

/* A request marked asynchronous makes the kernel add a worker thread to this process. */
static void use_io_uring(void)
{
	struct io_uring_params params = { 0 };
	int ring = (int)must(syscall(SYS_io_uring_setup, 1, &params));
	char *queue = map_ring(ring, params.sq_off.array + sizeof(uint32_t), IORING_OFF_SQ_RING);
	struct io_uring_sqe *request = map_ring(ring, sizeof(*request), IORING_OFF_SQES);
	glob_t threads;

	*request = (struct io_uring_sqe){ .opcode = IORING_OP_NOP, .flags = IOSQE_ASYNC };
	__atomic_store_n((uint32_t *)(queue + params.sq_off.tail), 1, __ATOMIC_RELEASE);
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	if (glob("/proc/self/task/*", 0, NULL, &threads) != 0)
		errx(BROKEN, "cannot list the threads");
	facts->ring_threads = threads.gl_pathc;
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "CGROUP_DIRECTORY");
	facts = mmap(NULL, sizeof(*facts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (facts == MAP_FAILED)
		err(BROKEN, "mmap");

	printf("{\"root\": %d", getpid());
	printf(", \"vfork\": %d", by_vfork());
	printf(", \"clone3\": %d", finish(clone_with((struct clone_args){ 0 })));
	printf(", \"new_namespace\": %d",
	       finish(clone_with((struct clone_args){ .flags = CLONE_NEWPID })));
	printf(", \"into_cgroup\": %d", finish(fork_into_cgroup(argv[1])));
	printf(", \"creator\": %d", in_child(make_sibling));
	printf(", \"sibling\": %d", finish(facts->sibling));
	printf(", \"ring_owner\": %d", in_child(use_io_uring));
	printf(", \"ring_threads\": %zu", facts->ring_threads);
	pthread_join(start_thread(fork_from_thread, NULL), NULL);
	printf(", \"from_thread\": %d}\n", facts->from_thread);
	return 0;
}
