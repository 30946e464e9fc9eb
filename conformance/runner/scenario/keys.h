/* The keys of "key=value" arguments, and the names that "as" binds. */
#ifndef SCENARIO_KEYS_H
#define SCENARIO_KEYS_H

#include "protocols/interface/protocol.h"

#include <limits.h>

enum {
    MAX_SIZE = 64 << 20,         /* of a WR or a region */
    RNR_FOREVER = 7,             /* as `rnr_retry` */
    MAX_LITERAL_SIZE = 24 << 20, /* of one whose bytes have to fit in a line of JSON */
};

/* The keys below these are the protocol's fields, and those above are its own keys. */
enum {
    K_ECN = MAX_FIELDS,
    K_PORT, /* this and those above can be set in a packet */
    K_TIME,
    K_SIZE,
    K_STATUS,
    K_NUMBER,
    K_WRITTEN,
    K_AH,
    K_SUCCEEDED,
    K_ARRIVALS,
    K_LOST,
    K_FAULTS,
    MEMBER_END, /* those above can also be read back, as NAME.key */
    K_IS = MEMBER_END,
    K_VALUE,
    K_OFFSET,
    K_RNR_RETRY,
    K_UNRELIABLE,
    K_UNSOLICITED,
    K_READABLE,
    K_WRITABLE,
    K_COUNT,
    K_MAX_SIZE,
    K_DEPTH,
    K_BUFFERS,
    K_SKIP,
    K_TIMES,
    K_PATCH,
    K_BYTE,
    K_CRC,
    K_FLIP,
    K_CUT,
    K_PAD,
    K_BIT,
    K_INVERT,
    K_STATELESS,
    K_DOMAIN,
    K_CQ_DEPTH,
    K_LOSS,
    K_DUPLICATE,
    K_MODULO,
    K_SECOND,
    K_SIGNED,
    K_PERCENT,
    K_FENCE,
    K_UNIT,
    K_JITTER,
    K_WITHIN,
    K_FOR,
    K_AFTER,
    K_EVERY,
    K_REPOST,
    K_DATA,
    K_XOR,
    K_OP,
    K_STATE,
    K_BUFFER,
    K_SINCE,
    K_ERROR,
    K_NAME,
    K_ON,
    K_FROM,
    K_TO,
    K_QP,
    K_WR,
    K_REGION,
    K_OF,
    K_LIKE,
    K_COPY,
    COMMON_KEY_END,
};

/* The name is NULL for a field that the protocol lacks. */
const char *key_name(const struct vocabulary *words, unsigned key);
enum sort key_sort(const struct vocabulary *words, unsigned key);
uint64_t key_max(const struct vocabulary *words, unsigned key);

/* The words that a key takes, in a list that ends with NULL; or NULL if it takes any. */
const char *const *key_choices(unsigned key);

/* KEY_END if there is none. */
unsigned key_named(const struct vocabulary *words, const char *name);

/* Whether the key is in a list of names with a space between each two. */
bool key_is_in(const struct vocabulary *words, unsigned key, const char *list);

/* "a QP" */
const char *sort_phrase(enum sort sort);

#define NO_NAME UINT_MAX

struct name {
    char *text;
    enum sort sort;
    unsigned about; /* for a packet: its type, if that is known */
};

struct names *names_new(const struct vocabulary *words);
const struct vocabulary *names_words(const struct names *names);
void names_free(struct names *names);
unsigned names_count(const struct names *names);
const struct name *names_at(const struct names *names, unsigned index);

/* NO_NAME if it is not bound. Letter case does not matter. */
unsigned names_find(const struct names *names, const char *text);

/* A name may be bound again, to the same sort of thing. NO_NAME on error. */
unsigned names_bind(struct names *names, const char *text, enum sort sort, unsigned about,
                    GError **error);

/* Whether NAME.key means something. */
bool name_has_member(const struct vocabulary *words, const struct name *name, unsigned key);

/* Whether a packet that is `about` this has that field. */
bool about_has_field(const struct vocabulary *words, unsigned about, unsigned key);

#endif
