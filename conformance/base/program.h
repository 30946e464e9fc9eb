/* The running program's place and limits. */
#ifndef BASE_PROGRAM_H
#define BASE_PROGRAM_H

#include <glib.h>

/* A path counted from its folder. */
char *program_beside(const char *relative);

/* As many as the hard limit allows. */
void program_allow_many_files(void);

#endif
