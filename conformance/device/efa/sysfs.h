/* The files by which programs find a card and read its counters. They are ordinary files, under
 * "sys" and "dev" in the cluster's folder. */
#ifndef EFA_SYSFS_H
#define EFA_SYSFS_H

#include "objects.h"

/* What the files say now. */
struct sysfs {
    char *port; /* the folder of the card's port */
    struct srd_counters counters;
    bool is_down;
};

/* Call sysfs_close even if this fails. That leaves the files. */
bool sysfs_create(struct sysfs *sysfs, const char *folder, const struct efa_card *card,
                  GError **error);
void sysfs_close(struct sysfs *sysfs);

/* Rewrites the files whose values have changed. */
void sysfs_refresh(struct sysfs *sysfs, const struct efa_card *card);

#endif
