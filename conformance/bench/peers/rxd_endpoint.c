#include "rxd_endpoint.h"

#include <arpa/inet.h>
#include <glib.h>
#include <rdma/fi_cm.h>
#include <signal.h>

enum {
    COMPLETIONS = 4096,
};

static int find_provider(const struct sockaddr_in *own, struct fi_info **info)
{
    struct fi_info *hints = fi_allocinfo();
    g_autofree char *port = g_strdup_printf("%u", ntohs(own->sin_port));
    char ip[INET_ADDRSTRLEN];

    inet_ntop(AF_INET, &own->sin_addr, ip, sizeof ip);
    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    hints->fabric_attr->prov_name = g_strdup("udp;ofi_rxd");
    int error = fi_getinfo(FI_VERSION(1, 17), ip, port, FI_SOURCE, hints, info);

    fi_freeinfo(hints);
    return error;
}

const char *rxd_open(const struct sockaddr_in *own, struct rxd *rxd)
{
    struct fi_av_attr table = {.type = FI_AV_TABLE};
    struct fi_cq_attr queue = {.size = COMPLETIONS, .format = FI_CQ_FORMAT_MSG};
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fi_info *info;

    /* Debian's libfabric loads PSM, whose handler hides a crash and leaves a file behind. */
    (void)signal(SIGSEGV, SIG_DFL);
    g_setenv("FI_PROVIDER", "udp,ofi_rxd", TRUE);
    int error = find_provider(own, &info);

    error = error ? error : fi_fabric(info->fabric_attr, &fabric, NULL);
    error = error ? error : fi_domain(fabric, info, &domain, NULL);
    error = error ? error : fi_av_open(domain, &table, &rxd->addresses, NULL);
    error = error ? error : fi_cq_open(domain, &queue, &rxd->queue, NULL);
    error = error ? error : fi_endpoint(domain, info, &rxd->endpoint, NULL);
    error = error ? error : fi_ep_bind(rxd->endpoint, &rxd->addresses->fid, 0);
    error = error ? error : fi_ep_bind(rxd->endpoint, &rxd->queue->fid, FI_TRANSMIT | FI_RECV);
    error = error ? error : fi_enable(rxd->endpoint);
    return error ? fi_strerror(-error) : NULL;
}
