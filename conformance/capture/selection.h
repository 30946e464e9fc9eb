/* Which packets of a capture are wanted. */
#ifndef CAPTURE_SELECTION_H
#define CAPTURE_SELECTION_H

#include "ledger/ledger.h"

/* As the user gave them, or NULL. */
struct selectors {
    char **contexts;
    char *from;
    char *to;
};

void selectors_clear(struct selectors *selectors);

/* Appends them to a command line. */
void selectors_describe(const struct selectors *selectors, GString *line);

struct bound {
    enum {
        UNBOUNDED,
        BY_FRAME,
        BY_TIME,
        BY_DATE
    } kind;
    uint64_t value;
};

struct selection {
    GArray *numbers; /* of contexts */
    GArray *tokens;
    struct bound from;
    struct bound to;
};

/* Clear it even after an error. */
bool selection_parse(struct selection *selection, const struct selectors *selectors,
                     GError **error);
void selection_clear(struct selection *selection);

/* `epoch` is the first frame's time since 1970. */
bool selection_takes(const struct selection *selection, const struct sighting *sighting,
                     uint64_t epoch);

/* Whether a later packet of that context could be taken. */
bool selection_may_take(const struct selection *selection, const struct context *context);

#endif
