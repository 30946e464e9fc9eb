/* Several capture files as one, such as those that tcpdump or dumpcap rotate through. Files
 * that overlap in time, as those of two hosts do, are merged by time. */
#ifndef CAPTURE_INPUT_H
#define CAPTURE_INPUT_H

#include "reader.h"

struct input_file {
    char *path;
    uint64_t first_time;
    uint64_t frames_before; /* in the files before this one */
    uint64_t frames;
    guint series;    /* the index of the first of the files that were rotated with it */
    bool is_counted; /* `frames` is final */
};

struct input {
    GArray *files;       /* of struct input_file, in the order that they are opened */
    GPtrArray *warnings; /* sentences */
    uint64_t frames;
    uint64_t dropped; /* by the capturing program's own account */
    guint current;    /* the index of the latest frame's file */
    uint64_t number;  /* of the latest frame; the numbers run on from one file to the next */

    /* The rest is private. */
    struct source *opened;
    bool is_sorted;
    guint next_file; /* the first that has not been opened */
    GArray *cursors; /* one for each open file */
};

/* Puts the files in the order of their first frames, unless one is a pipe. Takes `opened`, which
 * is NULL or the source of the only path. */
struct input *input_open(char *const *paths, struct source *opened, GError **error);
void input_free(struct input *input);

/* The frame's number is then `number`. False at the end, or with an error. */
bool input_next(struct input *input, struct frame *frame, GError **error);

/* The file that holds that frame. */
const struct input_file *input_file_of(const struct input *input, uint64_t frame);

void input_warn(struct input *input, const char *format, ...) G_GNUC_PRINTF(2, 3);

void input_copy_warnings(const struct input *input, GPtrArray *warnings);

/* Whether two paths, of which either may be "-", lead to one file. */
bool input_is_same_file(const char *first, const char *second);

/* Whether the path leads to one of the files. */
bool input_includes(const struct input *input, const char *path);

#endif
