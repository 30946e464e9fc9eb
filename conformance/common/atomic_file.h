/* An output file that gets its name only once it is whole. Until then it is PATH.XXXXXX.part. */
#ifndef COMMON_ATOMIC_FILE_H
#define COMMON_ATOMIC_FILE_H

#include "error.h"

#include <stdio.h>

struct atomic_file {
    FILE *file;
    char *path;
    char *target;  /* the path, past any symbolic links */
    char *scratch; /* the temporary name; NULL for a pipe or device, written directly */
    int problem;   /* the first errno value */
};

struct atomic_file *atomic_file_open(const char *path, GError **error);

/* Like atomic_file_open, but makes the folder first. */
struct atomic_file *atomic_file_open_with_folder(const char *path, GError **error);

/* A failure is remembered, and atomic_file_close reports it. */
void atomic_file_write(struct atomic_file *output, const void *bytes, size_t size);

/* True if every byte was written. */
bool atomic_file_close(struct atomic_file *output, GError **error);

/* Closes it if need be, and replaces the target in one step. */
bool atomic_file_publish(struct atomic_file *output, GError **error);

/* Deletes the temporary file, unless it was published. */
void atomic_file_free(struct atomic_file *output);

typedef struct atomic_file atomic_file_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(atomic_file_t, atomic_file_free)

#endif
