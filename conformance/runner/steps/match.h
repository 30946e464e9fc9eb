/* What an `expect` or an `answer` is looking for, with its values worked out. */
#ifndef STEPS_MATCH_H
#define STEPS_MATCH_H

#include "script.h"

struct condition {
    unsigned key;
    enum comparison comparison;
    uint64_t value;
    uint64_t modulus; /* by which both sides are divided, to compare the remainders; or 0 */
    bool relative;    /* to the first PSN of whichever context the packet is in */
    bool is_implied;  /* by another, so that a message leaves it out */
};

struct match {
    unsigned about;
    const struct host *host; /* here and below, NULL for any */
    const struct host *peer;
    struct record *qp;
    struct record *wr;
    GBytes *data;
    GArray *conditions;
    uint64_t after_serial;
    uint64_t psn;       /* whose verdict is wanted */
    uint64_t first_psn; /* from which a message counts PSNs; or NEVER */
    const struct vocabulary *words;
    bool (*carries)(const struct record *packet, const struct record *wr); /* set with `wr` */
};

/* Anything of that kind. */
struct match match_new(const struct script *script, unsigned about);

/* From the current step. */
void match_init(struct match *match, struct script *script);
void match_clear(struct match *match);

void match_require(struct match *match, unsigned key, enum comparison comparison, uint64_t value);

void match_require_same(struct match *match, const struct record *model, unsigned key);

/* The first condition that gives that key a value, or NULL. */
const struct condition *match_equality_on(const struct match *match, unsigned key);

/* Whether the record is even of the kind that is wanted. */
bool match_concerns(const struct match *match, const struct record *record);
bool match_holds(const struct match *match, const struct record *record);

/* The parts of match_holds. `first_psn` is that of the record which has the value. */
bool condition_holds(const struct condition *condition, uint64_t value, uint64_t first_psn);
bool match_is_of_wr(const struct match *match, const struct record *record);

#endif
