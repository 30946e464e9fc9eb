#include "packet_log.h"

#include "common/text.h"

static const struct logged_host *host_at(const struct packet_log *log,
                                         const struct srdlab_address *address)
{
    for (guint i = 0; i < log->hosts->len; i++) {
        const struct logged_host *host = AT(log->hosts, struct logged_host, i);

        if (address_same_ip(&host->address, address))
            return host;
    }
    return NULL;
}

static const struct logged_host *viewpoint(const struct packet_log *log,
                                           const struct srdlab_address *sender,
                                           const struct srdlab_address *receiver)
{
    const struct logged_host *host = host_at(log, sender);

    return host && host->is_iut ? host : host_at(log, receiver);
}

bool packet_log_shows(const struct packet_log *log, const struct logged_packet *packet,
                      bool is_from_receiver)
{
    const struct logged_host *host = is_from_receiver ? viewpoint(log, &packet->to, &packet->from)
                                                      : viewpoint(log, &packet->from, &packet->to);

    return host == AT(log->hosts, struct logged_host, packet->host);
}

static char *name_of(const struct packet_log *log, const struct srdlab_address *address)
{
    const struct logged_host *host = host_at(log, address);

    return g_strdup(host ? host->name : address_show_ip(address).text);
}

void packet_log_name_flow(const struct packet_log *log, struct history_flow *flow,
                          const struct srdlab_address *sender,
                          const struct srdlab_address *receiver)
{
    g_autofree char *from = name_of(log, sender);
    g_autofree char *to = name_of(log, receiver);

    flow->host = g_strdup(viewpoint(log, sender, receiver)->name);
    g_free(flow->name);
    flow->name = g_strdup_printf("%s to %s, with the frame numbers of %s", from, to, flow->host);
}
