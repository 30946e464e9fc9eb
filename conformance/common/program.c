#include "program.h"

#include <sys/resource.h>

char *program_beside(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : ".");

    return g_canonicalize_filename(relative, g_path_is_absolute(folder) ? folder : NULL);
}

char *program_installed(enum installed_folder folder, const char *name)
{
    static const char *const folders[] = {"bin", "libexec/srdlab", "lib/srdlab", "share/srdlab"};
    g_autofree char *own = program_beside(".");
    g_autofree char *relative =
        g_build_filename(g_str_has_suffix(own, folders[INSTALLED_HELPERS]) ? "../.." : "..",
                         folders[folder], name, NULL);

    return program_beside(relative);
}

void program_allow_many_files(void)
{
    const rlim_t enough = 1 << 16;
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < enough)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){MIN(files.rlim_max, enough), files.rlim_max});
}
