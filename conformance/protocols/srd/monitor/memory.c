#include "memory.h"

#include <string.h>

/* The state of one byte. */
enum {
    WRITERS = (1 << 12) - 1, /* the number of placements that cover it; it saturates */
    LEASED = 1 << 12, /* a STATELESS_WRITE to it was accepted or expired, and no WRITE since */
    RACED = 1 << 13,  /* two of those have overlapped */
    IN_DOUBT = 1 << 14,
    WAS_WRITTEN = 1 << 15,
};

struct memory {
    uint8_t *bytes;
    uint16_t *states;
    GQueue placements;
};

struct placement {
    GList link;
    struct memory *memory;
    uint64_t arrived_at;
    uint64_t offset;
    size_t size;
    bool is_stateless;
    uint8_t bytes[];
};

struct memory *memory_new(struct srdlab_bytes content)
{
    struct memory *memory = g_new0(struct memory, 1);

    memory->bytes = g_memdup2(content.data, content.size);
    memory->states = g_new0(uint16_t, content.size);
    return memory;
}

void memory_free(struct memory *memory)
{
    while (memory->placements.head)
        g_free(g_queue_pop_head_link(&memory->placements)->data);
    g_free(memory->bytes);
    g_free(memory->states);
    g_free(memory);
}

struct placement *placement_begin(struct host_state *host, struct memory *memory, uint64_t offset,
                                  struct srdlab_bytes bytes, bool is_stateless)
{
    struct placement *placement = g_malloc(sizeof *placement + bytes.size);

    *placement = (struct placement){{.data = placement}, memory,      host->checker.now, offset,
                                    bytes.size,          is_stateless};
    memcpy(placement->bytes, bytes.data, bytes.size);
    g_queue_push_tail_link(&memory->placements, &placement->link);
    for (uint16_t *state = memory->states + offset; bytes.size-- > 0; state++) {
        unsigned writers = *state & WRITERS;

        *state = (uint16_t)((*state | (writers > 0 ? RACED : 0)) + (writers < WRITERS));
    }
    return placement;
}

static void release_bytes(void *owner, void *subject, uint64_t unused)
{
    struct placement *placement = subject;
    uint16_t *states = placement->memory->states + placement->offset;

    (void)owner;
    (void)unused;
    for (size_t i = 0; i < placement->size; i++) {
        unsigned writers = states[i] & WRITERS;

        states[i] = (uint16_t)((states[i] - (writers < WRITERS)) & ~(writers == 1 ? RACED : 0));
    }
    g_queue_unlink(&placement->memory->placements, &placement->link);
    g_free(placement);
}

void placement_end(struct host_state *host, struct placement *placement, uint64_t verdict)
{
    uint16_t *states = placement->memory->states + placement->offset;

    if (verdict == WIRE_ACCEPTED || verdict == NEVER) {
        memcpy(placement->memory->bytes + placement->offset, placement->bytes, placement->size);
        for (size_t i = 0; i < placement->size; i++) {
            bool is_in_doubt = verdict == NEVER || states[i] & RACED;

            states[i] = (uint16_t)((states[i] & ~(IN_DOUBT | LEASED)) | WAS_WRITTEN |
                                   (is_in_doubt ? IN_DOUBT : 0));
        }
    }
    if (placement->is_stateless && (verdict == WIRE_ACCEPTED || verdict == WIRE_EXPIRED)) {
        for (size_t i = 0; i < placement->size; i++)
            states[i] |= LEASED;
    }
    /* Until then, a READ that came before the WRITE may still be answered with the old bytes. */
    host_set_deadline(host, placement->arrived_at + host->timers.ack_delay, release_bytes,
                      placement, 0);
}

static bool is_certain(const struct memory *memory, uint64_t at)
{
    return !(memory->states[at] & (WRITERS | IN_DOUBT));
}

/* The offset of the first byte that is wrong, or NEVER. */
static uint64_t first_difference(const struct memory *memory, uint64_t offset,
                                 struct srdlab_bytes bytes)
{
    if (bytes.size == 0 || memcmp(memory->bytes + offset, bytes.data, bytes.size) == 0)
        return NEVER;
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i] != memory->bytes[offset + i] && is_certain(memory, offset + i))
            return offset + i;
    }
    return NEVER;
}

void memory_check_response(struct host_state *host, const char *rule, const struct memory *memory,
                           uint64_t offset, struct srdlab_bytes bytes, const char *psn)
{
    uint64_t at = first_difference(memory, offset, bytes);

    CHECK(&host->checker, rule, at == NEVER,
          "answered the READ of PSN %s with 0x%02x for byte %" PRIu64
          " of the region, which should be 0x%02x",
          psn, bytes.data[at - offset], at, memory->bytes[at]);
}

static void check_digest(struct host_state *host, const struct memory *memory, uint64_t offset,
                         uint64_t size, uint64_t digest)
{
    if (digest == wire_crc_of((struct srdlab_bytes){memory->bytes + offset, size})) {
        checker_count(&host->checker, "SRD-RDMA-2", VISIBLE_PACKETS);
        return;
    }
    uint64_t at = offset;

    while (at < offset + size && is_certain(memory, at))
        at++;
    if (at < offset + size)
        checker_cannot_check(&host->checker, "SRD-RDMA-2");
    else
        CHECK(&host->checker, "SRD-RDMA-2", false,
              "has other bytes from %" PRIu64 " to %" PRIu64
              " of a region than its accepted WRITEs have left",
              offset, offset + size - 1);
}

void memory_check_peek(struct host_state *host, const struct memory *memory,
                       const struct srdlab_request *request, const struct srdlab_reply *reply)
{
    if (request->digest) {
        check_digest(host, memory, request->offset, request->length, reply->value);
        return;
    }
    uint64_t at = first_difference(memory, request->offset, reply->data);

    if (at != NEVER && memory->states[at] & LEASED)
        CHECK(&host->checker, "SRD-STL-8", false,
              "has 0x%02x in byte %" PRIu64
              " of a region, where the WRITEs that it accepted within "
              "their leases leave 0x%02x",
              reply->data.data[at - request->offset], at, memory->bytes[at]);
    else if (at != NEVER && memory->states[at] & WAS_WRITTEN)
        CHECK(&host->checker, "SRD-RDMA-2", false,
              "has 0x%02x in byte %" PRIu64
              " of a region, where the last accepted WRITE put 0x%02x",
              reply->data.data[at - request->offset], at, memory->bytes[at]);
    else
        CHECK(&host->checker, "SRD-RDMA-3", at == NEVER,
              "has changed byte %" PRIu64 " of a region, which no accepted WRITE covers", at);
}
