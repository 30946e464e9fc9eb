/* The ECN field of an IP header (RFC 3168, section 5). */
#ifndef COMMON_ECN_H
#define COMMON_ECN_H

#include <stdint.h>

/* The values are those of the field's two bits. */
enum ecn_codepoint {
    ECN_NOT_ECT = 0,
    ECN_ECT1 = 1,
    ECN_ECT0 = 2,
    ECN_CE = 3,
};

enum {
    ECN_MASK = 3, /* of IPv4's TOS byte, and of IPv6's traffic class */
};

static inline enum ecn_codepoint ecn_from_bits(uint64_t bits)
{
    return (enum ecn_codepoint)(bits & ECN_MASK);
}

/* As a scenario or a transcript has it. */
static inline const char *ecn_name(enum ecn_codepoint ecn)
{
    static const char *const names[] = {"not_ect", "ect1", "ect0", "ce"};

    return names[ecn & ECN_MASK];
}

/* As RFC 3168 spells it, for a sentence. */
static inline const char *ecn_rfc_name(enum ecn_codepoint codepoint)
{
    static const char *const names[] = {"Not-ECT", "ECT(1)", "ECT(0)", "CE"};

    return names[codepoint];
}

#endif
