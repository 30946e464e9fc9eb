#include "merge.h"

#include "common/atomic_file.h"
#include "common/json.h"
#include "common/text.h"
#include "report.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_VALUES = 1 << 24, /* of JSON, in one report */
};

struct merger {
    json_t *report;
    json_t *folders; /* by the test's name, as an index */
    char *const *paths;
};

static const char *const evidence[] = {"transcript", "capture"};

static bool check_evidence(const char *name, const char *folder, GError **error)
{
    g_autofree char *inside = g_canonicalize_filename(name, "/root");
    g_autofree char *path = g_build_filename(folder, name, NULL);

    if (!*name)
        return true;
    if (!g_str_has_prefix(inside, "/root/") || strcmp(inside + strlen("/root/"), name) != 0)
        return fail(error, "%s: '%.200s' is not a plain path inside the folder", folder, name);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           fail(error, "%s: '%.200s' is missing, or not a regular file", folder, name);
}

static bool copy_stream(FILE *source, const char *name, const char *target, GError **error)
{
    g_autoptr(atomic_file_t) draft = atomic_file_open_with_folder(target, error);
    char block[BUFSIZ];

    if (!draft)
        return false;
    while (!draft->problem && !feof(source) && !ferror(source))
        atomic_file_write(draft, block, fread(block, 1, sizeof block, source));
    return ferror(source) ? fail(error, "%s: %s", name, g_strerror(errno))
                          : atomic_file_publish(draft, error);
}

static bool copy_file(const char *name, const char *from, const char *to, GError **error)
{
    g_autofree char *path = g_build_filename(from, name, NULL);
    g_autofree char *target = g_build_filename(to, name, NULL);
    FILE *source = fopen(path, "rbe");

    if (!source)
        return fail(error, "%s: %s", path, g_strerror(errno));
    bool copied = copy_stream(source, path, target, error);

    (void)fclose(source);
    return copied;
}

static bool copy_evidence(const struct merger *merger, const char *out, GError **error)
{
    const json_t *tests = json_object_get(merger->report, "tests");

    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *result = json_array_get(tests, i);
        const char *from =
            merger->paths[json_integer_of(merger->folders, json_text_of(result, "name"))];

        for (size_t kind = 0; kind < G_N_ELEMENTS(evidence); kind++) {
            const char *name = json_text_of(result, evidence[kind]);

            if (*name && !copy_file(name, from, out, error))
                return false;
        }
    }
    return true;
}

static bool add_result(struct merger *merger, json_t *result, size_t index, GError **error)
{
    const char *folder = merger->paths[index];
    const char *name = json_text_of(result, "name");

    if (json_object_get(merger->folders, name))
        return fail(error, "%s: the test '%.200s' is in an earlier report too", folder, name);
    json_object_set_new(merger->folders, name, json_count(index));
    json_array_append(json_object_get(merger->report, "tests"), result);
    for (size_t kind = 0; kind < G_N_ELEMENTS(evidence); kind++) {
        if (!check_evidence(json_text_of(result, evidence[kind]), folder, error))
            return false;
    }
    return true;
}

static json_t *load(const char *path, GError **error)
{
    g_autofree char *text = text_read(path, error);
    json_error_t problem;

    if (!text)
        return NULL;
    if (!json_check_extent(text, strlen(text), MAX_VALUES, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    json_t *report = json_loads(text, 0, &problem);

    if (!report)
        fail(error, "%s: %s", path, problem.text);
    return report;
}

static bool add_report(struct merger *merger, size_t index, GError **error)
{
    g_autofree char *path = g_build_filename(merger->paths[index], "report.json", NULL);
    g_autoptr(json_t) part = load(path, error);
    json_t *run = json_object_get(part, "run");
    json_t *tests = json_object_get(part, "tests");
    const char *verdict;
    json_t *count;

    if (!part)
        return false;
    if (json_integer_of(part, "format") != 1 || !json_is_object(run) || !json_is_array(tests))
        return fail(error, "%s: not a report of format 1", path);
    if (!merger->report)
        merger->report = report_new(json_incref(run));
    if (!json_equal(run, json_object_get(merger->report, "run")))
        return fail(error, "%s: its IUT, seed or settings differ from the first report's", path);
    json_object_foreach (json_object_get(merger->report, "summary"), verdict, count)
        json_integer_set(count, json_integer_value(count) +
                                    json_integer_of(json_object_get(part, "summary"), verdict));
    for (size_t i = 0; i < json_array_size(tests); i++) {
        if (!add_result(merger, json_array_get(tests, i), index, error))
            return false;
    }
    return true;
}

json_t *merge_reports(char *const *folders, const char *out, GError **error)
{
    g_autoptr(json_t) by_name = json_object();
    struct merger merger = {NULL, by_name, folders};
    bool is_sound = true;

    for (size_t i = 0; is_sound && folders[i]; i++)
        is_sound = add_report(&merger, i, error);
    /* An earlier report goes before any of its evidence is replaced. */
    if (is_sound && report_prepare(out, error) && copy_evidence(&merger, out, error))
        return merger.report;
    json_decref(merger.report);
    return NULL;
}
