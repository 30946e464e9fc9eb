/* What a device's regions have to hold. */
#include "model.h"

#include <string.h>

static void free_region(void *pointer)
{
    struct region *region = pointer;

    g_free(region->bytes);
    g_free(region->is_unknown);
    g_free(region);
}

GHashTable *regions_new(void)
{
    return key_table_new(free_region);
}

void regions_register(struct device *device, const struct srdlab_request *request,
                      const struct srdlab_reply *reply)
{
    struct region *region = key_table_get(device->regions, NULL, request->region, sizeof *region);

    region->rkey = reply->rkey;
    region->address = reply->remote_address;
    region->size = request->data.size;
    region->bytes = g_memdup2(request->data.data, region->size);
    region->is_unknown = g_new0(bool, region->size);
    /* Every QP is in the first protection domain. */
    region->is_readable = request->readable && request->domain == 0;
    region->is_writable = request->writable && request->domain == 0;
}

void regions_deregister(struct device *device, uint64_t handle)
{
    struct region *region = key_table_find(device->regions, NULL, handle);

    region->is_readable = region->is_writable = false;
    for (guint i = 0; i < device->qps->len; i++) {
        struct qp *qp = device->qps->pdata[i];
        const struct responder *responder = &qp->responder;

        /* A request that is under way may or may not get through. */
        if (responder->open == ROCE_WRITE || responder->obligations.length > 0 ||
            responder->waiting.length > 0)
            qp_stop_checking(qp);
    }
}

struct region *regions_find(const struct device *device, uint64_t rkey, uint64_t address,
                            uint64_t length, bool writes)
{
    GHashTableIter iterator;
    void *pointer;

    g_hash_table_iter_init(&iterator, device->regions);
    while (g_hash_table_iter_next(&iterator, &pointer, NULL)) {
        struct region *region = pointer;
        uint64_t offset = address - region->address;

        if (region->rkey == rkey && (writes ? region->is_writable : region->is_readable) &&
            offset <= region->size && length <= region->size - offset)
            return region;
    }
    return NULL;
}

void regions_write(struct region *region, uint64_t address, const uint8_t *bytes, uint64_t size)
{
    uint64_t offset = address - region->address;

    if (size == 0)
        return;
    if (bytes)
        memcpy(region->bytes + offset, bytes, size);
    memset(region->is_unknown + offset, !bytes, size);
    region->is_forgotten = !bytes && size == region->size;
    region->latest[region->changes % CHANGES_KEPT].offset = offset;
    region->latest[region->changes % CHANGES_KEPT].size = size;
    region->changes++;
}

bool regions_has_changed(const struct region *region, uint64_t address, uint64_t size,
                         uint64_t changes)
{
    uint64_t offset = address - region->address;

    if (region->changes - changes > CHANGES_KEPT)
        return true;
    for (uint64_t i = changes; i < region->changes; i++) {
        uint64_t start = region->latest[i % CHANGES_KEPT].offset;

        if (start < offset + size && offset < start + region->latest[i % CHANGES_KEPT].size)
            return true;
    }
    return false;
}

void regions_forget(struct device *device)
{
    GHashTableIter iterator;
    void *pointer;

    g_hash_table_iter_init(&iterator, device->regions);
    while (g_hash_table_iter_next(&iterator, &pointer, NULL)) {
        struct region *region = pointer;

        if (!region->is_forgotten)
            regions_write(region, region->address, NULL, region->size);
    }
}

uint64_t regions_differs_at(const struct region *region, uint64_t address,
                            struct srdlab_bytes bytes)
{
    uint64_t offset = address - region->address;

    for (size_t i = 0; i < bytes.size; i++) {
        if (!region->is_unknown[offset + i] && region->bytes[offset + i] != bytes.data[i])
            return offset + i;
    }
    return NEVER;
}

bool regions_apply_atomic(struct region *region, const struct wire_packet *atomic,
                          uint64_t *original)
{
    const uint64_t *f = atomic->f;
    uint64_t offset = f[F_ADDRESS] - region->address;
    bool is_known = !memchr(region->is_unknown + offset, true, ROCE_ATOMIC_SIZE);
    uint64_t value;

    memcpy(&value, region->bytes + offset, sizeof value);
    *original = GUINT64_FROM_LE(value);
    if (f[R_OPCODE] != ROCE_COMPARE_AND_SWAP)
        value = GUINT64_TO_LE(*original + f[R_OPERAND]);
    else if (*original == f[R_COMPARE])
        value = GUINT64_TO_LE(f[R_OPERAND]);
    regions_write(region, f[F_ADDRESS], is_known ? (const uint8_t *)&value : NULL, sizeof value);
    return is_known;
}

/* Whether the device has certainly made every change that the model has, and no other. */
static bool is_settled(const struct qp *qp)
{
    const struct responder *responder = &qp->responder;

    return responder->waiting.length == 0 && (responder->answered >= responder->written_psn ||
                                              qp_is_overdue(qp, responder->written_at));
}

void regions_check_peek(struct device *device, const struct srdlab_request *peek,
                        struct srdlab_bytes bytes)
{
    const struct region *region = key_table_find(device->regions, NULL, peek->region);
    struct qp *suspect = device->qps->pdata[0];

    for (guint i = 0; i < device->qps->len; i++) {
        struct qp *qp = device->qps->pdata[i];

        if (!is_settled(qp)) {
            checker_cannot_check(&device->checker, "ROCE-RSP-14");
            return;
        }
        suspect = qp->responder.cause.rule ? qp : suspect;
    }
    uint64_t at = regions_differs_at(region, region->address + peek->offset, bytes);

    CHECK_QP(suspect, suspect->responder.cause, "ROCE-RSP-14", at == NEVER,
             "has 0x%02x in byte %" PRIu64 " of a region, which should be 0x%02x",
             bytes.data[at - peek->offset], at, region->bytes[at]);
}
