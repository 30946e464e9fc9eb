/* An output file that gets its name only once it is whole. Until then it is PATH.XXXXXX.part. */
#ifndef BASE_DRAFT_H
#define BASE_DRAFT_H

#include "base/error.h"

#include <stdio.h>

struct draft {
    FILE *file;
    char *path;
    char *target;  /* the path, past any symbolic links */
    char *scratch; /* NULL for a pipe or a device, which is written directly */
    int problem;   /* the first errno value */
};

struct draft *draft_open(const char *path, GError **error);

/* The same, making the folder first. */
struct draft *draft_open_with_folder(const char *path, GError **error);

/* Only draft_close tells of a failure. */
void draft_write(struct draft *draft, const void *bytes, size_t size);

/* True if every byte was written. */
bool draft_close(struct draft *draft, GError **error);

/* Closes it if need be, and replaces the target in one step. */
bool draft_publish(struct draft *draft, GError **error);

/* Removes what was not published. */
void draft_free(struct draft *draft);

typedef struct draft draft_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(draft_t, draft_free)

#endif
