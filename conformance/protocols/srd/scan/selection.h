/* Which packets of a capture are selected. */
#ifndef SCAN_SELECTION_H
#define SCAN_SELECTION_H

#include "protocols/srd/flows/flow_tracker.h"

/* The options --context, --from and --to as the user gave them. Each may be NULL. */
struct selectors {
    char **contexts;
    char *from;
    char *to;
};

void selectors_clear(struct selectors *selectors);

/* Appends them to a command line. */
void selectors_describe(const struct selectors *selectors, GString *line);

/* The value of --from or --to. */
struct bound {
    enum {
        UNBOUNDED,
        BY_FRAME,
        BY_TIME,
        BY_DATE
    } kind;
    uint64_t value;
};

/* The selectors once they are parsed. */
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
bool selection_takes(const struct selection *selection, const struct observation *observation,
                     uint64_t epoch);

/* Whether a later packet of that context could be taken. */
bool selection_may_take(const struct selection *selection, const struct context *context);

#endif
