#include "page.h"

#include "common/embedded.h"

#include <inttypes.h>

enum {
    SHA256_SIZE = 32,
};

extern const struct embedded_file page_styles[];
extern const struct embedded_file page_scripts[]; /* none if the build had no dygraphs */

static GString *script_of_plots(void)
{
    GString *script = g_string_new(NULL);

    for (const struct embedded_file *file = page_scripts; file->name; file++)
        g_string_append_printf(script, "%s\n", (const char *)file->text);
    /* A browser's debugger would try to fetch the file that this names. */
    g_string_replace(script, "//# sourceMappingURL=", "// ", 0);
    return script;
}

static char *digest_of_script(void)
{
    g_autoptr(GString) script = script_of_plots();
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[SHA256_SIZE];
    gsize size = sizeof digest;

    g_checksum_update(checksum, (const guchar *)script->str, (gssize)script->len);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* The policy lets only that one script run, whatever text an IUT may get into the page. */
GString *page_new(const char *title)
{
    GString *page = g_string_new("<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n");
    g_autofree char *digest = digest_of_script();

    g_string_append_printf(page,
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                           "'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
                           "<style>\n%s</style>\n",
                           digest, (const char *)page_styles[0].text);
    markup(page, "<title>srdlab: %s</title>\n", title);
    return page;
}

void page_add_mark(json_t *marks, uint64_t time, const char *label)
{
    json_array_append_new(marks, json_pack("{so ss}", "time", json_count(time), "label", label));
}

void page_add_plots(GString *page, const struct plots *plots)
{
    g_autofree char *marks = json_dumps(plots->marks, JSON_COMPACT);

    if (!page_scripts[0].name)
        markup(page, "<p>There are no plots, because srdlab was built without dygraphs.</p>\n");
    else
        markup(page,
               "<div class=\"plots\" data-statistic=\"%s\" data-host=\"%s\" "
               "data-frame=\"%" PRIu64 "\" data-marks=\"%s\" data-histories=\"%s\">"
               "<p class=\"note placeholder\">The plots appear here once the page's script has "
               "drawn them. They need JavaScript.</p></div>\n",
               plots->statistic ? plots->statistic : "", plots->host ? plots->host : "",
               plots->frame, marks, plots->data);
}

char *page_finish(GString *page, bool has_plots)
{
    g_autoptr(GString) script = script_of_plots();

    if (has_plots && script->len > 0)
        g_string_append_printf(page, "<script>%s</script>\n", script->str);
    g_string_append(page, "</html>\n");
    return g_string_free(page, false);
}
