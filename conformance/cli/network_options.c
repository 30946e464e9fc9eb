#include "network_options.h"

#include "common/text.h"
#include "network/real/guest.h"

#include <netinet/ether.h>
#include <string.h>

enum {
    MAX_VLAN = 4094,
};

static const char *const fabrics[] = {"sim", "live", "netem", "own", NULL};

void network_options_clear(struct network_options *network_options)
{
    g_free(network_options->fabric);
    g_free(network_options->slack);
    g_free(network_options->interface);
    g_free(network_options->iut_address);
    g_strfreev(network_options->addresses);
    g_free(network_options->iut_mac);
    g_free(network_options->vlan);
}

void network_options_add_entries(struct network_options *network_options, GArray *entries)
{
    const GOptionEntry own[] = {
        {"fabric", 0, 0, G_OPTION_ARG_FILENAME, &network_options->fabric,
         "Virtual time (default), loopback, the kernel's netem, or the IUTs' own network",
         "sim|live|netem|own"},
        {"slack", 0, 0, G_OPTION_ARG_FILENAME, &network_options->slack,
         "On the wall clock: how late the runner may be (default: measured)", "TIME"},
        {"interface", 0, 0, G_OPTION_ARG_FILENAME, &network_options->interface,
         "The IUT is at the other end of this link", "NAME"},
        {"iut-address", 0, 0, G_OPTION_ARG_FILENAME, &network_options->iut_address,
         "Its IP address there", "IP"},
        {"address", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &network_options->addresses,
         "A free one for the runner; at least two, and six for every test", "IP,IP..."},
        {"iut-mac", 0, 0, G_OPTION_ARG_FILENAME, &network_options->iut_mac,
         "Its MAC address (default: ask by ARP or ND)", "MAC"},
        {"vlan", 0, 0, G_OPTION_ARG_FILENAME, &network_options->vlan, "Tag the frames", "N"},
    };

    g_array_append_vals(entries, own, G_N_ELEMENTS(own));
}

void network_options_describe(const struct network_options *network_options, GString *line)
{
    text_append_option(line, "fabric", network_options->fabric);
    text_append_option(line, "slack", network_options->slack);
    text_append_option(line, "interface", network_options->interface);
    text_append_option(line, "iut-address", network_options->iut_address);
    for (char **address = network_options->addresses; address && *address; address++)
        text_append_option(line, "address", *address);
    text_append_option(line, "iut-mac", network_options->iut_mac);
    text_append_option(line, "vlan", network_options->vlan);
}

bool network_options_is_wall(const struct network_options *network_options)
{
    return network_options->interface || text_index(network_options->fabric, fabrics) > 0;
}

const char *network_options_fabric(const struct network_options *network_options)
{
    return network_options->interface ? "interface"
                                      : fabrics[MAX(text_index(network_options->fabric, fabrics),
                                                    0)];
}

static bool read_ip(const char *option, const char *text, struct srdlab_address *address,
                    GError **error)
{
    g_autofree char *with_port = g_strdup_printf(strchr(text, ':') ? "[%s]:1" : "%s:1", text);

    return address_parse(with_port, address) ||
           fail(error, "--%s takes an IP address without a port, not '%s'", option, text);
}

static bool read_addresses(const struct network_options *network_options,
                           struct real_network_options *network, GError **error)
{
    g_autofree char *joined =
        network_options->addresses ? g_strjoinv(",", network_options->addresses) : g_strdup("");
    g_auto(GStrv) words = g_strsplit(joined, ",", MEDIUM_MAX_HOSTS);
    g_autoptr(GHashTable) taken = key_table_new(g_free);

    if (!network_options->iut_address || g_strv_length(words) < 2)
        return fail(error, "--interface needs --iut-address, and with --address at least two free "
                           "addresses of that link");
    if (!read_ip("iut-address", network_options->iut_address, &network->iut_address, error))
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

static bool read_link(const struct network_options *network_options,
                      struct real_network_options *network, GError **error)
{
    struct ether_addr mac;
    uint64_t vlan = 0;

    if (!network_options->interface)
        return !(network_options->iut_address || network_options->addresses ||
                 network_options->iut_mac || network_options->vlan) ||
               fail(error, "--iut-address, --address, --iut-mac and --vlan need --interface");
    if (network_options->fabric && !text_is(network_options->fabric, "live"))
        return fail(error, "with --interface, the network of a test is the fabric 'live'");
    if (network_options->vlan &&
        (!units_count(network_options->vlan, MAX_VLAN, &vlan, NULL) || vlan == 0))
        return fail(error, "--vlan takes a number from 1 to %d", MAX_VLAN);
    if (network_options->iut_mac && !ether_aton_r(network_options->iut_mac, &mac))
        return fail(error, "--iut-mac takes an address such as 02:00:00:00:00:01");
    network->cable = (struct cable_options){network_options->interface,
                                            .knows_mac = network_options->iut_mac != NULL,
                                            .vlan = (uint16_t)vlan};
    if (network_options->iut_mac)
        memcpy(network->cable.mac, &mac, sizeof mac);
    return read_addresses(network_options, network, error);
}

bool network_options_read(const struct network_options *network_options,
                          struct real_network_options *network, GError **error)
{
    network->is_netem = text_is(network_options->fabric, "netem");
    network->is_external = text_is(network_options->fabric, "own");
    network->addresses = g_array_new(false, false, sizeof(struct srdlab_address));
    if (network_options->fabric && text_index(network_options->fabric, fabrics) < 0)
        return fail(error, "--fabric takes sim, live, netem or own, not '%s'",
                    network_options->fabric);
    if (network_options->slack &&
        (!network_options_is_wall(network_options) ||
         !units_time(network_options->slack, 0, &network->slack, NULL) ||
         network->slack < 100 * MICROSECOND || network->slack > 300 * MILLISECOND))
        return fail(error, "--slack is for the wall clock, and takes a time from 100us to 300ms");
    if (!network_options->slack && network_options_is_wall(network_options))
        network->slack = real_network_measure_slack(guest_is_inside());
    return read_link(network_options, network, error);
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
