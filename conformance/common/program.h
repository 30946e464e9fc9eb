/* Finds the running program's files, and raises its limits. */
#ifndef COMMON_PROGRAM_H
#define COMMON_PROGRAM_H

#include <glib.h>

/* Resolves a path relative to the folder of the running program. */
char *program_beside(const char *relative);

enum installed_folder {
    INSTALLED_PROGRAMS,
    INSTALLED_HELPERS,
    INSTALLED_LIBRARIES,
    INSTALLED_SHARE,
};

/* Returns the path of a file of the installation or build tree that this program belongs to. If
 * `name` is NULL, it returns the folder. */
char *program_installed(enum installed_folder folder, const char *name);

/* Raises the limit on open files to 65,536, or to the hard limit if that is lower. */
void program_allow_many_files(void);

#endif
