/* Which packets of a capture are selected. */
#ifndef CAPTURE_SELECTION_H
#define CAPTURE_SELECTION_H

#include "common/units.h"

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

/* `time` is since the first frame, and `epoch` is that frame's time since 1970. */
bool selection_spans(const struct selection *selection, uint64_t frame, uint64_t time,
                     uint64_t epoch);

/* `number` is NEVER for a packet of no context, and `token` is 0 if none is known. */
bool selection_names(const struct selection *selection, uint64_t number, uint64_t token);

#endif
