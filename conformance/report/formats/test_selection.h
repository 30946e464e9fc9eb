/* Which tests a run left out. This is not part of `run`, because reports that differ in it can be
 * merged. */
#ifndef FORMATS_TEST_SELECTION_H
#define FORMATS_TEST_SELECTION_H

#include "runner/results/schema.h"

#define TEST_SELECTION_MEMBERS(M)                   \
    M(char **, filters, AS_TEXTS, .optional = true) \
    M(char **, left_out, AS_TEXTS)

SCHEMA_STRUCT(test_selection, TEST_SELECTION_MEMBERS);

/* Both arguments are sets of printable strings. The lists are sorted, so that they do not depend on
 * how a run was divided. Gives NULL if both sets are empty. */
struct test_selection *test_selection_new(GHashTable *filters, GHashTable *left_out);

/* An empty set, which owns its strings. */
GHashTable *test_selection_new_set(void);

/* Adds printable copies of the texts, which may be NULL, to a set. */
void test_selection_add_all(GHashTable *set, char *const *texts);

#endif
