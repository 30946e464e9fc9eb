#include "raw_sockets.h"

#include "capture/ip.h"
#include "common/process_tree.h"
#include "common/text.h"

/* Columns of /proc/net/raw. */
enum {
    LOCAL_ADDRESS = 1, /* "ADDRESS:PROTOCOL", both in hexadecimal */
    INODE = 9,
};

enum {
    HEXADECIMAL = 16,
};

static bool process_holds(const char *pid, const char *socket_name)
{
    g_autofree char *folder = g_build_filename("/proc", pid, "fd", NULL);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    const char *descriptor;

    while (descriptors && (descriptor = g_dir_read_name(descriptors))) {
        g_autofree char *path = g_build_filename(folder, descriptor, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);

        if (text_is(target, socket_name))
            return true;
    }
    return false;
}

static bool descendant_holds(const char *inode)
{
    g_autofree char *socket_name = g_strdup_printf("socket:[%s]", inode);
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    const char *pid;

    while (processes && (pid = g_dir_read_name(processes))) {
        if (process_tree_is_descendant(pid) && process_holds(pid, socket_name))
            return true;
    }
    return false;
}

static bool is_among(uint32_t ip, const struct srdlab_address *addresses, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (address_socket_name(&addresses[i]).sin_addr.s_addr == ip)
            return true;
    }
    return false;
}

static unsigned protocol_in(const char *line, const struct srdlab_address *addresses,
                            unsigned count)
{
    g_auto(GStrv) columns = text_words(line);
    char *colon;

    if (g_strv_length(columns) <= INODE)
        return 0;
    uint32_t ip = (uint32_t)g_ascii_strtoull(columns[LOCAL_ADDRESS], &colon, HEXADECIMAL);

    if (*colon != ':')
        return 0;
    unsigned protocol = (unsigned)g_ascii_strtoull(colon + 1, NULL, HEXADECIMAL);

    /* What a raw socket of these two sends may be UDP, which the relay carries. */
    if (!ip_can_be_a_transport(protocol) || protocol == IPPROTO_UDP || protocol == IPPROTO_RAW)
        return 0;
    return is_among(ip, addresses, count) || descendant_holds(columns[INODE]) ? protocol : 0;
}

unsigned raw_sockets_find(const struct srdlab_address *addresses, unsigned count)
{
    g_autofree char *table = NULL;
    unsigned protocol = 0;

    if (!g_file_get_contents("/proc/net/raw", &table, NULL, NULL))
        return 0;
    g_auto(GStrv) lines = g_strsplit(table, "\n", 0);

    for (char **line = lines; *line && protocol == 0; line++)
        protocol = protocol_in(*line, addresses, count);
    return protocol;
}
