/* What an IUT speaks, and what it tells of its sends. */
#ifndef COMMON_PROFILE_H
#define COMMON_PROFILE_H

enum profile {
    PROFILE_WIRE,
    PROFILE_SERVICE,
};

enum completions {
    COMPLETIONS_EACH,
    COMPLETIONS_DRAIN,
    COMPLETIONS_NONE,
};

/* By those; each ends with NULL. */
extern const char *const profile_names[];
extern const char *const completions_names[];

#endif
