/*
 * The limits that libevent 2.1 lacks. Its timeout starts again with every byte, and it bounds
 * neither the number of connections nor what each buffers. A connection here serves one request.
 */
#pragma once

#include <event2/http.h>
#include <stdbool.h>

#include "base/macros.h"

struct clients;

/* Watches every connection that the server accepts. Free the server first. NULL without memory. */
struct clients *clients_new(struct evhttp *http);
void clients_free(struct clients *clients);

/* The request has arrived, so its connection now has the time to read an answer. */
void clients_note_request(struct clients *clients, struct evhttp_request *request);

/* Drops slow readers if answers have piled up. False if there is no room for another even so. */
bool clients_make_room(struct clients *clients);
