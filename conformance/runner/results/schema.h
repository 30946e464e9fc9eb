/* Structs that are written to JSON, read from it and freed by a table of their members.
 *
 * The members of such a struct are listed once, in a macro whose rows are
 *
 *     M(C type, name, enum schema_kind, further designated members of struct schema_member...)
 *
 * SCHEMA_STRUCT turns the list into the struct, and SCHEMA_DEFINE into its table. */
#ifndef RESULTS_SCHEMA_H
#define RESULTS_SCHEMA_H

#include "common/json.h"
#include "common/units.h"

enum schema_kind {
    AS_TEXT,            /* char * */
    AS_TEXT_OR_NULL,    /* char *; "" is JSON's null */
    AS_TEXTS,           /* char **, ending with NULL */
    AS_BOOL,            /* bool */
    AS_ENUM,            /* an enum, as one of `names` */
    AS_NUMBER,          /* uint64_t */
    AS_NUMBERS,         /* a GArray of uint64_t */
    AS_PER_REQUIREMENT, /* a uint64_t for each of requirements_all(); in JSON, by id if not 0 */
    AS_OBJECT,          /* a pointer to a struct with the schema `of` */
    AS_OBJECTS,         /* a GPtrArray of those, which frees them with `of`'s free function */
};

struct schema_member {
    const char *name;
    size_t offset;
    enum schema_kind kind;
    bool optional;         /* JSON leaves it out if it is NULL, an enum's 0, or the number NEVER */
    const char *json_name; /* if it differs from the field's */
    const char *const *names;
    const struct schema *(*of)(void);
};

struct schema {
    size_t size;
    const struct schema_member *members; /* ends with a NULL name */
    GDestroyNotify free;
};

#define SCHEMA_FIELD(type, field, ...) type field;
#define SCHEMA_ROW(type, field, ...) \
    {.name = #field, .offset = offsetof(owner, field), .kind = __VA_ARGS__},

/* These declare and define `struct tag`, tag_schema(), and tag_free(), which takes NULL. */
#define SCHEMA_STRUCT(tag, MEMBERS)          \
    struct tag {                             \
        MEMBERS(SCHEMA_FIELD)                \
    };                                       \
    const struct schema *tag##_schema(void); \
    void tag##_free(void *object)
#define SCHEMA_DEFINE(tag, MEMBERS)                                               \
    const struct schema *tag##_schema(void)                                       \
    {                                                                             \
        typedef struct tag owner;                                                 \
        static const struct schema_member members[] = {MEMBERS(SCHEMA_ROW){0}};   \
        static const struct schema schema = {sizeof(owner), members, tag##_free}; \
        return &schema;                                                           \
    }                                                                             \
    void tag##_free(void *object)                                                 \
    {                                                                             \
        schema_free(tag##_schema(), object);                                      \
    }

/* A copy on the heap of a struct with these designated members. */
#define SCHEMA_NEW(tag, ...) g_memdup2(&(struct tag){__VA_ARGS__}, sizeof(struct tag))

json_t *schema_write(const struct schema *schema, const void *object);

/* Never fails. Unknown members are ignored, and one of the wrong type counts as empty or 0. */
void *schema_read(const struct schema *schema, const json_t *json);

void schema_free(const struct schema *schema, void *object);

#endif
