#include "serve/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum {
	BACKLOG = 128
};

static int listen_at(const struct addrinfo *address, bool is_everywhere)
{
	CLEANUP_CLOSE int fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int on = 1;
	const int off = 0;

	if (fd < 0)
		return -errno;
	/* A restart must not wait for the last connections to time out. */
	(void)setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (is_everywhere && address->ai_family == AF_INET6)
		(void)setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	if (bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, BACKLOG) < 0)
		return -errno;
	return move_fd(&fd);
}

/*
 * Listens at the first usable address. For every interface it prefers IPv6, whose socket accepts
 * IPv4 too. For a host name it prefers IPv4.
 */
static int listen_at_best(const struct addrinfo *addresses, bool is_everywhere)
{
	const int families[] = { is_everywhere ? AF_INET6 : AF_INET,
				 is_everywhere ? AF_INET : AF_INET6 };
	int result = -EADDRNOTAVAIL;

	for (size_t at = 0; at < ARRAY_SIZE(families); at++)
		for (const struct addrinfo *address = addresses; address;
		     address = address->ai_next)
			if (address->ai_family == families[at] &&
			    (result == -EADDRNOTAVAIL || result == -EAFNOSUPPORT))
				result = listen_at(address, is_everywhere);
	return result;
}

static const char *remedy_for(int error)
{
	if (error == -EADDRINUSE)
		return "stop what holds the port, or give --listen another";
	if (error == -EACCES)
		return "give --listen a port above 1023";
	return "give --listen an address of this host";
}

int listener_open(const struct listen_address *address, struct failure *failure)
{
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	const bool is_everywhere = !address->host[0];
	struct addrinfo *addresses;
	char port[8];

	(void)snprintf(port, sizeof(port), "%u", address->port);
	const int error =
		getaddrinfo(is_everywhere ? NULL : address->host, port, &hints, &addresses);

	if (error)
		return fail(failure, -EADDRNOTAVAIL, "cannot listen on '%s': %s; %s", address->host,
			    gai_strerror(error), remedy_for(-EADDRNOTAVAIL));
	const int fd = listen_at_best(addresses, is_everywhere);

	freeaddrinfo(addresses);
	if (fd >= 0)
		return fd;
	return fail(failure, fd,
		    strchr(address->host, ':') ? "cannot listen on [%s]:%s: %s; %s" :
						 "cannot listen on %s:%s: %s; %s",
		    address->host, port, strerror(-fd), remedy_for(fd));
}

void listener_describe(int fd, struct buffer *text)
{
	struct sockaddr_storage address = { 0 };
	socklen_t address_bytes = sizeof(address);
	char host[NI_MAXHOST] = "";
	char port[NI_MAXSERV] = "";

	if (getsockname(fd, (struct sockaddr *)&address, &address_bytes) == 0)
		(void)getnameinfo((struct sockaddr *)&address, address_bytes, host, sizeof(host),
				  port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	buffer_printf(text, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
