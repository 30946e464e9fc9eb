/* A cluster's control socket, and the commands that come on it. */
#include "internal.h"

#include "common/text.h"
#include "network/model/topology_text.h"
#include "remote.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Replaces a socket that a killed cluster left behind, which it knows by a refused connection. */
bool control_open(struct cluster *cluster, GError **error)
{
    struct sockaddr_un name;
    const struct sockaddr *any = (const struct sockaddr *)&name;
    struct stat status;

    if (!remote_control_address(cluster->options.folder, &name, error))
        return false;
    int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (connect(control, any, sizeof name) != 0 && errno == ECONNREFUSED &&
        lstat(name.sun_path, &status) == 0 && S_ISSOCK(status.st_mode))
        g_unlink(name.sun_path);
    mode_t mask = umask(S_IRWXG | S_IRWXO);

    if (bind(control, any, sizeof name) == 0) {
        cluster->control = control;
        loop_watch(cluster, control, WATCH_CONTROL, 0);
    } else {
        fail(error, "%s: %s", name.sun_path, g_strerror(errno));
        close(control);
    }
    umask(mask);
    return cluster->control >= 0;
}

void control_close(struct cluster *cluster)
{
    g_autofree char *path = g_build_filename(cluster->options.folder, "control", NULL);

    if (cluster->control < 0)
        return;
    close(cluster->control);
    g_unlink(path);
}

static void describe_counts(struct cluster *cluster, GString *answer)
{
    const struct fabric_counts *counts = cluster->network->counts(cluster->network);

    g_string_append_printf(answer,
                           "packets %" PRIu64 "\ndropped %" PRIu64 "\nduplicated %" PRIu64
                           "\ncorrupted %" PRIu64 "\nreordered %" PRIu64 "\n",
                           cluster->packets, counts->dropped, counts->duplicated, counts->corrupted,
                           counts->reordered);
}

/* A device is named by its number, or as programs know it. */
static unsigned find_device(const void *cluster, const char *word)
{
    const char *digits = g_str_has_prefix(word, "efa_") ? word + strlen("efa_") : word;
    uint64_t number = ((const struct cluster *)cluster)->options.devices;

    units_count(digits, MEDIUM_MAX_HOSTS, &number, NULL);
    return (unsigned)number;
}

/* Takes "uplink N" or "downlink N" off the front of the words. */
static bool parse_host_link(const struct cluster *cluster, char ***words,
                            struct fabric_location *place, GError **error)
{
    const char *keyword = *(*words)++;
    const char *device = **words ? *(*words)++ : "";

    place->part = text_is(keyword, "uplink") ? FABRIC_UPLINK : FABRIC_DOWNLINK;
    if (text_is(device, "*"))
        return true;
    place->index = (int)find_device(cluster, device);
    return place->index < (int)cluster->options.devices ||
           fail(error, "'%s' takes a device from 0 to %u, or *", keyword,
                cluster->options.devices - 1);
}

static bool set_netem(struct cluster *cluster, char **words, GError **error)
{
    struct fabric_location place = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    bool is_host_link = text_is(*words, "uplink") || text_is(*words, "downlink");
    struct netem netem;

    return (is_host_link ? parse_host_link(cluster, &words, &place, error)
                         : fabric_parse_path(&words, cluster->options.paths, &place, error)) &&
           netem_parse(words, &netem, error) && faults_set_netem(cluster, place, &netem, error);
}

static bool change_ports(struct cluster *cluster, char **words, GError **error)
{
    const struct topology_names names = {cluster->options.topology, find_device, cluster};
    struct port_change change = {.is_both_ways = text_is(*words, "link")};

    if (!topology_read_change(&names, words + 1, &change, error))
        return false;
    cluster->network->change_ports(cluster->network, &change);
    return true;
}

static bool execute(struct cluster *cluster, char **words, GString *answer, GError **error)
{
    static const char *const actions[] = {"kill", "cut", "down", "up", NULL};
    bool is_rule = text_is(*words, "fault");
    g_autofree char *text = g_strjoinv(" ", words + is_rule);

    if (text_is(*words, "counts") && !words[1]) {
        describe_counts(cluster, answer);
        return true;
    }
    if (text_is(*words, "heal") && !words[1])
        return faults_heal(cluster, error);
    if (is_rule)
        return faults_add(cluster, text, error);
    if (text_index(*words, actions) >= 0)
        return faults_act_now(cluster, text, error);
    if (text_is(*words, "link") || text_is(*words, "port"))
        return change_ports(cluster, words, error);
    if (text_is(*words, "netem"))
        return set_netem(cluster, words + 1, error);
    return fail(error, "there is no such command; see 'srdlab control --help'");
}

void control_serve_one(struct cluster *cluster)
{
    char command[REMOTE_MAX_SIZE] = "";
    struct sockaddr_un from;
    socklen_t size = sizeof from;

    if (recvfrom(cluster->control, command, sizeof command - 1, 0, (struct sockaddr *)&from,
                 &size) < 0)
        return;
    g_auto(GStrv) words = text_words(command);
    g_autoptr(GString) answer = g_string_append_c(g_string_new(NULL), REMOTE_DONE);
    g_autoptr(GError) error = NULL;

    if (!execute(cluster, words, answer, &error))
        g_string_printf(answer, "%c%s", REMOTE_REFUSED, error->message);
    sendto(cluster->control, answer->str, answer->len, 0, (const struct sockaddr *)&from, size);
}
