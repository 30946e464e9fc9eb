#include "stage.h"

#include "common/program.h"
#include "device/verbs/variables.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* MPICH looks the address up in the real sysfs, where nearly every machine has this one. */
#define CARD "sys/0000:00:00.0"

enum kind {
    FOLDER,
    TEXT,
    LINK,
};

struct entry {
    enum kind kind;
    const char *path;
    const char *content;
};

static bool make(struct stage *stage, struct entry entry, GError **error)
{
    char *path = g_build_filename(stage->folder, entry.path, NULL);
    bool is_made = entry.kind == FOLDER ? g_mkdir(path, S_IRWXU) == 0
                   : entry.kind == LINK
                       ? symlink(entry.content, path) == 0
                       : g_file_set_contents_full(path, entry.content, -1, G_FILE_SET_CONTENTS_NONE,
                                                  S_IRUSR, NULL);

    g_ptr_array_add(stage->made, path);
    return is_made || fail(error, "cannot make %s: %s", path, g_strerror(errno));
}

static bool make_sysfs(struct stage *stage, unsigned devices, GError **error)
{
    static const struct entry shared[] = {
        {FOLDER, "sys", NULL},
        {FOLDER, "sys/efa", NULL},
        {FOLDER, CARD, NULL},
        {LINK, CARD "/driver", "../efa"},
        {TEXT, CARD "/vendor", "0x1d0f\n"},
        {TEXT, CARD "/device", "0xefa1\n"},
        {FOLDER, "sys/class", NULL},
        {FOLDER, "sys/class/infiniband", NULL},
        {FOLDER, "sys/class/infiniband_verbs", NULL},
        {TEXT, "sys/class/infiniband_verbs/abi_version", "6\n"},
    };
    bool is_made = true;

    for (size_t i = 0; is_made && i < G_N_ELEMENTS(shared); i++)
        is_made = make(stage, shared[i], error);
    for (unsigned i = 0; is_made && i < devices; i++) {
        g_autofree char *folder = g_strdup_printf("sys/class/infiniband/efa_%u", i);
        g_autofree char *link = g_build_filename(folder, "device", NULL);

        is_made = make(stage, (struct entry){FOLDER, folder, NULL}, error) &&
                  make(stage, (struct entry){LINK, link, "../../../../" CARD}, error);
    }
    return is_made;
}

static void set(struct stage *stage, const char *name, const char *value)
{
    stage->environment = g_environ_setenv(stage->environment, name, value, true);
}

/* After what the user has, which may be a sanitizer's library or a wish of their own. */
static void append(struct stage *stage, const char *name, const char *value)
{
    const char *old = g_getenv(name);
    g_autofree char *both = g_strjoin(":", old ? old : "", value, NULL);

    set(stage, name, old && *old ? both : value);
}

static bool preload(struct stage *stage, GError **error)
{
    g_autofree char *library = program_place(PLACE_LIBRARIES, "libsrdlab-verbs.so");
    const char *path = library;

    if (access(library, R_OK) != 0)
        return fail(error, "%s: %s; it is built where libibverbs-dev is installed", library,
                    g_strerror(errno));
    /* LD_PRELOAD has no way to hold these. */
    if (strpbrk(path, " :")) {
        if (!make(stage, (struct entry){LINK, "libsrdlab-verbs.so", library}, error))
            return false;
        path = stage->made->pdata[stage->made->len - 1];
    }
    append(stage, "LD_PRELOAD", path);
    append(stage, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return !strpbrk(path, " :") ||
           fail(error, "%s cannot be preloaded; set TMPDIR to a path without a space or colon",
                path);
}

bool stage_open(struct stage *stage, unsigned devices, bool is_one_per_rank, GError **error)
{
    g_autoptr(GError) cause = NULL;

    *stage = (struct stage){g_dir_make_tmp("srdlab-XXXXXX", &cause), g_get_environ(),
                            g_ptr_array_new_with_free_func(g_free)};
    if (!stage->folder)
        return fail(error, "%s", cause->message);
    g_autofree char *sysfs = g_build_filename(stage->folder, "sys", NULL);
    g_autofree char *count = g_strdup_printf("%u", devices);

    set(stage, CLUSTER_VARIABLE, stage->folder);
    set(stage, COUNT_VARIABLE, count);
    set(stage, "SYSFS_PATH", sysfs);
    if (is_one_per_rank)
        set(stage, CHOICE_VARIABLE, CHOICE_BY_RANK);
    return make_sysfs(stage, devices, error) && preload(stage, error);
}

void stage_close(struct stage *stage)
{
    for (guint i = stage->made->len; i-- > 0;)
        (void)g_remove(stage->made->pdata[i]);
    if (stage->folder)
        g_rmdir(stage->folder);
    g_ptr_array_unref(stage->made);
    g_strfreev(stage->environment);
    g_free(stage->folder);
}
