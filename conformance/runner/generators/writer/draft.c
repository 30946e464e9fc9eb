#include "draft.h"

static void free_case(void *text)
{
    g_string_free(text, TRUE);
}

struct draft *draft_new(void)
{
    struct draft *draft = g_new(struct draft, 1);

    draft->setup = g_string_new(NULL);
    draft->cases = g_ptr_array_new_with_free_func(free_case);
    draft->ending = g_string_new(NULL);
    return draft;
}

void draft_free(struct draft *draft)
{
    g_string_free(draft->setup, TRUE);
    g_ptr_array_unref(draft->cases);
    g_string_free(draft->ending, TRUE);
    g_free(draft);
}

GString *draft_add_case(struct draft *draft)
{
    GString *text = g_string_new(NULL);

    g_ptr_array_add(draft->cases, text);
    return text;
}

char *draft_text(const struct draft *draft, unsigned first, unsigned count)
{
    GString *text = g_string_new(draft->setup->str);

    g_string_append_c(text, '\n');
    for (guint i = 0; i < draft->cases->len; i++) {
        if (i < first || i >= first + count)
            g_string_append(text, ((const GString *)draft->cases->pdata[i])->str);
    }
    g_string_append_printf(text, "\n%s", draft->ending->str);
    return g_string_free(text, FALSE);
}

static unsigned count_lines(const GString *text)
{
    unsigned lines = 0;

    for (const char *at = text->str; *at; at++)
        lines += *at == '\n';
    return lines;
}

unsigned draft_cases_up_to(const struct draft *draft, unsigned line)
{
    unsigned lines = count_lines(draft->setup) + 1;
    unsigned cases = 0;

    while (cases < draft->cases->len && lines < line)
        lines += count_lines(draft->cases->pdata[cases++]);
    return cases;
}
