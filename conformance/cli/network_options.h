/* Interprets the run options that say where a test's packets travel. */
#ifndef CLI_NETWORK_OPTIONS_H
#define CLI_NETWORK_OPTIONS_H

#include "network/real/real_network.h"
#include "run_options.h"

bool network_options_is_real_time(const struct run_options *options);

/* For reports: "sim", "live", "netem", "own" or "interface". */
const char *network_options_fabric(const struct run_options *options);

/* The caller unreferences the addresses, also after an error. */
bool network_options_read(const struct run_options *options, struct real_network_options *network,
                          GError **error);

/* Whether a command line that is not yet parsed would run on the netem fabric. */
bool network_options_wants_netem(char *const *words);

#endif
