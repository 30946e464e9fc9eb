/* One pass over a capture, which hands each datagram to every protocol that listens. It keeps no
 * frames, so a file of any size will do, or a pipe. */
#ifndef CAPTURE_PASS_H
#define CAPTURE_PASS_H

#include "decapsulate.h"
#include "input.h"
#include "selection.h"

#define SNAP_ADVICE "256 keeps the headers, and only whole packets can be judged"

/* A frame, and its place in the capture. */
struct placed_frame {
    struct frame frame;
    uint64_t number;
    uint64_t time; /* since the first frame */
    guint file;    /* the same for all the files of one rotation */
};

/* The first member of whatever finds one protocol's packets. */
struct listener {
    void (*take)(struct listener *listener, const struct placed_frame *placed,
                 const struct datagram *datagram);
    void (*end)(struct listener *listener);
};

struct pass_options {
    char *const *paths;
    const struct selectors *selectors;
    const char *extract;   /* a file for the frames that are selected, or NULL */
    struct source *opened; /* as for input_open */
};

struct pass {
    struct input *input;
    struct selection selection; /* which each listener applies */
    uint64_t epoch;             /* the first frame's time since 1970 */
    uint64_t duration;          /* to the latest frame */
    uint64_t flows;             /* how many numbers the listeners have given to contexts */
    uint64_t truncated_frames;
    uint64_t extracted;  /* frames written to `extract` */
    bool is_interleaved; /* files were merged by time, so frames came out of their order */

    /* The rest is private. */
    struct extract *extract;
    uint64_t unreadable; /* frames */
    uint32_t unreadable_link;
    uint64_t too_deep;         /* frames */
    uint64_t highest_number;   /* of a frame */
    struct file_clock *clocks; /* one for each file */
    uint64_t clock_offset;     /* added to a frame's time, modulo 2^64 */
};

/* NULL on error. */
struct pass *pass_open(const struct pass_options *options, GError **error);
void pass_free(struct pass *pass);

/* Reads the whole capture. The list ends with NULL. */
bool pass_run(struct pass *pass, struct listener *const *listeners, GError **error);

/* Whether --from and --to include that frame. */
bool pass_spans(const struct pass *pass, uint64_t frame, uint64_t time);

/* Writes a selected frame to the file of --extract, if there is one; see extract_add. */
void pass_extract(struct pass *pass, uint64_t number, const struct frame *frame, bool is_deferred);

/* Fails with the reason for a capture that has no such thing as an "SRD packet". */
bool pass_fail_for_lack_of(const struct pass *pass, const char *what, GError **error);

/* Fails with what a capture has to choose from, after none of its `packets` was selected. `flows`
 * is how many numbers its contexts or connections took, for which `noun` is the protocol's word. */
struct unselected {
    const char *protocol;
    uint64_t packets;
    const char *noun;
    uint64_t flows;
};
bool pass_fail_for_selection(const struct pass *pass, struct unselected found, GError **error);

#endif
