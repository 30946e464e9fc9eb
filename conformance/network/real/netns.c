#include "netns.h"

#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

static bool write_to(const char *path, const char *text, GError **error)
{
    return text_write_setting(path, text) ||
           fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

static bool become_root(GError **error)
{
    g_autofree char *user = g_strdup_printf("0 %u 1", geteuid());
    g_autofree char *group = g_strdup_printf("0 %u 1", getegid());

    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        return fail(error, "cannot make a network namespace: %s", g_strerror(errno));
    return write_to("/proc/self/uid_map", user, error) &&
           write_to("/proc/self/setgroups", "deny", error) &&
           write_to("/proc/self/gid_map", group, error);
}

int netns_create(GError **error)
{
    if (unshare(CLONE_NEWNET) != 0 && !become_root(error))
        return -1;
    int netns = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

    if (netns < 0)
        fail(error, "cannot open the network namespace: %s", g_strerror(errno));
    return netns;
}

bool netns_enter(int netns, GError **error)
{
    return setns(netns, CLONE_NEWNET) == 0 ||
           fail(error, "cannot enter a network namespace: %s", g_strerror(errno));
}

bool netns_has_ipv6(void)
{
    return g_file_test("/proc/sys/net/ipv6", G_FILE_TEST_IS_DIR);
}

bool netns_set(const char *setting, const char *value, GError **error)
{
    g_autofree char *path = g_build_filename("/proc/sys/net", setting, NULL);

    return (g_str_has_prefix(setting, "ipv6") && !netns_has_ipv6()) || write_to(path, value, error);
}
