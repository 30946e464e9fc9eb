/* The text of a generated scenario, in parts. Cases can be left out, which is how a failure is
 * shrunk and how `explore` takes a sample. */
#ifndef GENERATORS_DRAFT_H
#define GENERATORS_DRAFT_H

#include <glib.h>

struct draft {
    GString *setup;
    GPtrArray *cases; /* of GString */
    GString *ending;
};

struct draft *draft_new(void);
void draft_free(struct draft *draft);

typedef struct draft draft_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(draft_t, draft_free)

/* Adds an empty case at the end, for the caller to write into. */
GString *draft_add_case(struct draft *draft);

/* The scenario without `count` of its cases, from the one at `first`. */
char *draft_text(const struct draft *draft, unsigned first, unsigned count);

/* How many cases begin at or before that line of the whole text. */
unsigned draft_cases_up_to(const struct draft *draft, unsigned line);

#endif
