/* The spec's requirements, read from the Markdown of spec/, which is built into the program. */
#ifndef REQUIREMENTS_REQUIREMENTS_H
#define REQUIREMENTS_REQUIREMENTS_H

#include "common/error.h"

struct requirement {
    char *id;
    char *profile;
    char *origin;
    char *text;
    char *page;
    bool is_must; /* or else a SHOULD */
};

/* Of struct requirement, by page and in its order. They live as long as the program. The first
 * has all of SRD's specification, the second the rules in spec/roce/, and the third both. */
const GPtrArray *requirements_of_srd(void);
const GPtrArray *requirements_of_roce(void);
const GPtrArray *requirements_all(void);

/* NULL if there is none with that id, in any letter case. */
const struct requirement *requirements_find(const char *id);

/* An empty array for requirements_parse. */
GPtrArray *requirements_new(void);

/* Adds a page's requirements. A key word outside one, or an id that is taken, is an error. */
bool requirements_parse(const char *page, const char *markdown, GPtrArray *requirements,
                        GError **error);

#endif
