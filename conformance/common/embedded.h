/* Text files that the build puts into the program, with srdlab_embed of cmake/Libraries.cmake. */
#ifndef COMMON_EMBEDDED_H
#define COMMON_EMBEDDED_H

/* An array of these ends with a NULL name. */
struct embedded_file {
    const char *name;
    const unsigned char *text;
};

#endif
