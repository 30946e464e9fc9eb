/* The options that say where a test's packets travel. */
#ifndef CLI_SITE_H
#define CLI_SITE_H

#include "cli/cli.h"
#include "wall/ground.h"

/* As given, or NULL. */
struct site {
    char *fabric;
    char *slack;
    char *interface;
    char *iut_address;
    char **addresses;
    char *iut_mac;
    char *vlan;
};

void site_clear(struct site *site);

/* To an array of GOptionEntry. */
void site_add_entries(struct site *site, GArray *entries);

/* Appends them to a command line. */
void site_describe(const struct site *site, GString *line);

bool site_is_wall(const struct site *site);

/* For reports: "sim", "live", "netem" or "interface". */
const char *site_fabric(const struct site *site);

/* The caller unreferences the addresses, also after an error. */
bool site_read(const struct site *site, struct ground_options *ground, GError **error);

/* Whether a command line that is not yet parsed would run on the netem fabric. */
bool site_wants_netem(char *const *words);

#endif
