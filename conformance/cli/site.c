#include "cli/site.h"

#include "base/text.h"
#include "wall/guest.h"

#include <netinet/ether.h>
#include <string.h>

enum {
    MAX_VLAN = 4094,
};

static const char *const fabrics[] = {"sim", "live", "netem", "own", NULL};

void site_clear(struct site *site)
{
    g_free(site->fabric);
    g_free(site->slack);
    g_free(site->interface);
    g_free(site->iut_address);
    g_strfreev(site->addresses);
    g_free(site->iut_mac);
    g_free(site->vlan);
}

void site_add_entries(struct site *site, GArray *entries)
{
    const GOptionEntry own[] = {
        {"fabric", 0, 0, G_OPTION_ARG_FILENAME, &site->fabric,
         "Virtual time (default), loopback, the kernel's netem, or the IUTs' own network",
         "sim|live|netem|own"},
        {"slack", 0, 0, G_OPTION_ARG_FILENAME, &site->slack,
         "On the wall clock: how late the runner may be (default: measured)", "TIME"},
        {"interface", 0, 0, G_OPTION_ARG_FILENAME, &site->interface,
         "The IUT is at the other end of this link", "NAME"},
        {"iut-address", 0, 0, G_OPTION_ARG_FILENAME, &site->iut_address, "Its IP address there",
         "IP"},
        {"address", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &site->addresses,
         "A free one for the runner; at least two, and six for every test", "IP,IP..."},
        {"iut-mac", 0, 0, G_OPTION_ARG_FILENAME, &site->iut_mac,
         "Its MAC address (default: ask by ARP or ND)", "MAC"},
        {"vlan", 0, 0, G_OPTION_ARG_FILENAME, &site->vlan, "Tag the frames", "N"},
    };

    g_array_append_vals(entries, own, G_N_ELEMENTS(own));
}

void site_describe(const struct site *site, GString *line)
{
    text_append_option(line, "fabric", site->fabric);
    text_append_option(line, "slack", site->slack);
    text_append_option(line, "interface", site->interface);
    text_append_option(line, "iut-address", site->iut_address);
    for (char **address = site->addresses; address && *address; address++)
        text_append_option(line, "address", *address);
    text_append_option(line, "iut-mac", site->iut_mac);
    text_append_option(line, "vlan", site->vlan);
}

bool site_is_wall(const struct site *site)
{
    return site->interface || text_index(site->fabric, fabrics) > 0;
}

const char *site_fabric(const struct site *site)
{
    return site->interface ? "interface" : fabrics[MAX(text_index(site->fabric, fabrics), 0)];
}

static bool read_ip(const char *option, const char *text, struct srdlab_address *address,
                    GError **error)
{
    g_autofree char *with_port = g_strdup_printf(strchr(text, ':') ? "[%s]:1" : "%s:1", text);

    return address_parse(with_port, address) ||
           fail(error, "--%s takes an IP address without a port, not '%s'", option, text);
}

static bool read_addresses(const struct site *site, struct ground_options *ground, GError **error)
{
    g_autofree char *joined = site->addresses ? g_strjoinv(",", site->addresses) : g_strdup("");
    g_auto(GStrv) words = g_strsplit(joined, ",", MEDIUM_MAX_HOSTS);
    g_autoptr(GHashTable) taken = key_table_new(g_free);

    if (!site->iut_address || g_strv_length(words) < 2)
        return fail(error, "--interface needs --iut-address, and with --address at least two free "
                           "addresses of that link");
    if (!read_ip("iut-address", site->iut_address, &ground->iut_address, error))
        return false;
    key_table_get(taken, &ground->iut_address, 0, sizeof(struct key));
    for (char **word = words; *word; word++) {
        struct srdlab_address address;

        if (!read_ip("address", g_strstrip(*word), &address, error))
            return false;
        if (key_table_find(taken, &address, 0) ||
            address_is_ipv4(&address) != address_is_ipv4(&ground->iut_address))
            return fail(error, "--address %s is taken, or not of the IUT's IP version", *word);
        key_table_get(taken, &address, 0, sizeof(struct key));
        g_array_append_val(ground->addresses, address);
    }
    return true;
}

static bool read_link(const struct site *site, struct ground_options *ground, GError **error)
{
    struct ether_addr mac;
    uint64_t vlan = 0;

    if (!site->interface)
        return !(site->iut_address || site->addresses || site->iut_mac || site->vlan) ||
               fail(error, "--iut-address, --address, --iut-mac and --vlan need --interface");
    if (site->fabric && !text_is(site->fabric, "live"))
        return fail(error, "with --interface, the network of a test is the fabric 'live'");
    if (site->vlan && (!units_count(site->vlan, MAX_VLAN, &vlan, NULL) || vlan == 0))
        return fail(error, "--vlan takes a number from 1 to %d", MAX_VLAN);
    if (site->iut_mac && !ether_aton_r(site->iut_mac, &mac))
        return fail(error, "--iut-mac takes an address such as 02:00:00:00:00:01");
    ground->cable = (struct cable_options){site->interface, .knows_mac = site->iut_mac != NULL,
                                           .vlan = (uint16_t)vlan};
    if (site->iut_mac)
        memcpy(ground->cable.mac, &mac, sizeof mac);
    return read_addresses(site, ground, error);
}

bool site_read(const struct site *site, struct ground_options *ground, GError **error)
{
    ground->is_netem = text_is(site->fabric, "netem");
    ground->is_unseen = text_is(site->fabric, "own");
    ground->addresses = g_array_new(false, false, sizeof(struct srdlab_address));
    if (site->fabric && text_index(site->fabric, fabrics) < 0)
        return fail(error, "--fabric takes sim, live, netem or own, not '%s'", site->fabric);
    if (site->slack && (!site_is_wall(site) || !units_time(site->slack, 0, &ground->slack, NULL) ||
                        ground->slack < 100 * MICROSECOND || ground->slack > 300 * MILLISECOND))
        return fail(error, "--slack is for the wall clock, and takes a time from 100us to 300ms");
    if (!site->slack && site_is_wall(site))
        ground->slack = ground_measure_slack(guest_is_inside());
    return read_link(site, ground, error);
}

bool site_wants_netem(char *const *words)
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
