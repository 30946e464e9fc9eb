#include "psn_map.h"

#include "number.h"

#include <assert.h>

enum {
    WIDTH = 64,
};

static_assert(SRD_MAX_WINDOW <= (WIDTH - 1) * WIDTH, "a window's two ends never share a page");

struct page {
    uint64_t used;
    union srd_psn_slot slots[WIDTH];
};

struct srd_psn_ring {
    uint64_t used;
    struct page *pages[WIDTH];
};

static unsigned page_index(uint64_t psn)
{
    return psn / WIDTH % WIDTH;
}

union srd_psn_slot *srd_psn_map_find(const struct srd_psn_map *map, uint64_t psn)
{
    struct page *page = map->ring ? map->ring->pages[page_index(psn)] : NULL;

    return page && page->used & srd_bit(psn % WIDTH) ? &page->slots[psn % WIDTH] : NULL;
}

static void drop_ring_if_empty(struct srd_psn_map *map, struct srd_heap *heap)
{
    if (map->ring->used)
        return;
    srd_heap_put(heap, map->ring);
    map->ring = NULL;
}

union srd_psn_slot *srd_psn_map_add(struct srd_psn_map *map, struct srd_heap *heap, uint64_t psn)
{
    if (!map->ring)
        map->ring = srd_heap_get(heap, sizeof *map->ring);
    if (!map->ring)
        return NULL;
    struct page **page = &map->ring->pages[page_index(psn)];

    if (!*page)
        *page = srd_heap_get(heap, sizeof **page);
    if (!*page) {
        drop_ring_if_empty(map, heap);
        return NULL;
    }
    map->ring->used |= srd_bit(page_index(psn));
    (*page)->used |= srd_bit(psn % WIDTH);
    return &(*page)->slots[psn % WIDTH];
}

void srd_psn_map_remove(struct srd_psn_map *map, struct srd_heap *heap, uint64_t psn)
{
    struct page **page = &map->ring->pages[page_index(psn)];

    (*page)->used &= ~srd_bit(psn % WIDTH);
    if ((*page)->used)
        return;
    srd_heap_put(heap, *page);
    *page = NULL;
    map->ring->used &= ~srd_bit(page_index(psn));
    drop_ring_if_empty(map, heap);
}

uint64_t srd_psn_map_next(const struct srd_psn_map *map, uint64_t from, uint64_t end)
{
    if (!map->ring || from >= end)
        return end;
    const struct page *page = map->ring->pages[page_index(from)];
    uint64_t ahead = page ? page->used >> from % WIDTH : 0;

    if (ahead)
        return srd_min(from + srd_lowest_bit(ahead), end);

    /* Turn the ring so that the following page is bit 0. A page that lies behind `from` then seems
     * a whole turn ahead, which is past `end`. */
    uint64_t start = from - from % WIDTH + WIDTH;
    unsigned turn = page_index(start);
    uint64_t used = map->ring->used >> turn | map->ring->used << (WIDTH - turn) % WIDTH;

    start += (uint64_t)srd_lowest_bit(used) * WIDTH;
    return srd_min(start + srd_lowest_bit(map->ring->pages[page_index(start)]->used), end);
}
