/* The IUTs' own network, such as a cloud's, which the runner neither sees nor impairs. Each host
 * is known by the address that it gives when it is configured. */
#ifndef REAL_EXTERNAL_H
#define REAL_EXTERNAL_H

#include "medium.h"

struct medium *external_open(const struct layout *layout);

#endif
