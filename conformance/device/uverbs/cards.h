/* Which cards this process sees, as its environment says. */
#ifndef UVERBS_CARDS_H
#define UVERBS_CARDS_H

#include "device/abi/uverbs.h"

#include <stdbool.h>

/* Returns the number of the card whose device node that path names, or -1. */
int cards_node_at(const char *path);

bool cards_is_chosen(int card);

#endif
