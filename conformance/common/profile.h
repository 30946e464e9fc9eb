/* The profile that an IUT is tested under, and how it reports the completion of its sends. */
#ifndef COMMON_PROFILE_H
#define COMMON_PROFILE_H

enum profile {
    PROFILE_WIRE,
    PROFILE_SERVICE,
    PROFILE_ROCE,
};

enum completions {
    COMPLETIONS_EACH,
    COMPLETIONS_DRAIN,
    COMPLETIONS_NONE,
};

/* Both are indexed by the enums above, and end with NULL. */
extern const char *const profile_names[];
extern const char *const completions_names[];

#endif
