/* The output of ping: that of iputils in any language, and of the BSDs, macOS, BusyBox, Windows and
 * fping.
 */
#ifndef IMPORT_PING_H
#define IMPORT_PING_H

#include "probes.h"

bool ping_recognises(const char *text);

/* Each way gets half of a round trip. Errors give the name and line. */
bool ping_read(const char *name, const char *text, GArray *probes, GError **error);

#endif
