/*
 * network tcp|udp|unix 4|6 ROUNDS: two processes exchange data on loopback, by every kind of call.
 * It prints the bytes that the calls of each returned.
 * network splice 4|6 ROUNDS: the same over TCP, but the child receives with splice().
 * network ping-pong 4|6 ROUNDS: they pass one byte back and forth over TCP.
 * network flood 4|6 ROUNDS: each of eight threads sends datagrams to itself.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "workload.h"

enum {
	FLOOD_THREADS = 8,
	MESSAGE_BYTES = 1000,
	MESSAGES = 5, /* in each round */
	REPLY_BYTES = 7,
};

static int family, rounds;
static char data[MESSAGE_BYTES];
static _Atomic long long sent, received;

static int open_bound(int type, struct sockaddr_storage *address)
{
	struct sockaddr_in four = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 six = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	socklen_t length = sizeof(*address);
	int fd = must(socket(family, type, 0));

	must(family == AF_INET ? bind(fd, (void *)&four, sizeof(four)) :
				 bind(fd, (void *)&six, sizeof(six)));
	must(getsockname(fd, (void *)address, &length));
	return fd;
}

static void connect_pair(const char *mode, int ends[2])
{
	struct sockaddr_storage addresses[2];
	const int type = strcmp(mode, "udp") == 0 ? SOCK_DGRAM : SOCK_STREAM, on = 1;

	if (strcmp(mode, "unix") == 0) {
		must(socketpair(AF_UNIX, type, 0, ends));
		return;
	}
	ends[0] = open_bound(type, &addresses[0]);
	ends[1] = open_bound(type, &addresses[1]);
	must(type == SOCK_DGRAM ? connect(ends[1], (void *)&addresses[0], sizeof(*addresses)) :
				  listen(ends[1], 1));
	must(connect(ends[0], (void *)&addresses[1], sizeof(*addresses)));
	if (type == SOCK_DGRAM)
		return;
	ends[1] = must(accept(ends[1], NULL, NULL));
	for (int end = 0; end < 2; end++)
		must(setsockopt(ends[end], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
}

static void send_rounds(int fd)
{
	struct iovec part = { data, sizeof(data) };
	struct mmsghdr batch[2] = { { { .msg_iov = &part, .msg_iovlen = 1 } }, batch[0] };
	int file = must(memfd_create("data", 0));

	must(write(file, data, sizeof(data)));
	for (int round = 0; round < rounds; round++) {
		sent += must(write(fd, data, sizeof(data)));
		sent += must(sendmsg(fd, &batch[0].msg_hdr, 0));
		must(sendmmsg(fd, batch, 2, 0));
		sent += batch[0].msg_len + batch[1].msg_len;
		sent += must(sendfile(fd, file, &(off_t){ 0 }, sizeof(data)));
		received += must(recv(fd, data, REPLY_BYTES, MSG_WAITALL));
	}
}

/* A look at the data and a call that fails move no bytes. */
static void receive_rounds(int fd, bool splices)
{
	int through[2];

	must(pipe(through));
	for (int round = 1; round <= rounds; round++) {
		must(recv(fd, data, sizeof(data), MSG_PEEK));
		while (received < (long long)round * MESSAGES * MESSAGE_BYTES) {
			if (splices)
				must(splice(fd, NULL, through[1], NULL, sizeof(data), 0));
			received += must(read(splices ? through[0] : fd, data, sizeof(data)));
		}
		if (recv(fd, data, sizeof(data), MSG_DONTWAIT) >= 0)
			errx(BROKEN, "there is more data than was sent");
		sent += must(send(fd, data, REPLY_BYTES, 0));
	}
}

static void bounce(int fd, bool begins)
{
	for (int turn = !begins; turn < 2 * rounds + !begins; turn++)
		if (turn % 2)
			received += must(read(fd, data, 1));
		else
			sent += must(write(fd, data, 1));
}

static void *flood(void *unused)
{
	struct sockaddr_storage address;
	int fd = open_bound(SOCK_DGRAM, &address);
	char own[REPLY_BYTES] = "";

	must(connect(fd, (void *)&address, sizeof(address)));
	for (int round = 0; round < rounds; round++) {
		sent += must(write(fd, own, sizeof(own)));
		received += must(read(fd, own, sizeof(own)));
	}
	return unused;
}

static void print_bytes(const char *before, const char *after)
{
	printf("%s{\"pid\": %d, \"sent\": %lld, \"received\": %lld}%s", before, getpid(), sent,
	       received, after);
}

int main(int argc, char **argv)
{
	pthread_t threads[FLOOD_THREADS];
	int ends[2];

	need_arguments(argc, 3, "MODE 4|6 ROUNDS");
	family = number(argv[2]) == 6 ? AF_INET6 : AF_INET;
	rounds = number(argv[3]);
	if (strcmp(argv[1], "flood") == 0) {
		for (int at = 0; at < FLOOD_THREADS; at++)
			threads[at] = start_thread(flood, NULL);
		for (int at = 0; at < FLOOD_THREADS; at++)
			pthread_join(threads[at], NULL);
		print_bytes("[", "]\n");
		return 0;
	}
	connect_pair(argv[1], ends);
	pid_t child = must(fork());

	if (strcmp(argv[1], "ping-pong") == 0)
		bounce(ends[!child], child);
	else if (child)
		send_rounds(ends[0]);
	else
		receive_rounds(ends[1], strcmp(argv[1], "splice") == 0);
	int status = child ? reap(child) : 0;

	print_bytes(child ? ", " : "[", child ? "]\n" : "");
	return status;
}
