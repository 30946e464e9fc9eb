/* Small things that the writers of an audit share. */
#ifndef AUDIT_WRITING_H
#define AUDIT_WRITING_H

#include "common/json.h"
#include "common/text.h"

#include <inttypes.h>

#define BRIEF(time) (units_show_brief_time((uint64_t)(time)).text)
#define COUNT(count, noun) (counted(count, noun).text)

static inline struct label counted(uint64_t count, const char *noun)
{
    struct label label;

    g_snprintf(label.text, sizeof label.text, "%" PRIu64 " %s%s", count, noun,
               count == 1 ? "" : "s");
    return label;
}

static inline void set_count(json_t *object, const char *member, uint64_t count)
{
    json_object_set_new(object, member, json_count(count));
}

static inline void set_text(json_t *object, const char *member, const char *text)
{
    json_object_set_new(object, member, json_string(text));
}

/* Adds an empty object or array as a member, and returns it to be filled. */
static inline json_t *add_member(json_t *object, const char *member, json_t *container)
{
    json_object_set_new(object, member, container);
    return container;
}

#endif
