/* The ECN field of an IP header (RFC 3168, section 5). */
#ifndef COMMON_ECN_H
#define COMMON_ECN_H

/* The values are those of the field's two bits. */
enum ecn_codepoint {
    ECN_NOT_ECT = 0,
    ECN_ECT1 = 1,
    ECN_ECT0 = 2,
    ECN_CE = 3,
};

#endif
