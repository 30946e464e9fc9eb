#include "schema.h"

#include "common/text.h"
#include "protocols/requirements/requirements.h"

#include <string.h>

/* The field of a member, seen as the type that its kind stands for. */
union field {
    char *text;
    char **texts;
    bool flag;
    int choice;
    uint64_t number;
    GArray *numbers;
    uint64_t *counts;
    void *object;
    GPtrArray *objects;
};

static size_t size_of(const struct schema_member *member)
{
    if (member->kind == AS_BOOL)
        return sizeof(bool);
    if (member->kind == AS_ENUM)
        return sizeof(int);
    return member->kind == AS_NUMBER ? sizeof(uint64_t) : sizeof(void *);
}

static union field field_of(const struct schema_member *member, const void *object)
{
    union field field = {.number = 0};

    memcpy(&field, (const char *)object + member->offset, size_of(member));
    return field;
}

static union field absent(const struct schema_member *member)
{
    return (union field){.number = member->kind == AS_NUMBER ? NEVER : 0};
}

static const char *json_name_of(const struct schema_member *member)
{
    return member->json_name ? member->json_name : member->name;
}

static const char *requirement_id(guint index)
{
    return ((const struct requirement *)requirements_all()->pdata[index])->id;
}

/* NOLINTBEGIN(misc-no-recursion): bounded by how deep the schemas nest */
static json_t *write_field(const struct schema_member *member, union field field)
{
    g_autoptr(json_t) list = member->kind == AS_PER_REQUIREMENT ? json_object() : json_array();

    switch (member->kind) {
    case AS_TEXT:
        return json_string(field.text);
    case AS_TEXT_OR_NULL:
        return *field.text ? json_string(field.text) : json_null();
    case AS_BOOL:
        return json_boolean(field.flag);
    case AS_ENUM:
        return json_string(member->names[field.choice]);
    case AS_NUMBER:
        return json_count(field.number);
    case AS_OBJECT:
        return schema_write(member->of(), field.object);
    case AS_TEXTS:
        for (char **text = field.texts; *text; text++)
            json_array_append_new(list, json_string(*text));
        break;
    case AS_NUMBERS:
        for (guint i = 0; i < field.numbers->len; i++)
            json_array_append_new(list, json_count(*AT(field.numbers, uint64_t, i)));
        break;
    case AS_PER_REQUIREMENT:
        for (guint i = 0; i < requirements_all()->len; i++) {
            if (field.counts[i] > 0)
                json_object_set_new(list, requirement_id(i), json_count(field.counts[i]));
        }
        break;
    case AS_OBJECTS:
        for (guint i = 0; i < field.objects->len; i++)
            json_array_append_new(list, schema_write(member->of(), field.objects->pdata[i]));
        break;
    }
    return g_steal_pointer(&list);
}

json_t *schema_write(const struct schema *schema, const void *object)
{
    json_t *json = json_object();

    for (const struct schema_member *member = schema->members; member->name; member++) {
        union field field = field_of(member, object);

        if (!member->optional || field.number != absent(member).number)
            json_object_set_new(json, json_name_of(member), write_field(member, field));
    }
    return json;
}

static char *read_text(const json_t *json)
{
    return text_printable(json_is_string(json) ? json_string_value(json) : "",
                          json_string_length(json));
}

static union field read_field(const struct schema_member *member, const json_t *json)
{
    guint length = (guint)json_array_size(json);
    union field field = {.number = 0};

    switch (member->kind) {
    case AS_TEXT:
    case AS_TEXT_OR_NULL:
        return (union field){.text = read_text(json)};
    case AS_BOOL:
        return (union field){.flag = json_is_true(json)};
    case AS_ENUM:
        return (union field){.choice = MAX(text_index(json_string_value(json), member->names), 0)};
    case AS_NUMBER:
        return (union field){.number = (uint64_t)json_integer_value(json)};
    case AS_OBJECT:
        return (union field){.object = schema_read(member->of(), json)};
    case AS_TEXTS:
        field.texts = g_new0(char *, length + 1);
        for (guint i = 0; i < length; i++)
            field.texts[i] = read_text(json_array_get(json, i));
        break;
    case AS_NUMBERS:
        field.numbers = g_array_set_size(g_array_new(false, false, sizeof(uint64_t)), length);
        for (guint i = 0; i < length; i++)
            *AT(field.numbers, uint64_t, i) = (uint64_t)json_integer_value(json_array_get(json, i));
        break;
    case AS_PER_REQUIREMENT:
        field.counts = g_new(uint64_t, requirements_all()->len);
        for (guint i = 0; i < requirements_all()->len; i++)
            field.counts[i] = (uint64_t)json_integer_of(json, requirement_id(i));
        break;
    case AS_OBJECTS:
        field.objects = g_ptr_array_new_with_free_func(member->of()->free);
        for (guint i = 0; i < length; i++)
            g_ptr_array_add(field.objects, schema_read(member->of(), json_array_get(json, i)));
        break;
    }
    return field;
}

void *schema_read(const struct schema *schema, const json_t *json)
{
    char *object = g_malloc0(schema->size);

    for (const struct schema_member *member = schema->members; member->name; member++) {
        const json_t *value = json_object_get(json, json_name_of(member));
        union field field = value || !member->optional ? read_field(member, value) : absent(member);

        memcpy(object + member->offset, &field, size_of(member));
    }
    return object;
}
/* NOLINTEND(misc-no-recursion) */

void schema_free(const struct schema *schema, void *object)
{
    for (const struct schema_member *member = schema->members; object && member->name; member++) {
        union field field = field_of(member, object);
        enum schema_kind kind = member->kind;

        if (kind == AS_TEXT || kind == AS_TEXT_OR_NULL || kind == AS_PER_REQUIREMENT)
            g_free(field.object);
        else if (kind == AS_TEXTS)
            g_strfreev(field.texts);
        else if (kind == AS_OBJECT)
            member->of()->free(field.object);
        else if (kind == AS_NUMBERS && field.numbers)
            g_array_unref(field.numbers);
        else if (kind == AS_OBJECTS && field.objects)
            g_ptr_array_unref(field.objects);
    }
    g_free(object);
}
