/*
 * This adds the limits that libevent 2.1 lacks. Its timeout starts again with every byte, and it
 * bounds neither the number of connections nor what each one buffers. A connection here serves one
 * request.
 */
#pragma once

#include <event2/http.h>
#include <stdbool.h>

#include "base/macros.h"

struct clients;

/*
 * Watches every connection that the server accepts. Returns NULL if memory ran out. Free the server
 * before this.
 */
struct clients *clients_new(struct evhttp *http);
void clients_free(struct clients *clients);

/* Notes that the request is complete, and gives its client more time to read the answer. */
void clients_note_request(struct clients *clients, struct evhttp_request *request);

/*
 * Closes slow clients if answers have piled up. Returns whether there is room for another answer.
 */
bool clients_make_room(struct clients *clients);
