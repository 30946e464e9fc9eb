/* The options that say where a test's packets travel. */
#ifndef CLI_NETWORK_OPTIONS_H
#define CLI_NETWORK_OPTIONS_H

#include "cli.h"
#include "network/real/real_network.h"

/* As given, or NULL. */
struct network_options {
    char *fabric;
    char *slack;
    char *interface;
    char *iut_address;
    char **addresses;
    char *iut_mac;
    char *vlan;
};

void network_options_clear(struct network_options *network_options);

/* To an array of GOptionEntry. */
void network_options_add_entries(struct network_options *network_options, GArray *entries);

/* Appends them to a command line. */
void network_options_describe(const struct network_options *network_options, GString *line);

bool network_options_is_wall(const struct network_options *network_options);

/* For reports: "sim", "live", "netem" or "interface". */
const char *network_options_fabric(const struct network_options *network_options);

/* The caller unreferences the addresses, also after an error. */
bool network_options_read(const struct network_options *network_options,
                          struct real_network_options *network, GError **error);

/* Whether a command line that is not yet parsed would run on the netem fabric. */
bool network_options_wants_netem(char *const *words);

#endif
