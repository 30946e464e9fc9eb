/* The frame of every HTML page, which is one file with nothing to fetch, and its plots. */
#ifndef PAGE_PAGE_H
#define PAGE_PAGE_H

#include "common/json.h"
#include "markup.h"

struct plots {
    const char *data;    /* from history_plot_data */
    const json_t *marks; /* an array that page_add_mark has filled */
    /* The plots that show this statistic of a violation come first. "all" opens every plot, and
     * NULL none. */
    const char *statistic;
    /* If the statistic is of one flow, this frame of this host is in it. Otherwise it is 0. */
    const char *host;
    uint64_t frame;
};

GString *page_new(const char *title);

/* A labelled line at that time, in every plot. */
void page_add_mark(json_t *marks, uint64_t time, const char *label);
void page_add_plots(GString *page, const struct plots *plots);

/* Frees the string, and returns its text. */
char *page_finish(GString *page, bool has_plots);

#endif
