/* The errors that Linux gives a UDP socket for a while, and that then pass. */
#include "scenario.h"

#include <errno.h>

const char *const socket_error_names[] = {
    "eagain",       "enobufs",       "enomem",       "eperm",     "enetdown", "enetunreach",
    "ehostunreach", "eaddrnotavail", "econnrefused", "ehostdown", "enonet",   "enoprotoopt",
    "eproto",       "emsgsize",      "eacces",       NULL,
};

const int socket_error_numbers[] = {
    EAGAIN,      ENOBUFS,      ENOMEM,        EPERM,        ENETDOWN,
    ENETUNREACH, EHOSTUNREACH, EADDRNOTAVAIL, ECONNREFUSED, EHOSTDOWN,
    ENONET,      ENOPROTOOPT,  EPROTO,        EMSGSIZE,     EACCES,
};

G_STATIC_ASSERT(G_N_ELEMENTS(socket_error_names) == G_N_ELEMENTS(socket_error_numbers) + 1);
