#include "rack/rack.h"

#include "base/text.h"
#include "wall/loopback.h"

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
    PACKETS_AT_A_TIME = 64,
    LONGEST_ORDER = 4096,
    ANSWER_WITHIN_MS = 10000,
    DONE = '+',
    REFUSED = '-',
};

struct rack {
    struct rack_options options;
    struct medium *medium;
    struct agenda *agenda;
    struct fabric *fabric;
    struct launched devices[MEDIUM_MAX_HOSTS];
    int control;
    bool made_folder;
};

static bool name_control(const char *folder, struct sockaddr_un *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "control", NULL);

    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    return g_strlcpy(name->sun_path, path, sizeof name->sun_path) < sizeof name->sun_path ||
           fail(error, "%s: the path is too long for a socket", path);
}

/* One that a killed rack left behind refuses datagrams. */
static bool open_control(struct rack *rack, GError **error)
{
    struct sockaddr_un name;
    const struct sockaddr *any = (const struct sockaddr *)&name;
    struct stat status;

    if (!name_control(rack->options.folder, &name, error))
        return false;
    int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (connect(control, any, sizeof name) != 0 && errno == ECONNREFUSED &&
        lstat(name.sun_path, &status) == 0 && S_ISSOCK(status.st_mode))
        g_unlink(name.sun_path);
    mode_t mask = umask(S_IRWXG | S_IRWXO);

    if (bind(control, any, sizeof name) == 0) {
        rack->control = control;
    } else {
        fail(error, "%s: %s", name.sun_path, g_strerror(errno));
        close(control);
    }
    umask(mask);
    return rack->control >= 0;
}

static void on_arrival(void *context, unsigned host, const struct srdlab_address *from,
                       uint16_t port, GBytes *data)
{
    medium_send(((struct rack *)context)->medium, host, from, port,
                (struct srdlab_bytes){g_bytes_get_data(data, NULL), g_bytes_get_size(data)});
}

static bool start(struct rack *rack, GError **error)
{
    const struct rack_options *options = &rack->options;
    struct layout layout = {options->devices, .has_network = true};

    /* On one port, so that an IP address is all that a peer has to know. */
    for (unsigned i = 0; i < layout.hosts; i++) {
        layout.addresses[i] = address_of_host(i, false);
        layout.addresses[i].port = SRD_DEFAULT_PORT;
    }
    rack->medium = loopback_open(&layout, error);
    rack->fabric = fabric_new(&(struct fabric_options){rack->agenda, options->seed, options->paths,
                                                       layout.hosts, layout.addresses, on_arrival,
                                                       rack, false});
    for (unsigned i = 0; rack->medium && i < layout.hosts; i++) {
        g_autofree char *path =
            g_strdup_printf("%s%s/%u", *options->folder == '@' ? "./" : "", options->folder, i);
        struct launch launch = {
            rack->medium->own[i], &rack->medium->as_peer[i], path, options->mtu, 0,
            options->timers};

        if (!launch_start(&launch, &rack->devices[i], error))
            return false;
    }
    return rack->medium != NULL;
}

struct rack *rack_open(const struct rack_options *options, GError **error)
{
    const struct fabric_place paths = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    struct rack *rack = g_new0(struct rack, 1);

    rack->options = *options;
    rack->control = -1;
    rack->agenda = agenda_new(NULL);
    rack->made_folder = g_mkdir(options->folder, S_IRWXU) == 0;
    if (!open_control(rack, error) || !start(rack, error)) {
        rack_close(rack);
        return NULL;
    }
    if (options->netem)
        fabric_set_netem(rack->fabric, paths, options->netem);
    fabric_set_trace(rack->fabric, paths, options->trace);
    return rack;
}

void rack_close(struct rack *rack)
{
    g_autofree char *control = g_build_filename(rack->options.folder, "control", NULL);

    for (unsigned i = 0; i < rack->options.devices; i++)
        launch_stop(&rack->devices[i]);
    agenda_free(rack->agenda);
    g_clear_pointer(&rack->fabric, fabric_free);
    if (rack->medium)
        rack->medium->close(rack->medium);
    if (rack->control >= 0) {
        close(rack->control);
        g_unlink(control);
    }
    if (rack->made_folder)
        g_rmdir(rack->options.folder);
    g_free(rack);
}

struct srdlab_address rack_address(const struct rack *rack, unsigned device)
{
    return rack->medium->as_peer[device];
}

static bool obey(struct rack *rack, char **words, GString *answer, GError **error)
{
    const struct fabric_counts *counts = fabric_counts(rack->fabric);
    struct fabric_place place = {FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    struct netem netem;

    if (text_is(*words, "counts") && !words[1]) {
        g_string_append_printf(answer,
                               "dropped %" PRIu64 "\nduplicated %" PRIu64 "\ncorrupted %" PRIu64
                               "\nreordered %" PRIu64 "\n",
                               counts->dropped, counts->duplicated, counts->corrupted,
                               counts->reordered);
        return true;
    }
    if (text_is(*words, "heal") && !words[1]) {
        fabric_heal(rack->fabric);
        return true;
    }
    if (!text_is(*words++, "netem"))
        return fail(error, "that is no order; see 'srdlab control --help'");
    if (!fabric_parse_path(&words, rack->options.paths, &place, error) ||
        !netem_parse(words, &netem, error))
        return false;
    fabric_set_netem(rack->fabric, place, &netem);
    return true;
}

static void take_order(struct rack *rack)
{
    char order[LONGEST_ORDER] = "";
    struct sockaddr_un from;
    socklen_t size = sizeof from;

    if (recvfrom(rack->control, order, sizeof order - 1, 0, (struct sockaddr *)&from, &size) < 0)
        return;
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(order, -1));
    g_auto(GStrv) words = g_regex_split_simple("\\s+", valid, 0, 0);
    g_autoptr(GString) answer = g_string_append_c(g_string_new(NULL), DONE);
    g_autoptr(GError) error = NULL;

    if (!obey(rack, words, answer, &error))
        g_string_printf(answer, "%c%s", REFUSED, error->message);
    sendto(rack->control, answer->str, answer->len, 0, (const struct sockaddr *)&from, size);
}

void rack_run(struct rack *rack, int until)
{
    const int descriptors[] = {until, rack->control, rack->medium->descriptor};

    for (uint64_t ready = 0; !(ready & 1);) {
        struct medium_packet packet;

        if (ready & 2)
            take_order(rack);
        for (int i = 0; i < PACKETS_AT_A_TIME && medium_receive(rack->medium, &packet); i++) {
            g_autoptr(GBytes) data = g_bytes_new(packet.data.data, packet.data.size);

            fabric_send(rack->fabric, packet.time, packet.host, packet.from.port, &packet.to, data);
        }
        for (uint64_t now = medium_now(); agenda_next(rack->agenda) <= now;)
            agenda_run_next(rack->agenda);
        ready = medium_wait(descriptors, G_N_ELEMENTS(descriptors), agenda_next(rack->agenda));
    }
}

char *rack_order(const char *folder, char *const *words, GError **error)
{
    g_autofree char *order = g_strjoinv(" ", (char **)words);
    char answer[LONGEST_ORDER] = "";
    struct sockaddr_un name;

    if (!name_control(folder, &name, error))
        return NULL;
    struct pollfd control = {socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), POLLIN, 0};

    errno = ETIMEDOUT;
    /* A name of no length has the kernel pick one, for the answer. */
    bool is_answered =
        bind(control.fd, (const struct sockaddr *)&name, sizeof name.sun_family) == 0 &&
        connect(control.fd, (const struct sockaddr *)&name, sizeof name) == 0 &&
        send(control.fd, order, strlen(order), 0) >= 0 && poll(&control, 1, ANSWER_WITHIN_MS) > 0 &&
        recv(control.fd, answer, sizeof answer - 1, 0) > 0;

    if (!is_answered)
        fail(error, "no 'srdlab devices' answers at %s: %s", name.sun_path, g_strerror(errno));
    else if (*answer != DONE)
        fail(error, "%s", answer + 1);
    close(control.fd);
    return *answer == DONE ? g_strdup(answer + 1) : NULL;
}
