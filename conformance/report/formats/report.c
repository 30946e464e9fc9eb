#include "report.h"

#include "common/atomic_file.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char *const file_names[] = {"junit.xml", "index.html", "report.json"};

json_t *report_new(json_t *run)
{
    return json_pack("{si so s{si si si si si} s[]}", "format", 1, "run", run, "summary", "pass", 0,
                     "fail", 0, "warn", 0, "unsupported", 0, "error", 0, "tests");
}

void report_count(json_t *report, const json_t *result)
{
    json_t *count =
        json_object_get(json_object_get(report, "summary"), json_text_of(result, "verdict"));

    json_integer_set(count, json_integer_value(count) + 1);
}

void report_add(json_t *report, json_t *result)
{
    report_count(report, result);
    json_array_append_new(json_object_get(report, "tests"), result);
}

long long report_deviations(const json_t *report, const char *kind)
{
    const json_t *tests = json_object_get(report, "tests");
    long long count = 0;

    for (size_t i = 0; i < json_array_size(tests); i++)
        count += text_is(json_text_of(json_array_get(tests, i), "deviation"), kind);
    return count;
}

enum conclusion report_conclusion(const json_t *report)
{
    const json_t *summary = json_object_get(report, "summary");

    if (json_integer_of(summary, "fail") > report_deviations(report, "expected"))
        return DOES_NOT_CONFORM;
    if (json_integer_of(summary, "error") > 0 ||
        json_integer_of(summary, "pass") + json_integer_of(summary, "warn") == 0)
        return NO_VERDICT;
    return CONFORMS;
}

bool report_prepare(const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0 || access(folder, W_OK) != 0)
        return fail(error, "cannot write in the folder '%s': %s", folder, g_strerror(errno));
    for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++) {
        g_autofree char *path = g_build_filename(folder, file_names[i], NULL);

        if (unlink(path) != 0 && errno != ENOENT)
            return fail(error, "cannot replace %s: %s", path, g_strerror(errno));
    }
    return true;
}

static struct atomic_file *atomic_file_file(const char *folder, const char *name, const char *text,
                                            GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(atomic_file_t) draft = atomic_file_open_with_folder(path, error);

    if (draft)
        atomic_file_write(draft, text, strlen(text));
    return draft && atomic_file_close(draft, error) ? g_steal_pointer(&draft) : NULL;
}

/* None gets its name until all are on the disk. */
bool report_save(const json_t *report, const char *folder, GError **error)
{
    g_autofree char *html = report_html(report, folder);
    g_autofree char *junit = report_junit(report);
    g_autofree char *dump = json_dumps(report, JSON_INDENT(2));
    g_autofree char *json = g_strconcat(dump, "\n", NULL);
    const char *const texts[] = {junit, html, json};
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func((GDestroyNotify)atomic_file_free);

    for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++) {
        struct atomic_file *draft = atomic_file_file(folder, file_names[i], texts[i], error);

        if (!draft)
            return false;
        g_ptr_array_add(drafts, draft);
    }
    for (guint i = 0; i < drafts->len; i++) {
        if (!atomic_file_publish(drafts->pdata[i], error))
            return false;
    }
    return true;
}
