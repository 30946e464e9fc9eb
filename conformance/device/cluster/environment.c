#include "environment.h"

#include "common/program.h"
#include "device/verbs/variables.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* MPICH looks this PCI address up in the real sysfs, and nearly every machine has a device
 * there. */
#define PCI_DEVICE "sys/0000:00:00.0"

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

static bool make(struct environment *environment, struct entry entry, GError **error)
{
    char *path = g_build_filename(environment->folder, entry.path, NULL);
    bool is_created = entry.kind == FOLDER ? g_mkdir(path, S_IRWXU) == 0
                      : entry.kind == LINK
                          ? symlink(entry.content, path) == 0
                          : g_file_set_contents_full(path, entry.content, -1,
                                                     G_FILE_SET_CONTENTS_NONE, S_IRUSR, NULL);

    g_ptr_array_add(environment->created, path);
    return is_created || fail(error, "cannot make %s: %s", path, g_strerror(errno));
}

static bool make_sysfs(struct environment *environment, unsigned devices, GError **error)
{
    static const struct entry shared[] = {
        {FOLDER, "sys", NULL},
        {FOLDER, "sys/efa", NULL},
        {FOLDER, PCI_DEVICE, NULL},
        {LINK, PCI_DEVICE "/driver", "../efa"},
        {TEXT, PCI_DEVICE "/vendor", "0x1d0f\n"},
        {TEXT, PCI_DEVICE "/device", "0xefa1\n"},
        {FOLDER, "sys/class", NULL},
        {FOLDER, "sys/class/infiniband", NULL},
        {FOLDER, "sys/class/infiniband_verbs", NULL},
        {TEXT, "sys/class/infiniband_verbs/abi_version", "6\n"},
    };
    bool is_created = true;

    for (size_t i = 0; is_created && i < G_N_ELEMENTS(shared); i++)
        is_created = make(environment, shared[i], error);
    for (unsigned i = 0; is_created && i < devices; i++) {
        g_autofree char *folder = g_strdup_printf("sys/class/infiniband/efa_%u", i);
        g_autofree char *link = g_build_filename(folder, "device", NULL);

        is_created =
            make(environment, (struct entry){FOLDER, folder, NULL}, error) &&
            make(environment, (struct entry){LINK, link, "../../../../" PCI_DEVICE}, error);
    }
    return is_created;
}

static void set(struct environment *environment, const char *name, const char *value)
{
    environment->variables = g_environ_setenv(environment->variables, name, value, true);
}

/* Appends to the user's own value, which may name a sanitizer's library that has to come first. */
static void append(struct environment *environment, const char *name, const char *value)
{
    const char *old = g_getenv(name);
    g_autofree char *both = g_strjoin(":", old ? old : "", value, NULL);

    set(environment, name, old && *old ? both : value);
}

static bool preload(struct environment *environment, GError **error)
{
    g_autofree char *library = program_installed(INSTALLED_LIBRARIES, "libsrdlab-verbs.so");
    const char *path = library;

    if (access(library, R_OK) != 0)
        return fail(error, "%s: %s; it is built where libibverbs-dev is installed", library,
                    g_strerror(errno));
    /* LD_PRELOAD cannot hold a path with a space or a colon, so preload a link to the library. */
    if (strpbrk(path, " :")) {
        if (!make(environment, (struct entry){LINK, "libsrdlab-verbs.so", library}, error))
            return false;
        path = environment->created->pdata[environment->created->len - 1];
    }
    append(environment, "LD_PRELOAD", path);
    append(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return !strpbrk(path, " :") ||
           fail(error, "%s cannot be preloaded; set TMPDIR to a path without a space or colon",
                path);
}

bool environment_open(struct environment *environment, unsigned devices, bool is_one_per_rank,
                      GError **error)
{
    g_autoptr(GError) cause = NULL;

    *environment = (struct environment){g_dir_make_tmp("srdlab-XXXXXX", &cause), g_get_environ(),
                                        g_ptr_array_new_with_free_func(g_free)};
    if (!environment->folder)
        return fail(error, "%s", cause->message);
    g_autofree char *sysfs = g_build_filename(environment->folder, "sys", NULL);
    g_autofree char *count = g_strdup_printf("%u", devices);

    set(environment, CLUSTER_VARIABLE, environment->folder);
    set(environment, COUNT_VARIABLE, count);
    set(environment, "SYSFS_PATH", sysfs);
    if (is_one_per_rank)
        set(environment, CHOICE_VARIABLE, CHOICE_BY_RANK);
    return make_sysfs(environment, devices, error) && preload(environment, error);
}

void environment_close(struct environment *environment)
{
    for (guint i = environment->created->len; i-- > 0;)
        (void)g_remove(environment->created->pdata[i]);
    if (environment->folder)
        g_rmdir(environment->folder);
    g_ptr_array_unref(environment->created);
    g_strfreev(environment->variables);
    g_free(environment->folder);
}
