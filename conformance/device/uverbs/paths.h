/* Leads the paths of the cards in /sys and /dev to the cluster's folder. */
#ifndef UVERBS_PATHS_H
#define UVERBS_PATHS_H

enum {
    PATHS_ROOM = 512,
};

/* Returns the path itself, or another one in `room`. It keeps errno. */
const char *paths_redirect(const char *path, char room[PATHS_ROOM]);

/* The same for a file that is about to be opened. A counter is first brought up to date. */
const char *paths_redirect_to_open(const char *path, char room[PATHS_ROOM]);

#endif
