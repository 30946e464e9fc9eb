/* Sets of SRD's extensions (spec/extensions.md), as a user writes them. */
#ifndef COMMON_EXTENSIONS_H
#define COMMON_EXTENSIONS_H

#include "error.h"

#include <stdint.h>

enum {
    EXTENSION_ECN = 1,
    EXTENSION_STATELESS = 2,
    EXTENSIONS_KNOWN = EXTENSION_ECN | EXTENSION_STATELESS,
    EXTENSIONS_ALL = UINT16_MAX,
};

/* Reads a list such as "ecn,0x100", in which a number stands for its bits. */
bool extensions_parse(const char *text, uint64_t *extensions, GError **error);

/* Whether the set has one that srdlab does not know. */
static inline bool extensions_have_unknown(uint64_t extensions)
{
    return extensions & ~(uint64_t)EXTENSIONS_KNOWN;
}

#endif
