/* Reads the words that describe a network of switches, and those that change its ports. */
#ifndef MODEL_TOPOLOGY_TEXT_H
#define MODEL_TOPOLOGY_TEXT_H

#include "switches.h"

/* Reads, for example, "leaf-spine leaves=2 spines=4 rate=25gbit". Returns NULL on failure. */
struct topology *topology_read(char **words, unsigned hosts, struct port_settings *initial,
                               GError **error);

/* Reads a name such as "spine3", whether or not a topology has so many. */
bool topology_is_switch_name(const char *word, struct topology_node *node);

struct topology_names {
    const struct topology *topology;
    /* Returns the host of that name, or a number that no host has. */
    unsigned (*find_host)(const void *context, const char *word);
    const void *context;
};

/* Reads the name of a host or a switch, or "*". */
bool topology_read_node(const struct topology_names *names, const char *word,
                        struct topology_node *node, GError **error);

/* Reads what follows "link" or "port", as in "leaf0 spine1 down". The caller has set
 * `is_both_ways`. */
bool topology_read_change(const struct topology_names *names, char **words,
                          struct port_change *change, GError **error);

#endif
