#include "network_options.h"

#include "common/text.h"
#include "network/real/guest.h"

#include <netinet/ether.h>
#include <string.h>

enum {
    MAX_VLAN = 4094,
};

static const char *const fabrics[] = {"sim", "live", "netem", "own", NULL};

bool network_options_is_real_time(const struct run_options *options)
{
    return options->interface || text_index(options->fabric, fabrics) > 0;
}

const char *network_options_fabric(const struct run_options *options)
{
    return options->interface ? "interface" : fabrics[MAX(text_index(options->fabric, fabrics), 0)];
}

static bool read_ip(const char *option, const char *text, struct srdlab_address *address,
                    GError **error)
{
    g_autofree char *with_port = g_strdup_printf(strchr(text, ':') ? "[%s]:1" : "%s:1", text);

    return address_parse(with_port, address) ||
           fail(error, "--%s takes an IP address without a port, not '%s'", option, text);
}

static bool read_addresses(const struct run_options *options, struct real_network_options *network,
                           GError **error)
{
    g_autofree char *joined =
        options->addresses ? g_strjoinv(",", options->addresses) : g_strdup("");
    g_auto(GStrv) words = g_strsplit(joined, ",", MEDIUM_MAX_HOSTS);
    g_autoptr(GHashTable) taken = key_table_new(g_free);

    if (!options->iut_address || g_strv_length(words) < 2)
        return fail(error, "--interface needs --iut-address, and with --address at least two free "
                           "addresses of that link");
    if (!read_ip("iut-address", options->iut_address, &network->iut_address, error))
        return false;
    key_table_get(taken, &network->iut_address, 0, sizeof(struct key));
    for (char **word = words; *word; word++) {
        struct srdlab_address address;

        if (!read_ip("address", g_strstrip(*word), &address, error))
            return false;
        if (key_table_find(taken, &address, 0) ||
            address_is_ipv4(&address) != address_is_ipv4(&network->iut_address))
            return fail(error, "--address %s is taken, or not of the IUT's IP version", *word);
        key_table_get(taken, &address, 0, sizeof(struct key));
        g_array_append_val(network->addresses, address);
    }
    return true;
}

static bool read_link(const struct run_options *options, struct real_network_options *network,
                      GError **error)
{
    struct ether_addr mac;
    uint64_t vlan = 0;

    if (!options->interface)
        return !(options->iut_address || options->addresses || options->iut_mac || options->vlan) ||
               fail(error, "--iut-address, --address, --iut-mac and --vlan need --interface");
    if (options->fabric && !text_is(options->fabric, "live"))
        return fail(error, "with --interface, the network of a test is the fabric 'live'");
    if (options->vlan && (!units_count(options->vlan, MAX_VLAN, &vlan, NULL) || vlan == 0))
        return fail(error, "--vlan takes a number from 1 to %d", MAX_VLAN);
    if (options->iut_mac && !ether_aton_r(options->iut_mac, &mac))
        return fail(error, "--iut-mac takes an address such as 02:00:00:00:00:01");
    network->cable = (struct cable_options){
        options->interface, .knows_mac = options->iut_mac != NULL, .vlan = (uint16_t)vlan};
    if (options->iut_mac)
        memcpy(network->cable.mac, &mac, sizeof mac);
    return read_addresses(options, network, error);
}

bool network_options_read(const struct run_options *options, struct real_network_options *network,
                          GError **error)
{
    network->is_netem = text_is(options->fabric, "netem");
    network->is_external = text_is(options->fabric, "own");
    network->addresses = g_array_new(false, false, sizeof(struct srdlab_address));
    if (options->fabric && text_index(options->fabric, fabrics) < 0)
        return fail(error, "--fabric takes sim, live, netem or own, not '%s'", options->fabric);
    if (options->slack &&
        (!network_options_is_real_time(options) ||
         !units_time(options->slack, 0, &network->slack, NULL) ||
         network->slack < 100 * MICROSECOND || network->slack > 300 * MILLISECOND))
        return fail(error,
                    "--slack is for runs in real time, and takes a time from 100us to 300ms");
    if (!options->slack && network_options_is_real_time(options))
        network->slack = real_network_measure_slack(guest_is_inside());
    return read_link(options, network, error);
}

bool network_options_wants_netem(char *const *words)
{
    bool wants = false;

    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (text_is(*words, "--help") || text_is(*words, "-h") || text_is(*words, "--print"))
            return false;
        wants |= text_is(*words, "--fabric=netem") ||
                 (text_is(*words, "--fabric") && text_is(words[1], "netem"));
    }
    return wants;
}
