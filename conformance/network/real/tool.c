#include "tool.h"

#include "common/process.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Also looks in the sbin folders, which an ordinary user's PATH lacks. Returns NULL with advice if
 * the tool is not installed. */
static char *tool_find(const char *name, GError **error)
{
    static const char *const folders[] = {"/usr/sbin", "/sbin"};
    char *path = g_find_program_in_path(name);

    for (size_t i = 0; !path && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *guess = g_build_filename(folders[i], name, NULL);

        path = g_find_program_in_path(guess);
    }
    if (!path)
        fail(error, "the netem fabric needs '%s', from the package iproute2", name);
    return path;
}

static char *read_back(int file)
{
    size_t size = (size_t)MAX(lseek(file, 0, SEEK_END), 0);
    char *text = g_malloc0(size + 1);

    if (pread(file, text, size, 0) < 0)
        *text = '\0';
    close(file);
    return text;
}

bool tool_start(struct tool *tool, const char *name, const char *option, const char *commands,
                GError **error)
{
    g_autofree char *path = tool_find(name, error);
    char *with_option[] = {path, (char *)option, "-statistics", "-batch", "-", NULL};
    char *without[] = {path, "-batch", "-", NULL};

    if (!path)
        return false;
    int input = memfd_create("commands", MFD_CLOEXEC);

    *tool =
        (struct tool){0, memfd_create("output", MFD_CLOEXEC), memfd_create("errors", MFD_CLOEXEC)};
    const struct process_command command = {
        .words = option ? with_option : without,
        .flags = G_SPAWN_LEAVE_DESCRIPTORS_OPEN, /* which lets GLib avoid a slow fork(2) */
        .streams = (const int[]){input, tool->output, tool->errors},
    };
    bool started = pwrite(input, commands, strlen(commands), 0) < 0
                       ? fail(error, "cannot start %s: %s", path, g_strerror(errno))
                       : process_start(&command, &tool->pid, error);

    close(input);
    if (started)
        return true;
    close(tool->output);
    close(tool->errors);
    *tool = (struct tool){0};
    return false;
}

bool tool_is_running(const struct tool *tool)
{
    return tool->pid != 0 && !process_has_ended(tool->pid);
}

char *tool_finish(struct tool *tool, GError **error)
{
    int status = process_wait(tool->pid);
    g_autofree char *output = read_back(tool->output);
    g_autofree char *errors = read_back(tool->errors);
    g_autofree char *message = text_one_line(g_strstrip(errors));

    *tool = (struct tool){0};
    if (status != 0)
        fail(error, "iproute2 refuses to set up the network: %.300s", message);
    return status == 0 ? g_steal_pointer(&output) : NULL;
}

bool tool_run(const char *name, const char *option, const char *commands, GError **error)
{
    struct tool tool;

    if (!*commands)
        return true;
    g_autofree char *output =
        tool_start(&tool, name, option, commands, error) ? tool_finish(&tool, error) : NULL;

    return output != NULL;
}
