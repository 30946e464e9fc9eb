/* Stream sockets named "unix:PATH" or "tcp:HOST:PORT". */
#ifndef IUT_SOCKET_ADDRESS_H
#define IUT_SOCKET_ADDRESS_H

#include "common/units.h"

bool socket_address_is_valid(const char *text);

/* These give a socket, or -1. */
int socket_address_connect(const char *name, GError **error);
int socket_address_listen(const char *name, GError **error);
int socket_address_accept(int listener, uint64_t timeout, GError **error);

/* Also removes the file of a "unix:" socket. */
void socket_address_stop_listening(const char *name, int listener);

#endif
