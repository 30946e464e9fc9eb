#include "requirements.h"

#include <criterion/criterion.h>

#define ITEM "- **SRD-X-1** (wire; choice) "

Test(requirements, are_read_from_list_items)
{
    g_autoptr(GPtrArray) found = requirements_new();

    cr_assert(
        requirements_parse("x.md", ITEM "A `b` SHOULD [go](y.md)\n  on.\n\nProse.\n", found, NULL));
    const struct requirement *only = found->pdata[0];

    cr_expect(found->len == 1 && !only->is_must);
    cr_expect_str_eq(only->text, "A b SHOULD go on.");
    cr_expect(requirements_find("srd-ack-3")->is_must);
}

Test(requirements, none_can_hide_or_clash)
{
    static const char *const pages[] = {
        "A device MUST work.\n",
        "- **SRD-X-1** (wire) It MUST have an origin.\n",
        ITEM "It has no key word.\n",
        ITEM "It MUST.\n" ITEM "It MUST NOT.\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        g_autoptr(GPtrArray) found = requirements_new();

        cr_expect_not(requirements_parse("x.md", pages[i], found, NULL), "%s", pages[i]);
    }
}
