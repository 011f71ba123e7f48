#include "serve/http/clients.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/bytes.h"
#include "base/clock.h"

/* A client has this long to read its answer before it can be closed to free memory. */
#define GRACE_NS NS_PER_S

enum {
	REQUEST_TIMEOUT_S = 5,
	ANSWER_TIMEOUT_S = 30,
	CLIENT_LIMIT = 128,
	INPUT_LIMIT_BYTES = 32 << 10,
	OUTPUT_LIMIT_BYTES = 16 << 20,
};

struct client {
	TAILQ_ENTRY(client) link;
	struct clients *clients;
	struct bufferevent *stream;
	struct evhttp_connection *connection; /* NULL until attach_connection() */
	struct event *timer;
	uint64_t asked_ns; /* 0 until the request is whole */
	bool is_flooding;
};

struct clients {
	TAILQ_HEAD(, client) all; /* oldest first */
	size_t count;
};

static void watch_input(struct evbuffer *input, const struct evbuffer_cb_info *change,
			void *context)
{
	struct client *client = context;

	if (!change->n_added || evbuffer_get_length(input) <= INPUT_LIMIT_BYTES)
		return;
	client->is_flooding = true;
	event_active(client->timer, EV_TIMEOUT, 0);
}

static void free_client(struct client *client)
{
	TAILQ_REMOVE(&client->clients->all, client, link);
	client->clients->count--;
	evbuffer_remove_cb(bufferevent_get_input(client->stream), watch_input, client);
	event_free(client->timer);
	bufferevent_decref(client->stream);
	free(client);
}

static void on_close(struct evhttp_connection *connection, void *client)
{
	(void)connection;
	free_client(client);
}

/*
 * Closes the connection. A client whose request is incomplete first gets that HTTP status, if its
 * socket accepts it without blocking.
 */
static void close_client(struct client *client, const char *status)
{
	struct evhttp_connection *connection = client->connection;
	char answer[128];

	(void)snprintf(answer, sizeof(answer),
		       "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", status);
	if (!client->asked_ns)
		(void)send(bufferevent_getfd(client->stream), answer, strlen(answer),
			   MSG_DONTWAIT | MSG_NOSIGNAL);
	evhttp_connection_set_closecb(connection, NULL, NULL);
	free_client(client);
	evhttp_connection_free(connection);
}

/*
 * Closes the oldest client that has sent no request, or else the oldest of all. So idle connections
 * cannot keep a scrape out.
 */
static void close_oldest_client(struct clients *clients)
{
	struct client *chosen = NULL;

	for (struct client *at = TAILQ_FIRST(&clients->all); at; at = TAILQ_NEXT(at, link))
		if (at->connection && (!chosen || (chosen->asked_ns && !at->asked_ns)))
			chosen = at;
	if (chosen)
		close_client(chosen, "503 Service Unavailable");
}

/*
 * Finds the client's connection and starts its timeout. libevent reveals a new connection only as
 * the argument of its stream's callbacks. If there are none, it has closed it already.
 */
static void attach_connection(struct client *client)
{
	bufferevent_event_cb on_event;
	void *connection;

	bufferevent_getcb(client->stream, NULL, NULL, &on_event, &connection);
	if (!on_event) {
		free_client(client);
		return;
	}
	if (client->clients->count > CLIENT_LIMIT)
		close_oldest_client(client->clients);
	client->connection = connection;
	evhttp_connection_set_closecb(connection, on_close, client);
	(void)evtimer_add(client->timer, &(struct timeval){ .tv_sec = REQUEST_TIMEOUT_S });
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
	struct client *client = context;

	(void)fd;
	(void)what;
	if (!client->connection)
		attach_connection(client);
	else
		close_client(client,
			     client->is_flooding ? "413 Content Too Large" : "408 Request Timeout");
}

/*
 * Makes the stream for a new connection. If this returns NULL, libevent makes one itself, to which
 * only its own timeout applies.
 */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
	CLEANUP_FREE struct client *client = calloc(1, sizeof(*client));
	struct bufferevent *stream =
		client ? bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE) : NULL;
	struct clients *clients = context;

	if (!stream || !(client->timer = evtimer_new(base, on_timer, client)))
		return stream;
	client->clients = clients;
	client->stream = stream;
	bufferevent_incref(stream);
	/*
	 * By default libevent writes 16 KiB in each turn of the loop, and other scrapes can make
	 * those turns slow.
	 */
	(void)bufferevent_set_max_single_write(stream, OUTPUT_LIMIT_BYTES);
	(void)evbuffer_add_cb(bufferevent_get_input(stream), watch_input, client);
	TAILQ_INSERT_TAIL(&clients->all, client, link);
	clients->count++;
	/*
	 * Fire the timer at once. It then runs after libevent has set the connection up, and before
	 * the first read.
	 */
	event_active(MOVE_POINTER(client)->timer, EV_TIMEOUT, 0);
	return stream;
}

struct clients *clients_new(struct evhttp *http)
{
	struct clients *clients = calloc(1, sizeof(*clients));

	if (!clients)
		return NULL;
	TAILQ_INIT(&clients->all);
	evhttp_set_timeout(http, ANSWER_TIMEOUT_S);
	evhttp_set_bevcb(http, on_accept, clients);
	return clients;
}

void clients_free(struct clients *clients)
{
	while (clients && clients->count)
		free_client(TAILQ_FIRST(&clients->all));
	free(clients);
}

void clients_note_request(struct clients *clients, struct evhttp_request *request)
{
	for (struct client *at = TAILQ_FIRST(&clients->all); at; at = TAILQ_NEXT(at, link)) {
		if (at->connection != evhttp_request_get_connection(request))
			continue;
		at->asked_ns = clock_ns(CLOCK_MONOTONIC);
		(void)evtimer_add(at->timer, &(struct timeval){ .tv_sec = ANSWER_TIMEOUT_S });
	}
}

static size_t unsent_bytes(const struct client *client)
{
	return evbuffer_get_length(bufferevent_get_output(client->stream));
}

bool clients_make_room(struct clients *clients)
{
	const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	size_t total_bytes = 0;

	for (struct client *at = TAILQ_FIRST(&clients->all); at; at = TAILQ_NEXT(at, link))
		total_bytes += unsent_bytes(at);
	for (struct client *at = TAILQ_FIRST(&clients->all), *next;
	     at && total_bytes > OUTPUT_LIMIT_BYTES; at = next) {
		next = TAILQ_NEXT(at, link);
		if (!at->asked_ns || !unsent_bytes(at) || now_ns - at->asked_ns < GRACE_NS)
			continue;
		total_bytes -= unsent_bytes(at);
		close_client(at, "503 Service Unavailable");
	}
	return total_bytes <= OUTPUT_LIMIT_BYTES;
}
