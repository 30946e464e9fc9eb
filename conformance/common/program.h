/* The running program's place and limits. */
#ifndef COMMON_PROGRAM_H
#define COMMON_PROGRAM_H

#include <glib.h>

/* A path counted from its folder. */
char *program_beside(const char *relative);

enum place {
    INSTALLED_PROGRAMS,
    INSTALLED_HELPERS,
    INSTALLED_LIBRARIES,
    INSTALLED_SHARE,
};

/* A file in that folder of the installation or build that it belongs to; for NULL, the folder. */
char *program_installed(enum place place, const char *name);

/* As many as the hard limit allows. */
void program_allow_many_files(void);

#endif
