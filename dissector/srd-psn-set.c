// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-psn-set.h"

#include <wsutil/bits_ctz.h>

enum {
    WORD_BITS = 64,
    PAGE_WORDS = 64,
    PAGE_BITS = WORD_BITS * PAGE_WORDS,
};

typedef struct {
    uint64_t number;
    uint64_t words[PAGE_WORDS];
} page_t;

static page_t *find_page(const srd_psn_set_t *set, uint64_t psn)
{
    uint64_t number = psn / PAGE_BITS;
    return set->pages != NULL ? wmem_map_lookup(set->pages, &number) : NULL;
}

static page_t *ensure_page(srd_psn_set_t *set, uint64_t psn)
{
    page_t *page = find_page(set, psn);
    if (page != NULL) {
        return page;
    }
    if (set->pages == NULL) {
        set->pages = wmem_map_new(wmem_file_scope(), wmem_int64_hash, g_int64_equal);
    }
    page = wmem_new0(wmem_file_scope(), page_t);
    page->number = psn / PAGE_BITS;
    wmem_map_insert(set->pages, &page->number, page);
    return page;
}

static uint64_t *word_of(page_t *page, uint64_t psn)
{
    return &page->words[psn % PAGE_BITS / WORD_BITS];
}

// The bits of the word that holds `first` which lie in the span.
static uint64_t mask_of(uint64_t first, uint64_t last)
{
    uint64_t mask = UINT64_MAX << first % WORD_BITS;
    if (first / WORD_BITS == last / WORD_BITS) {
        mask &= UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
    }
    return mask;
}

static uint64_t next_multiple(uint64_t psn, uint64_t step)
{
    return psn - psn % step + step;
}

void srd_psn_set_add(srd_psn_set_t *set, uint64_t first, uint64_t last)
{
    for (uint64_t start = first; start <= last; start = next_multiple(start, PAGE_BITS)) {
        page_t *page = ensure_page(set, start);
        uint64_t end = MIN(last, next_multiple(start, PAGE_BITS) - 1);
        for (uint64_t psn = start; psn <= end; psn = next_multiple(psn, WORD_BITS)) {
            *word_of(page, psn) |= mask_of(psn, end);
        }
    }
}

void srd_psn_set_remove(srd_psn_set_t *set, uint64_t psn)
{
    page_t *page = find_page(set, psn);
    if (page != NULL) {
        *word_of(page, psn) &= ~mask_of(psn, psn);
    }
}

bool srd_psn_set_find(const srd_psn_set_t *set, uint64_t first, uint64_t last, uint64_t *found)
{
    for (uint64_t start = first; start <= last; start = next_multiple(start, PAGE_BITS)) {
        page_t *page = find_page(set, start);
        if (page == NULL) {
            continue;
        }
        uint64_t end = MIN(last, next_multiple(start, PAGE_BITS) - 1);
        for (uint64_t psn = start; psn <= end; psn = next_multiple(psn, WORD_BITS)) {
            uint64_t members = *word_of(page, psn) & mask_of(psn, end);
            if (members != 0) {
                *found = psn - psn % WORD_BITS + (uint64_t)ws_ctz(members);
                return true;
            }
        }
    }
    return false;
}
