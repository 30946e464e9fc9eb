/* The medium of `--fabric own`: a network of the IUTs' own, such as a cloud's, which the runner can
 * neither observe nor impair. Each host is known by the address that it reports when configured. */
#ifndef REAL_EXTERNAL_H
#define REAL_EXTERNAL_H

#include "medium.h"

struct medium *external_open(const struct layout *layout);

#endif
