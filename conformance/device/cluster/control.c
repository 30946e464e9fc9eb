/* Both ends of a cluster's control socket. A command is one datagram of words. The answer is one
 * datagram that begins with DONE or REFUSED. */
#include "internal.h"

#include "common/text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_COMMAND_SIZE = 4096,
    ANSWER_WITHIN_MS = 10000,
    DONE = '+',
    REFUSED = '-',
};

static bool control_address(const char *folder, struct sockaddr_un *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "control", NULL);

    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    return g_strlcpy(name->sun_path, path, sizeof name->sun_path) < sizeof name->sun_path ||
           fail(error, "%s: the path is too long for a socket", path);
}

/* Replaces a socket that a killed cluster left behind, which it knows by a refused connection. */
bool control_open(struct cluster *cluster, GError **error)
{
    struct sockaddr_un name;
    const struct sockaddr *any = (const struct sockaddr *)&name;
    struct stat status;

    if (!control_address(cluster->options.folder, &name, error))
        return false;
    int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (connect(control, any, sizeof name) != 0 && errno == ECONNREFUSED &&
        lstat(name.sun_path, &status) == 0 && S_ISSOCK(status.st_mode))
        g_unlink(name.sun_path);
    mode_t mask = umask(S_IRWXG | S_IRWXO);

    if (bind(control, any, sizeof name) == 0) {
        cluster->control = control;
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

static bool execute(struct cluster *cluster, char **words, GString *answer, GError **error)
{
    const struct fabric_counts *counts = fabric_counts(cluster->fabric);
    struct fabric_location place = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    struct netem netem;

    if (text_is(*words, "counts") && !words[1]) {
        g_string_append_printf(answer,
                               "packets %" PRIu64 "\ndropped %" PRIu64 "\nduplicated %" PRIu64
                               "\ncorrupted %" PRIu64 "\nreordered %" PRIu64 "\n",
                               cluster->packets, counts->dropped, counts->duplicated,
                               counts->corrupted, counts->reordered);
        return true;
    }
    if (text_is(*words, "heal") && !words[1]) {
        fabric_heal(cluster->fabric);
        return true;
    }
    if (text_is(*words, "fault") || text_is(*words, "kill")) {
        bool is_rule = text_is(*words, "fault");
        g_autofree char *text = g_strjoinv(" ", words + is_rule);

        return (is_rule ? cluster_add_fault : faults_kill_now)(cluster, text, error);
    }
    if (!text_is(*words++, "netem"))
        return fail(error, "there is no such command; see 'srdlab control --help'");
    if (!fabric_parse_path(&words, cluster->options.paths, &place, error) ||
        !netem_parse(words, &netem, error))
        return false;
    fabric_set_netem(cluster->fabric, place, &netem);
    return true;
}

void control_serve_one(struct cluster *cluster)
{
    char command[MAX_COMMAND_SIZE] = "";
    struct sockaddr_un from;
    socklen_t size = sizeof from;

    if (recvfrom(cluster->control, command, sizeof command - 1, 0, (struct sockaddr *)&from,
                 &size) < 0)
        return;
    g_auto(GStrv) words = text_words(command);
    g_autoptr(GString) answer = g_string_append_c(g_string_new(NULL), DONE);
    g_autoptr(GError) error = NULL;

    if (!execute(cluster, words, answer, &error))
        g_string_printf(answer, "%c%s", REFUSED, error->message);
    sendto(cluster->control, answer->str, answer->len, 0, (const struct sockaddr *)&from, size);
}

char *cluster_send_command(const char *folder, char *const *words, GError **error)
{
    g_autofree char *command = g_strjoinv(" ", (char **)words);
    char answer[MAX_COMMAND_SIZE] = "";
    struct sockaddr_un name;

    if (!control_address(folder, &name, error))
        return NULL;
    struct pollfd control = {socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), POLLIN, 0};

    errno = ETIMEDOUT;
    /* Binding to an empty name makes the kernel pick one, to which the answer is sent. */
    bool is_answered =
        bind(control.fd, (const struct sockaddr *)&name, sizeof name.sun_family) == 0 &&
        connect(control.fd, (const struct sockaddr *)&name, sizeof name) == 0 &&
        send(control.fd, command, strlen(command), 0) >= 0 &&
        poll(&control, 1, ANSWER_WITHIN_MS) > 0 &&
        recv(control.fd, answer, sizeof answer - 1, 0) > 0;

    if (!is_answered)
        fail(error, "no 'srdlab devices' or 'exec' answers at %s: %s", name.sun_path,
             g_strerror(errno));
    else if (*answer != DONE)
        fail(error, "%s", answer + 1);
    close(control.fd);
    return *answer == DONE ? g_strdup(answer + 1) : NULL;
}
