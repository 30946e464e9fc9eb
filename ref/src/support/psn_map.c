#include "support/psn_map.h"

#include "support/assert.h"
#include "support/number.h"

#include <assert.h>

enum {
    WIDTH = 64, /* The slots in a page, and the pages in the ring: the bits of one word. */
};

static_assert(SRD_MAX_WINDOW <= (WIDTH - 1) * WIDTH, "a window's two ends never share a page");

struct page {
    uint64_t used;                   /* A bitmap of the slots that have a value. Never 0. */
    union srd_psn_slot slots[WIDTH]; /* Indexed by the PSN's lowest six bits. */
};

struct srd_psn_ring {
    uint64_t used;             /* A bitmap of the pages that exist. Never 0. */
    struct page *pages[WIDTH]; /* Indexed by the PSN's next six bits. */
};

static unsigned page_index(uint64_t psn)
{
    return psn / WIDTH % WIDTH;
}

static struct page *page_of(const struct srd_psn_map *map, uint64_t psn)
{
    const struct srd_psn_ring *ring = map->ring;

    return ring && ring->used & srd_bit(page_index(psn)) ? ring->pages[page_index(psn)] : NULL;
}

union srd_psn_slot *srd_psn_map_find(const struct srd_psn_map *map, uint64_t psn)
{
    struct page *page = page_of(map, psn);

    return page && page->used & srd_bit(psn % WIDTH) ? &page->slots[psn % WIDTH] : NULL;
}

static void drop_ring_if_empty(struct srd_psn_map *map, struct srd_pool *pool)
{
    if (map->ring->used)
        return;
    srd_pool_free(pool, map->ring);
    map->ring = NULL;
}

static struct page *add_page(struct srd_psn_map *map, struct srd_pool *pool, uint64_t psn)
{
    if (!map->ring) {
        map->ring = srd_pool_alloc(pool, sizeof *map->ring);
        if (!map->ring)
            return NULL;
        map->ring->used = 0;
    }
    struct page *page = srd_pool_alloc(pool, sizeof *page);

    if (!page) {
        drop_ring_if_empty(map, pool);
        return NULL;
    }
    page->used = 0;
    map->ring->pages[page_index(psn)] = page;
    map->ring->used |= srd_bit(page_index(psn));
    return page;
}

union srd_psn_slot *srd_psn_map_add(struct srd_psn_map *map, struct srd_pool *pool, uint64_t psn)
{
    struct page *page = page_of(map, psn);

    if (!page)
        page = add_page(map, pool, psn);
    if (!page)
        return NULL;
    page->used |= srd_bit(psn % WIDTH);
    return &page->slots[psn % WIDTH];
}

void srd_psn_map_remove(struct srd_psn_map *map, struct srd_pool *pool, uint64_t psn)
{
    SRD_ASSERT(srd_psn_map_find(map, psn));
    struct page *page = map->ring->pages[page_index(psn)];

    page->used &= ~srd_bit(psn % WIDTH);
    if (page->used)
        return;
    srd_pool_free(pool, page);
    map->ring->used &= ~srd_bit(page_index(psn));
    drop_ring_if_empty(map, pool);
}

uint64_t srd_psn_map_next(const struct srd_psn_map *map, uint64_t from, uint64_t end)
{
    if (!map->ring || from >= end)
        return end;
    SRD_ASSERT(end - from <= SRD_MAX_WINDOW);
    const struct page *page = page_of(map, from);
    uint64_t ahead = page ? page->used >> from % WIDTH : 0;

    if (ahead)
        return srd_min(from + srd_lowest_bit(ahead), end);

    /* Rotate the bitmap so that the following page is bit 0. A page that lies behind `from` then
     * seems a whole turn ahead, which is past `end`. */
    uint64_t start = from - from % WIDTH + WIDTH;
    unsigned turn = page_index(start);
    uint64_t used = map->ring->used >> turn | map->ring->used << (WIDTH - turn) % WIDTH;

    start += (uint64_t)srd_lowest_bit(used) * WIDTH;
    return srd_min(start + srd_lowest_bit(map->ring->pages[page_index(start)]->used), end);
}
