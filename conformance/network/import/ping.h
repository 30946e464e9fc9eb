/* Imports the output of ping: that of iputils in any language, and that of the BSDs, macOS,
 * BusyBox, Windows and fping. */
#ifndef IMPORT_PING_H
#define IMPORT_PING_H

#include "probes.h"

bool ping_recognises(const char *text);

/* The one-way delay is taken as half of the round trip. Errors give the name and line. */
bool ping_read(const char *name, const char *text, GArray *probes, GError **error);

#endif
