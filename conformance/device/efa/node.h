/* A card as programs find it: its files in sysfs, and the socket that stands for its uverbs node.
 */
#ifndef EFA_NODE_H
#define EFA_NODE_H

#include "card.h"

/* Makes both in the cluster's folder. Returns NULL on failure. */
struct efa_node *efa_node_open(struct efa_card *card, const char *folder, GError **error);

/* Closes every context of the card. The files stay. */
void efa_node_close(struct efa_node *node);

/* When this is readable, call efa_node_serve. */
int efa_node_descriptor(const struct efa_node *node);

/* Accepts a connection, or handles one request. */
void efa_node_serve(struct efa_node *node);

/* Brings sysfs up to date. */
void efa_node_refresh(struct efa_node *node);

bool efa_node_was_opened(const struct efa_node *node);

#endif
