// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-context.h"

enum {
    HASH_MULTIPLIER = 31
};

typedef struct {
    srd_device_t sender;
    srd_device_t receiver;
    uint64_t name; // A nonce or a token.
} context_key_t;

static wmem_map_t *by_nonce;
static wmem_map_t *by_token;
static wmem_map_t *openings;
static wmem_map_t *devices; // To the first frame that shows each.
static uint32_t stream_count;

static unsigned hash_device(unsigned hash, const srd_device_t *device)
{
    return add_address_to_hash(hash * HASH_MULTIPLIER + device->service_port, &device->ip);
}

static unsigned hash_key(const void *pointer)
{
    const context_key_t *key = pointer;
    return hash_device(hash_device(wmem_int64_hash(&key->name), &key->sender), &key->receiver);
}

static bool same_device(const srd_device_t *a, const srd_device_t *b)
{
    return a->service_port == b->service_port && addresses_equal(&a->ip, &b->ip);
}

static gboolean same_key(const void *left, const void *right)
{
    const context_key_t *a = left;
    const context_key_t *b = right;
    return a->name == b->name && same_device(&a->sender, &b->sender) &&
           same_device(&a->receiver, &b->receiver);
}

static unsigned hash_device_key(const void *device)
{
    return hash_device(0, device);
}

static gboolean same_device_key(const void *left, const void *right)
{
    return same_device(left, right);
}

void srd_contexts_init(void)
{
    devices = wmem_map_new(wmem_file_scope(), hash_device_key, same_device_key);
    by_nonce = wmem_map_new(wmem_file_scope(), hash_key, same_key);
    by_token = wmem_map_new(wmem_file_scope(), hash_key, same_key);
    openings = wmem_map_new(wmem_file_scope(), hash_key, same_key);
    stream_count = 0;
}

static context_key_t key_of(const srd_datagram_t *datagram, const srd_packet_t *packet,
                            srd_field_t name)
{
    // SRD-PKT-7: the UDP source port is no part of an address.
    srd_device_t from = {datagram->source, (uint16_t)packet->value[SRD_F_SERVICE_PORT]};
    srd_device_t to = {datagram->destination, datagram->destination_port};
    if (srd_is_request(packet)) {
        return (context_key_t){from, to, packet->value[name]};
    }
    return (context_key_t){to, from, packet->value[name]};
}

static void copy_device(srd_device_t *to, const srd_device_t *from)
{
    copy_address_wmem(wmem_file_scope(), &to->ip, &from->ip);
    to->service_port = from->service_port;
}

void srd_note_device(const srd_device_t *device, uint32_t frame)
{
    if (!wmem_map_contains(devices, device)) {
        srd_device_t *key = wmem_new(wmem_file_scope(), srd_device_t);
        copy_device(key, device);
        wmem_map_insert(devices, key, wmem_memdup(wmem_file_scope(), &frame, sizeof frame));
    }
}

bool srd_device_seen_before(const srd_device_t *device, uint32_t frame)
{
    const uint32_t *first = wmem_map_lookup(devices, device);
    return first != NULL && *first < frame;
}

static srd_context_t *start_context(const context_key_t *key)
{
    srd_context_t *context = wmem_new0(wmem_file_scope(), srd_context_t);
    context->stream = stream_count++;
    copy_device(&context->sender, &key->sender);
    copy_device(&context->receiver, &key->receiver);
    context->requests = wmem_map_new(wmem_file_scope(), wmem_int64_hash, g_int64_equal);
    return context;
}

// The addresses of a context last as long as the file; those of a datagram do not.
static context_key_t *keep_key(const srd_context_t *context, uint64_t name)
{
    context_key_t *key = wmem_new(wmem_file_scope(), context_key_t);
    *key = (context_key_t){context->sender, context->receiver, name};
    return key;
}

static srd_context_t *context_of_nonce(const srd_datagram_t *datagram, const srd_packet_t *packet)
{
    context_key_t key = key_of(datagram, packet, SRD_F_NONCE);
    srd_context_t *context = wmem_map_lookup(by_nonce, &key);
    if (context == NULL) {
        context = start_context(&key);
        wmem_map_insert(by_nonce, keep_key(context, key.name), context);
    }
    return context;
}

srd_context_t *srd_context_of(const srd_datagram_t *datagram, const srd_packet_t *packet)
{
    if (packet->type == SRD_OPEN) {
        return context_of_nonce(datagram, packet);
    }
    context_key_t key = key_of(datagram, packet, SRD_F_TOKEN);
    srd_context_t *context = wmem_map_lookup(by_token, &key);
    if (context != NULL) {
        return context;
    }
    if (packet->type == SRD_GRANT) {
        context = context_of_nonce(datagram, packet);
    }
    // A receiver that has forgotten a nonce grants it again with a fresh token (SRD-CTX-11).
    if (context == NULL || context->token != 0) {
        context = start_context(&key);
    }
    context->token = key.name;
    wmem_map_insert(by_token, keep_key(context, key.name), context);
    return context;
}

srd_request_t *srd_opening_of(const srd_context_t *context, uint64_t nonce)
{
    context_key_t key = {context->sender, context->receiver, nonce};
    srd_request_t *opening = wmem_map_lookup(openings, &key);
    if (opening == NULL) {
        opening = wmem_new0(wmem_file_scope(), srd_request_t);
        wmem_map_insert(openings, keep_key(context, nonce), opening);
    }
    return opening;
}

srd_request_t *srd_request_of(srd_context_t *context, uint64_t psn)
{
    srd_request_t *request = wmem_map_lookup(context->requests, &psn);
    if (request == NULL) {
        request = wmem_new0(wmem_file_scope(), srd_request_t);
        request->psn = psn;
        wmem_map_insert(context->requests, &request->psn, request);
    }
    return request;
}
