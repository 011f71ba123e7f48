/*
 * Usage: waits HOLD_MS
 *
 * Waits for every reason at once, each in a process of its own. A second process holds each object,
 * and ends the wait once it has seen the waiter asleep for HOLD_MS. Each waiter prints a JSON
 * object with its own measure of the time, which is the clock less what /proc/self/schedstat
 * counts.
 */
#include <arpa/inet.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "workload.h"

struct scene {
	const char *name;
	const char *reason;
	void (*prepare)(void); /* runs before the peer is forked */
	void (*hold)(void);    /* runs in the peer before the wait */
	void (*wait)(void);
	void (*release)(void); /* runs in the peer */
};

static int hold_ms;
static int ends[2] = { -1, -1 }; /* the waiter's, and the peer's */
static char object[256];
static pid_t peer;
static uint32_t *futex_word;
static struct sockaddr_storage address;
static socklen_t address_bytes = sizeof(address);

static long long sleep_clock_ns(void)
{
	const char *counts = read_proc(getpid(), "schedstat");
	struct timespec now;

	must(clock_gettime(CLOCK_BOOTTIME, &now));
	return now.tv_sec * 1000000000LL + now.tv_nsec - thread_cpu_ns() -
	       strtoll(strchr(counts, ' '), NULL, 10);
}

static void name_after_descriptor(int fd)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	must(readlink(link, object, sizeof(object) - 1));
}

static void read_byte(void)
{
	must(read(ends[0], &(char){ 0 }, 1));
}

static void write_byte(void)
{
	must(write(ends[1], "\n", 1));
}

static void make_pipe(void)
{
	must(pipe(ends));
	name_after_descriptor(ends[0]);
}

static void make_full_pipe(void)
{
	static const char page[4096];
	int both[2];

	must(pipe(both));
	ends[0] = both[1];
	ends[1] = both[0];
	name_after_descriptor(ends[0]);
	for (int room = must(fcntl(ends[0], F_SETPIPE_SZ, 4096)); room > 0; room -= 4096)
		must(write(ends[0], page, sizeof(page)));
}

static void write_to_full_pipe(void)
{
	must(write(ends[0], "", 1));
}

static void empty_pipe(void)
{
	static char contents[65536];

	must(read(ends[1], contents, sizeof(contents)));
}

static void make_fifo(void)
{
	must(mkfifo("fifo", 0600));
	snprintf(object, sizeof(object), "%s", realpath("fifo", NULL));
}

static void open_fifo(void)
{
	must(open("fifo", O_RDONLY));
}

static void open_fifo_to_write(void)
{
	must(open("fifo", O_WRONLY));
}

/* Connects to the socket in ends[1], which the peer then accepts from. */
static void connect_to_listener(void)
{
	must(bind(ends[1], (struct sockaddr *)&address, address_bytes));
	must(listen(ends[1], 1));
	must(getsockname(ends[1], (struct sockaddr *)&address, &address_bytes));
	ends[0] = must(socket(address.ss_family, SOCK_STREAM, 0));
	must(connect(ends[0], (struct sockaddr *)&address, address_bytes));
}

static void make_unix_socket(void)
{
	*(struct sockaddr_un *)&address = (struct sockaddr_un){ AF_UNIX, "server.sock" };
	address_bytes = sizeof(struct sockaddr_un);
	ends[1] = must(socket(AF_UNIX, SOCK_STREAM, 0));
	connect_to_listener();
	strcpy(object, "server.sock");
}

static void make_tcp_socket(void)
{
	struct sockaddr_in *loopback = (struct sockaddr_in *)&address;

	*loopback = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	ends[1] = must(socket(AF_INET, SOCK_STREAM, 0));
	connect_to_listener();
	snprintf(object, sizeof(object), "127.0.0.1:%d", ntohs(loopback->sin_port));
}

static void accept_connection(void)
{
	ends[1] = must(accept(ends[1], NULL, NULL));
}

static void make_lock_file(void)
{
	char name[] = "lock.XXXXXX";

	ends[0] = must(mkstemp(name));
	ends[1] = must(open(name, O_RDWR));
	name_after_descriptor(ends[0]);
}

/* The waiter keeps ends[0] and the peer ends[1], so each side locks its own open file. */
static void take_flock(void)
{
	must(flock(ends[peer ? 0 : 1], LOCK_EX));
}

static void take_record_lock(void)
{
	must(lockf(ends[peer ? 0 : 1], F_LOCK, 0));
}

static void close_end(void)
{
	must(close(ends[1]));
}

static void make_futex(void)
{
	futex_word = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	snprintf(object, sizeof(object), "%p", (void *)futex_word);
}

static void wait_on_futex(void)
{
	must(syscall(SYS_futex, futex_word, FUTEX_WAIT, 0, NULL));
}

static void wake_futex(void)
{
	must(syscall(SYS_futex, futex_word, FUTEX_WAKE, 1));
}

static void make_terminal(void)
{
	ends[1] = must(posix_openpt(O_RDWR | O_NOCTTY));
	must(unlockpt(ends[1]));
	ends[0] = must(open(ptsname(ends[1]), O_RDWR | O_NOCTTY));
	name_after_descriptor(ends[0]);
}

static void poll_end(void)
{
	must(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1));
}

static void sleep_for_hold(void)
{
	must(usleep((useconds_t)hold_ms * 1000));
}

static void select_nothing(void)
{
	must(select(0, NULL, NULL, NULL,
		    &(struct timeval){ hold_ms / 1000, hold_ms % 1000 * 1000 }));
}

static void await_peer(void)
{
	must(waitid(P_PID, (id_t)peer, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
}

static void stop(void)
{
	must(raise(SIGSTOP));
}

static void continue_waiter(void)
{
	must(kill(getppid(), SIGCONT));
}

static void exit_now(void)
{
	_exit(0);
}

static void make_data_file(void)
{
	ends[0] = must(open("data", O_CREAT | O_WRONLY | O_DSYNC, 0600));
	name_after_descriptor(ends[0]);
}

/*
 * Writes through to the disk, until it has slept that long in all. The block is large so that
 * each wait outlasts the wake-up of a sampler that shares the CPU, even on a fast disk.
 */
static void write_to_disk(void)
{
	static char block[4 << 20];
	const long long end_ns = sleep_clock_ns() + hold_ms * 1000000LL;

	while (sleep_clock_ns() < end_ns)
		must(pwrite(ends[0], block, sizeof(block), 0));
}

static const struct scene scenes[] = {
	{ "child", "child", NULL, NULL, await_peer, exit_now },
	{ "empty_pipe", "pipe", make_pipe, NULL, read_byte, write_byte },
	{ "full_pipe", "pipe", make_full_pipe, NULL, write_to_full_pipe, empty_pipe },
	{ "fifo", "pipe", make_fifo, NULL, open_fifo, open_fifo_to_write },
	{ "unix", "socket", make_unix_socket, accept_connection, read_byte, write_byte },
	{ "tcp", "socket", make_tcp_socket, accept_connection, read_byte, write_byte },
	{ "flock", "file_lock", make_lock_file, take_flock, take_flock, close_end },
	{ "lockf", "file_lock", make_lock_file, take_record_lock, take_record_lock, close_end },
	{ "futex", "futex", make_futex, NULL, wait_on_futex, wake_futex },
	{ "disk", "disk", make_data_file, NULL, write_to_disk, NULL },
	{ "sleep", "timer", NULL, NULL, sleep_for_hold, NULL },
	{ "select", "timer", NULL, NULL, select_nothing, NULL },
	{ "poll", "poll", make_pipe, NULL, poll_end, write_byte },
	{ "terminal", "terminal", make_terminal, NULL, read_byte, write_byte },
	{ "stopped", "stopped", NULL, NULL, stop, continue_waiter },
};

/* The peer lives on after the release, so that it is the release that wakes the waiter. */
static _Noreturn void be_peer(const struct scene *scene, volatile uint32_t *is_holding)
{
	close(ends[0]);
	if (scene->hold)
		scene->hold();
	*is_holding = 1;
	while (*is_holding == 1)
		usleep(1000);
	await_off_cpu(getppid());
	sleep_for_hold();
	scene->release();
	for (;;)
		pause();
}

static _Noreturn void be_waiter(const struct scene *scene)
{
	volatile uint32_t *is_holding =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (scene->prepare)
		scene->prepare();
	if (scene->release && !(peer = must(fork())))
		be_peer(scene, is_holding);
	close(ends[1]);
	while (peer && !*is_holding)
		usleep(1000);
	const long long before_ns = sleep_clock_ns();

	*is_holding = 2;
	scene->wait();
	dprintf(STDOUT_FILENO,
		"{\"name\":\"%s\",\"reason\":\"%s\",\"object\":\"%s\",\"pid\":%d,\"peer\":%d,"
		"\"time_ns\":%lld}\n",
		scene->name, scene->reason, object, getpid(), peer, sleep_clock_ns() - before_ns);
	if (peer && must(kill(peer, SIGKILL)) == 0)
		reap(peer);
	_exit(0);
}

int main(int argc, char **argv)
{
	int status = 0;

	need_arguments(argc, 1, "HOLD_MS");
	hold_ms = number(argv[1]);
	for (size_t at = 0; at < sizeof(scenes) / sizeof(scenes[0]); at++)
		if (!must(fork()))
			be_waiter(&scenes[at]);
	for (int each; wait(&each) > 0;)
		status |= each;
	return status ? BROKEN : 0;
}
