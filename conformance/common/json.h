/* Helpers for the JSON library Jansson. */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include "error.h"

#include <jansson.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum {
    JSON_MAX_DEPTH = 64,
};

/* Limits the depth and the number of values of untrusted JSON. Call it before parsing, because a
 * value of three bytes can take two hundred bytes of memory. */
bool json_check_extent(const char *text, size_t size, size_t most_values, GError **error);

/* A member that is absent, or of another type, counts as "" or 0. */
static inline const char *json_text_of(const json_t *object, const char *member)
{
    const char *text = json_string_value(json_object_get(object, member));

    return text ? text : "";
}

static inline long long json_integer_of(const json_t *object, const char *member)
{
    return json_integer_value(json_object_get(object, member));
}

static inline double json_number_of(const json_t *object, const char *member)
{
    return json_number_value(json_object_get(object, member));
}

static inline json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

#endif
