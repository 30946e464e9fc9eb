/* Stream sockets named "unix:PATH" or "tcp:HOST:PORT". */
#ifndef IUT_PLACE_H
#define IUT_PLACE_H

#include "base/units.h"

bool place_is_named(const char *text);

/* These give a socket, or -1. */
int place_connect(const char *place, GError **error);
int place_listen(const char *place, GError **error);
int place_accept(int listener, uint64_t timeout, GError **error);

/* Also removes the file of a "unix:" place. */
void place_stop_listening(const char *place, int listener);

#endif
