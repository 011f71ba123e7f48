/* exercise MIB: writes a file of that size, and moves every other counter too. */
#include <sched.h>

#include "workload.h"

#define BURN_MS 100
#define READ_BACK_MIB 4
#define TOUCHED_MIB 16

static void use_storage(int size_mib)
{
	int fd = must(open("exercise.data", O_RDWR | O_CREAT | O_EXCL, 0600));
	char *block = touch_memory(MIB);
	const volatile char *mapped;

	for (int i = 0; i < size_mib; i++)
		if (must(write(fd, block, MIB)) != MIB)
			errx(BROKEN, "short write");

	/* Out of the page cache, so that reads reach the disk and a fault is a major one. */
	must(fsync(fd));
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	mapped = mmap(NULL, size_mib * MIB, PROT_READ, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		err(BROKEN, "mmap");
	(void)mapped[size_mib * MIB - 1];
	for (int i = 0; i < READ_BACK_MIB; i++)
		must(pread(fd, block, MIB, i * MIB));
}

/* Shares one CPU with a rival. With SIGCHLD ignored, the rival's counters are added to nobody. */
static void queue_for_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(must(sched_getcpu()), &one);
	must(sched_setaffinity(0, sizeof(one), &one));
	signal(SIGCHLD, SIG_IGN);
	if (must(fork()) == 0) {
		burn_ms(BURN_MS);
		_exit(0);
	}
	burn_ms(BURN_MS);
	wait(NULL);
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "MIB");
	queue_for_cpu();
	use_storage(number(argv[1]));
	touch_memory(TOUCHED_MIB * MIB);
	return 0;
}
