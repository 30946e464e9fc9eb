/* The running program's place and limits. */
#ifndef COMMON_PROGRAM_H
#define COMMON_PROGRAM_H

#include <glib.h>

/* A path counted from its folder. */
char *program_beside(const char *relative);

enum place {
    PLACE_PROGRAMS,
    PLACE_HELPERS,
    PLACE_LIBRARIES,
    PLACE_SHARE,
};

/* A file in that folder of the installation or build that it belongs to; for NULL, the folder. */
char *program_place(enum place place, const char *name);

/* As many as the hard limit allows. */
void program_allow_many_files(void);

#endif
