#include "suite.h"

#include "common/compare.h"
#include "common/profile.h"
#include "common/text.h"

#include <string.h>

enum {
    MAX_FOLDER_DEPTH = 16,
    MAX_ENTRIES = 1000000, /* in a folder and those below it */
};

/* A folder of tests. Shipped ones are shown and selected by name, so that reports do not depend on
 * where srdlab is installed. */
struct source {
    GPtrArray *suite;
    const char *root;
    const char *traces;
    const char *shipped_as; /* the folder's name, or NULL */
    size_t entries;
};

struct indexed_test {
    struct test test;
    GHashTable *by_name; /* an index of the suite, shared by all its tests */
};

static void free_test(void *pointer)
{
    struct test *test = pointer;
    GHashTable *by_name = ((struct indexed_test *)pointer)->by_name;

    if (g_hash_table_lookup(by_name, test->name) == test)
        g_hash_table_remove(by_name, test->name);
    g_hash_table_unref(by_name);
    g_free(test->name);
    g_free(test->selection);
    scenario_free(test->scenario);
    g_free(test);
}

GPtrArray *suite_new(void)
{
    return g_ptr_array_new_with_free_func(free_test);
}

/* The suite owns the scenario, which is NULL after a parse error, and the selection. */
static bool add(GPtrArray *suite, const char *name, struct scenario *scenario, char *selection,
                GError **error)
{
    const struct indexed_test *first = suite->len > 0 ? suite->pdata[0] : NULL;
    GHashTable *by_name =
        first ? g_hash_table_ref(first->by_name) : g_hash_table_new(g_str_hash, g_str_equal);
    struct indexed_test *indexed = g_new(struct indexed_test, 1);
    struct test *test = &indexed->test;

    *indexed =
        (struct indexed_test){{text_one_line(name), scenario, .selection = selection}, by_name};
    g_ptr_array_add(suite, test);
    if (!scenario)
        return false;
    const struct test *other = g_hash_table_lookup(by_name, test->name);

    if (other)
        return fail(error, "%s and %s would both be the test '%s'; name a folder that holds both",
                    other->scenario->file, scenario->file, test->name);
    g_hash_table_insert(by_name, test->name, test);
    return suite->len <= SUITE_MAX_TESTS ||
           fail(error, "%s: a run has at most %d tests", scenario->file, SUITE_MAX_TESTS);
}

static char *without_extension(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot && dot > path && !strchr(dot, '/') ? g_strndup(path, (size_t)(dot - path))
                                                  : g_strdup(path);
}

static char *filter_words(const char *command, const char *name)
{
    g_autofree char *shown = text_one_line(name);
    g_autofree char *word = text_shell_word(shown);

    return g_strdup_printf("%s --filter %s", command, word);
}

static bool add_file(const struct source *source, const char *path, const char *relative,
                     GError **error)
{
    g_autofree char *name = without_extension(relative);
    g_autofree char *shown =
        source->shipped_as ? g_build_filename(source->shipped_as, relative, NULL) : g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = text_read(path, error);
    g_autofree char *root = text_shell_path(source->root);
    g_autofree char *command =
        source->shipped_as ? g_strdup("run") : g_strconcat("run ", root, NULL);
    const char *const folders[] = {folder, source->traces, NULL};

    return text &&
           add(source->suite, name, scenario_parse(shown, text, folders, error),
               path == source->root ? g_strdup(command) : filter_words(command, name), error);
}

/* Sorted, without hidden files. NULL on error. */
static GPtrArray *list_folder(const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) folder = g_dir_open(path, 0, &cause);
    const char *entry;

    if (!folder) {
        fail(error, "%s", cause->message);
        return NULL;
    }
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);

    while ((entry = g_dir_read_name(folder))) {
        if (*entry != '.')
            g_ptr_array_add(entries, g_strdup(entry));
    }
    g_ptr_array_sort(entries, compare_strings_at);
    return entries;
}

/* Reading a named pipe that happens to be in the folder would block for ever. */
static bool check_regular_file(const char *path, GError **error)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_EXISTS) ||
           fail(error, "%s: not a regular file", path);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_FOLDER_DEPTH */
static bool add_folder(struct source *source, const char *relative, unsigned depth, GError **error)
{
    g_autofree char *folder = g_build_filename(source->root, relative, NULL);
    g_autoptr(GPtrArray) entries = list_folder(folder, error);
    bool added =
        entries && (depth < MAX_FOLDER_DEPTH ||
                    fail(error, "%s: folders nest more than %d deep", folder, MAX_FOLDER_DEPTH));

    for (guint i = 0; added && i < entries->len; i++) {
        g_autofree char *inner = g_build_filename(relative, entries->pdata[i], NULL);
        g_autofree char *path = g_build_filename(source->root, inner, NULL);

        if (++source->entries > MAX_ENTRIES)
            added = fail(error, "%s: the folder holds more than %d files and folders", source->root,
                         MAX_ENTRIES);
        else if (g_file_test(path, G_FILE_TEST_IS_DIR))
            added = add_folder(source, inner, depth + 1, error);
        else if (text_is(strrchr(inner, '.'), ".srd"))
            added = check_regular_file(path, error) && add_file(source, path, inner, error);
    }
    return added;
}

bool suite_add_path(GPtrArray *suite, const char *path, const char *share, GError **error)
{
    g_autofree char *traces = g_build_filename(share, "traces", NULL);
    g_autofree char *base = g_path_get_basename(path);
    struct source source = {suite, path, traces, NULL, 0};
    guint before = suite->len;

    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return add_file(&source, path, base, error);
    return add_folder(&source, "", 0, error) &&
           (suite->len > before || fail(error, "%s: the folder has no .srd file", path));
}

static char *replay_words(const struct replay_request *request, const char *role)
{
    GString *line = g_string_new("replay");

    for (char *const *path = request->paths; *path; path++) {
        g_autofree char *word = strcmp(*path, "-") == 0 ? g_strdup("-") : text_shell_path(*path);

        g_string_append_printf(line, " %s", word);
    }
    selectors_describe(&request->selectors, line);
    text_append_option(line, "device", request->device ? address_show(request->device).text : NULL);
    text_append_option(line, "role", role);
    return g_string_free(line, false);
}

static bool add_recording(GPtrArray *suite, const struct recording *recording,
                          const struct replay_request *request, bool is_shipped, GError **error)
{
    static const char *const no_folders[] = {NULL};
    g_autofree char *base = g_path_get_basename(request->paths[0]);
    g_autofree char *unpacked = g_str_has_suffix(base, ".gz") ? without_extension(base) : NULL;
    g_autofree char *stem = without_extension(unpacked ? unpacked : base);

    for (enum role role = ROLE_RECEIVER; role <= ROLE_SENDER; role++) {
        const char *role_name = role == ROLE_SENDER ? "sender" : "receiver";
        g_autofree char *name = g_strdup_printf("replay/%s/%s", stem, role_name);
        g_autofree char *shown = g_strdup_printf("%s as %s", base, role_name);
        g_autofree char *text =
            request->roles & role
                ? recording_compile(recording, role == ROLE_SENDER, request->device)
                : NULL;

        if (text &&
            !add(suite, name, scenario_parse(shown, text, no_folders, error),
                 is_shipped ? filter_words("run", name) : replay_words(request, role_name), error))
            return false;
    }
    return true;
}

bool suite_add_recording(GPtrArray *suite, const struct recording *recording,
                         const struct replay_request *request, GError **error)
{
    return add_recording(suite, recording, request, false, error);
}

static bool add_shipped_capture(GPtrArray *suite, char *path, GError **error)
{
    struct replay_request request = {(char *[]){path, NULL}, .roles = ROLE_RECEIVER | ROLE_SENDER};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct recording *recording =
        recording_load(request.paths, &request.selectors, warnings, error);
    bool added = recording && add_recording(suite, recording, &request, true, error);

    if (recording)
        recording_free(recording);
    return added;
}

static bool add_shipped_folder(GPtrArray *suite, const char *share, const char *name,
                               GError **error)
{
    g_autofree char *folder = g_build_filename(share, name, NULL);
    g_autofree char *traces = g_build_filename(share, "traces", NULL);

    return add_folder(&(struct source){suite, folder, traces, name, 0}, "", 0, error);
}

/* Gives the profile to the tests that have none yet. */
static void assign_profile(GPtrArray *suite, enum profile profile)
{
    for (guint i = 0; i < suite->len; i++) {
        struct test *test = suite->pdata[i];

        test->profile = test->profile ? test->profile : profile_names[profile];
    }
}

bool suite_add_shipped(GPtrArray *suite, const char *share, GError **error)
{
    g_autofree char *traces = g_build_filename(share, "traces", NULL);
    g_autofree char *captures = g_build_filename(share, "captures", NULL);
    g_autoptr(GPtrArray) entries =
        add_shipped_folder(suite, share, "scenarios", error) ? list_folder(captures, error) : NULL;
    bool added = entries != NULL;

    for (guint i = 0; added && i < entries->len; i++) {
        g_autofree char *path = g_build_filename(captures, entries->pdata[i], NULL);

        if (strstr(entries->pdata[i], ".pcap"))
            added = add_shipped_capture(suite, path, error);
    }
    assign_profile(suite, PROFILE_WIRE);
    added = added && add_shipped_folder(suite, share, "service", error);
    assign_profile(suite, PROFILE_SERVICE);
    /* Their names keep the folder's, since its groups are named like those of SRD. */
    added = added && add_folder(&(struct source){suite, share, traces, "", 0}, "roce", 0, error);
    assign_profile(suite, PROFILE_ROCE);
    return added;
}

bool suite_add_sweeps(GPtrArray *suite, GError **error)
{
    static const char *const no_folders[] = {NULL};
    const struct sweep *sweep;

    for (unsigned i = 0; (sweep = sweep_at(i)); i++) {
        g_autofree char *name = g_strconcat(
            sweep->profile == PROFILE_ROCE ? "roce/sweeps/" : "sweeps/", sweep->name, NULL);
        g_autofree char *text =
            g_strdup_printf("profile %s\ntitle %s\n%swait 0\n", profile_names[sweep->profile],
                            sweep->title, sweep->has_network ? "hosts a b\n" : "");

        if (!add(suite, name, scenario_parse(GENERATED_FILE, text, no_folders, error),
                 filter_words("run --full", name), error))
            return false;
        struct test *test = suite->pdata[suite->len - 1];

        test->sweep = sweep;
        test->profile = profile_names[sweep->profile];
        test->scenario->capabilities = sweep->needs;
    }
    return true;
}

char **suite_requirement_ids(const struct test *test)
{
    const GPtrArray *rules = test->scenario->rules;
    char **ids = g_new0(char *, rules->len + 1);

    for (guint i = 0; i < rules->len; i++)
        ids[i] = g_strdup(((const struct requirement *)rules->pdata[i])->id);
    return ids;
}
