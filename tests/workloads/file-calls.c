/*
 * file-calls KIND: uses files in the working directory in ways that a shell cannot.
 *
 *   calls           each system call that opens or names a file, on files named after it
 *   32-bit          runs a 32-bit program that reads "narrow", unlinks "gone" and executes "wide"
 *   killed COUNT    that many threads each read the file tN, and the process kills itself
 *   lanes N COUNT   N processes each read the files t0 to tCOUNT-1
 *   race HOW COUNT  reads each file d/tN just as another thread opens it for writing (HOW is
 *                   "write") or renames d and renames it back ("rename")
 *   chroot          reads jail/t0 with jail as its root directory
 *   make COUNT      creates the files t0 to tCOUNT-1
 */
#include <elf.h>
#include <linux/openat2.h>

#include "workload.h"

static void create(const char *name)
{
	const int fd = must(open(name, O_WRONLY | O_CREAT | O_EXCL, 0755));

	must(write(fd, "x", 1));
	close(fd);
}

static void open_in_each_way(void)
{
	create("openat2");
	must(syscall(SYS_openat2, AT_FDCWD, "openat2", &(struct open_how){ O_RDONLY },
		     sizeof(struct open_how)));
	create("both");
	must(open("both", O_RDWR));
	must(open("both-empty", O_RDWR | O_CREAT, 0600));
	create("path-only");
	must(open("path-only", O_PATH));
	must(creat("creat", 0600));
	must(open("/proc/self/status", O_RDONLY));
	must(open("/sys/kernel/uevent_seqnum", O_RDONLY));
	must(open("/dev/null", O_RDWR));
	must(open(".", O_RDONLY));
	if (open("missing", O_RDONLY) >= 0 || rename("missing", "both") == 0)
		errx(BROKEN, "a file is not missing");
}

static void name_in_each_way(void)
{
	const int directory = must(open("sub", O_PATH));
	char path[32];

	create("renameat");
	must(renameat(AT_FDCWD, "renameat", directory, "../sub/./renamed"));
	create("left");
	create("right");
	must(renameat2(AT_FDCWD, "left", directory, "../right", RENAME_EXCHANGE));
	create("link");
	must(link("link", "linked"));
	must(unlink("link"));
	create("sub/unlinkat");
	must(unlinkat(directory, "unlinkat", 0));
	snprintf(path, sizeof(path), "/proc/self/fd/%d",
		 must(open(".", O_TMPFILE | O_WRONLY, 0600)));
	must(linkat(AT_FDCWD, path, directory, "tmpfile", AT_SYMLINK_FOLLOW));
}

/* The program's three names are at 64, 72 and 80 bytes from the start of its code. */
static _Noreturn void run_32_bit_program(void)
{
	enum {
		BASE = 0x10000,
		CODE = BASE + sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr)
	};
	const struct {
		Elf32_Ehdr header;
		Elf32_Phdr segment;
		union {
			uint8_t x86[64];
			uint32_t arm[16];
		};
		char names[3][8];
	} program = {
		.header = { { 0x7f, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT },
			    ET_EXEC,
			    .e_version = EV_CURRENT,
			    .e_entry = CODE,
			    .e_phoff = sizeof(Elf32_Ehdr),
			    .e_phentsize = sizeof(Elf32_Phdr),
			    .e_phnum = 1 },
		.segment = { PT_LOAD, 0, BASE, BASE, sizeof(program), sizeof(program),
			     PF_R | PF_X },
#ifdef __aarch64__
		.header.e_machine = EM_ARM,
		.header.e_flags = EF_ARM_EABI_VER5,
		.arm = { 0xe28f0038, 0xe3a01000, 0xe3a07005, 0xef000000, /* open(names[0], 0) */
			 0xe28f0030, 0xe3a0700a, 0xef000000,		 /* unlink(names[1]) */
			 0xe28f002c, 0xe28d1004, 0xe3a02000, /* execve(names[2], argv, 0) */
			 0xe3a0700b, 0xef000000,	     /* ... */
			 0xe3a07001, 0xef000000 },	     /* exit(the result) */
#else
		.header.e_machine = EM_386,
		/* clang-format off */
		.x86 = { 0xbb, (CODE + 64) & 0xff, 0, 1, 0, 0x31, 0xc9,	/* open(names[0], 0) */
			 0x6a, 5, 0x58, 0xcd, 0x80,
			 0xbb, (CODE + 72) & 0xff, 0, 1, 0,		/* unlink(names[1]) */
			 0x6a, 10, 0x58, 0xcd, 0x80,
			 0xbb, (CODE + 80) & 0xff, 0, 1, 0,		/* execve(names[2], argv, 0) */
			 0x8d, 0x4c, 0x24, 4, 0x31, 0xd2, 0x6a, 11, 0x58, 0xcd, 0x80,
			 0x93, 0x6a, 1, 0x58, 0xcd, 0x80 },		/* exit(the result) */
	/* clang-format on */
#endif
		.names = { "narrow", "gone", "wide" },
	};
	const int fd = must(open("program32", O_WRONLY | O_CREAT, 0755));

	must(write(fd, &program, sizeof(program)));
	close(fd);
	create("narrow");
	create("gone");
	become((char *[]){ "./program32", NULL });
}

static void *read_numbered_file(void *index)
{
	char name[32];

	snprintf(name, sizeof(name), "t%d", *(const int *)index);
	close(must(open(name, O_RDONLY)));
	return NULL;
}

static void read_in_threads_and_die(int count)
{
	pthread_t threads[count];
	int indexes[count];

	for (int at = 0; at < count; at++) {
		indexes[at] = at;
		threads[at] = start_thread(read_numbered_file, &indexes[at]);
	}
	for (int at = 0; at < count; at++)
		pthread_join(threads[at], NULL);
	raise(SIGKILL);
}

/* A lane computes between its opens, for about as long as a compiler does. */
static void read_in_lanes(int lanes, int count)
{
	for (int lane = 0; lane < lanes; lane++) {
		if (must(fork()))
			continue;
		for (int at = 0; at < count; at++) {
			read_numbered_file(&at);
			for (volatile int spin = 0; spin < 50000; spin++)
				continue;
		}
		_exit(0);
	}
	for (int lane = 0; lane < lanes; lane++)
		if (reap(-1))
			errx(BROKEN, "a lane failed");
}

static int race_count;
static _Atomic int file_to_change = -1, files_changed;

/* Moves the calling thread to the first or the last of its CPUs. */
static void move_to_cpu(bool is_first)
{
	cpu_set_t cpus;
	int cpu = is_first ? 0 : CPU_SETSIZE - 1;

	must(sched_getaffinity(0, sizeof(cpus), &cpus));
	while (!CPU_ISSET(cpu, &cpus))
		cpu += is_first ? 1 : -1;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void *change_each_file(void *how)
{
	char name[32];

	move_to_cpu(true);
	for (int at = 0; at < race_count; at++) {
		snprintf(name, sizeof(name), "../d/t%d", at);
		while (file_to_change < at)
			sched_yield();
		if (!strcmp(how, "write")) {
			close(must(open(name, O_WRONLY)));
		} else {
			must(rename("../d", "../away"));
			must(rename("../away", "../d"));
		}
		files_changed++;
	}
	return NULL;
}

static void read_during_changes(char *how, int count)
{
	must(chdir("d"));
	race_count = count;
	const pthread_t changer = start_thread(change_each_file, how);

	move_to_cpu(false);
	for (int at = 0; at < count; at++) {
		file_to_change = at;
		/* The first read comes at a different point of each change. */
		for (volatile int spin = 0; spin < at % 200 * 100; spin++)
			continue;
		for (int reads = 0; files_changed <= at; reads++)
			if (reads < 20)
				read_numbered_file(&at);
			else
				sched_yield();
	}
	pthread_join(changer, NULL);
}

int main(int argc, char **argv)
{
	char name[32];

	need_arguments(argc, 1, "KIND");
	if (!strcmp(argv[1], "calls")) {
		open_in_each_way();
		name_in_each_way();
	} else if (!strcmp(argv[1], "32-bit")) {
		run_32_bit_program();
	} else if (!strcmp(argv[1], "killed") && argc > 2) {
		read_in_threads_and_die(number(argv[2]));
	} else if (!strcmp(argv[1], "lanes") && argc > 3) {
		read_in_lanes(number(argv[2]), number(argv[3]));
	} else if (!strcmp(argv[1], "race") && argc > 3) {
		read_during_changes(argv[2], number(argv[3]));
	} else if (!strcmp(argv[1], "chroot")) {
		must(chroot("jail"));
		must(open("/t0", O_RDONLY));
	} else if (!strcmp(argv[1], "make") && argc > 2) {
		for (int at = 0; at < number(argv[2]); at++) {
			snprintf(name, sizeof(name), "t%d", at);
			create(name);
		}
	} else {
		errx(BROKEN, "no kind %s", argv[1]);
	}
	return 0;
}
