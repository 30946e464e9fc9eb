#include "requirements.h"

#include "common/embedded.h"
#include "common/text.h"

#include <string.h>

extern const struct embedded_file spec_pages[];
extern const struct embedded_file roce_pages[];

/* A list item and its indented continuation lines; spec/README.md describes the form. */
static const char item_pattern[] =
    "^- \\*\\*((?:SRD|ROCE)-[A-Z]+-[0-9]+)\\*\\* \\((wire|service|tunnel|roce); "
    "(published|choice|source|lumina|commit|memory)\\) (.*(?:\\n  .*)*)";

static void free_requirement(void *pointer)
{
    struct requirement *requirement = pointer;

    g_free(requirement->id);
    g_free(requirement->profile);
    g_free(requirement->origin);
    g_free(requirement->text);
    g_free(requirement->page);
    g_free(requirement);
}

GPtrArray *requirements_new(void)
{
    return g_ptr_array_new_with_free_func(free_requirement);
}

static const struct requirement *find_in(const GPtrArray *requirements, const char *id)
{
    for (guint i = 0; i < requirements->len; i++) {
        const struct requirement *requirement = requirements->pdata[i];

        if (text_is(id, requirement->id))
            return requirement;
    }
    return NULL;
}

static bool has_key_word(const char *text)
{
    return strstr(text, "MUST") || strstr(text, "SHOULD");
}

/* One line, without code marks or link targets. */
static char *plain(const char *markdown)
{
    g_autoptr(GRegex) marks = g_regex_new("`|\\[|\\]\\([^)]*\\)|\\n ", 0, 0, NULL);

    return g_regex_replace_literal(marks, markdown, -1, 0, "", 0, NULL);
}

static bool add(const char *page, const GMatchInfo *match, GPtrArray *requirements, GError **error)
{
    struct requirement *requirement = g_new0(struct requirement, 1);
    g_autofree char *markdown = g_match_info_fetch(match, 4);

    requirement->id = g_match_info_fetch(match, 1);
    requirement->profile = g_match_info_fetch(match, 2);
    requirement->origin = g_match_info_fetch(match, 3);
    requirement->text = plain(markdown);
    requirement->page = g_strdup(page);
    requirement->is_must = strstr(markdown, "MUST") != NULL;
    g_ptr_array_add(requirements, requirement);
    if (find_in(requirements, requirement->id) != requirement)
        return fail(error, "%s: %s stands twice", page, requirement->id);
    if (!has_key_word(markdown))
        return fail(error, "%s: %s has no key word", page, requirement->id);
    if (requirement->is_must && text_is(requirement->origin, "memory"))
        return fail(error, "%s: %s rests on memory, so it cannot be a MUST", page, requirement->id);
    return true;
}

bool requirements_parse(const char *page, const char *markdown, GPtrArray *requirements,
                        GError **error)
{
    g_autoptr(GRegex) item = g_regex_new(item_pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(item, markdown, -1, 0, "", 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (has_key_word(rest))
        return fail(error, "%s: a MUST or SHOULD stands outside a requirement", page);
    for (g_regex_match(item, markdown, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        if (!add(page, match, requirements, error))
            return false;
    }
    return true;
}

static GPtrArray *parse_built_in(const struct embedded_file *pages)
{
    GPtrArray *requirements = requirements_new();
    GError *error = NULL;

    for (const struct embedded_file *page = pages; page->name; page++) {
        if (!requirements_parse(page->name, (const char *)page->text, requirements, &error))
            g_error("the built-in spec is broken: %s", error->message);
    }
    return requirements;
}

const GPtrArray *requirements_of_srd(void)
{
    static GPtrArray *all;

    if (!all)
        all = parse_built_in(spec_pages);
    return all;
}

const GPtrArray *requirements_of_roce(void)
{
    static GPtrArray *all;

    if (!all)
        all = parse_built_in(roce_pages);
    return all;
}

const GPtrArray *requirements_all(void)
{
    static GPtrArray *all;

    if (!all) {
        all = g_ptr_array_new();
        g_ptr_array_extend(all, (GPtrArray *)requirements_of_srd(), NULL, NULL);
        g_ptr_array_extend(all, (GPtrArray *)requirements_of_roce(), NULL, NULL);
    }
    return all;
}

const struct requirement *requirements_find(const char *id)
{
    return find_in(requirements_all(), id);
}
