/* The steps that take "key=value" arguments, as tables: one for every protocol, and one for each.
 */
#ifndef SCENARIO_FORMS_H
#define SCENARIO_FORMS_H

#include "parser.h"

#define BINDS_NOTHING IS_NUMBER
#define DAMAGE_KEYS "xor invert patch byte crc flip bit cut pad"
#define ANSWER_KEYS "skip after times loss duplicate jitter"

/* A subject of "TYPE" stands for the packet types. A table ends with a row of zeros. */
struct form {
    const char *verb;
    const char *subject;
    enum verb does;
    unsigned about; /* whose fields are keys too */
    const char *keys;
    enum sort binds;
    bool needs_peer;
    uint64_t capabilities;
};

struct language {
    const struct form *forms;

    /* Whether the statement takes that key, given whether its form does. */
    bool (*allows)(const struct statement *statement, unsigned key, bool is_in_form);

    /* Whether a member that is a key of an `answer` chooses packets, rather than shaping the reply.
     */
    bool (*answer_matches_on)(const struct statement *statement, unsigned key);

    /* What a statement needs beyond its form and its keys. */
    uint64_t (*capabilities)(const struct statement *statement);

    /* The type of the packet that a statement's `as` names. */
    unsigned (*bound_type)(const struct statement *statement);
};

extern const struct language srd_language;
extern const struct language roce_language;

#endif
