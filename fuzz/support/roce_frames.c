#include "support/roce_frames.h"

#include "protocols/roce/codec/icrc.h"
#include "support/frames.h"

#include <string.h>

enum {
    LINK_AT = 20,
};

bool roce_frames_recognise(const uint8_t *data, size_t size)
{
    return size >= FRAMES_FILE_HEADER &&
           (data[LINK_AT] == ROCE_LINK_ETHERNET || data[LINK_AT] == ROCE_LINK_ERF);
}

static void clear_frame(void *frame)
{
    g_free(((struct roce_frame *)frame)->bytes);
}

GArray *roce_frames_read(const uint8_t *data, size_t size)
{
    GArray *frames = g_array_new(false, false, sizeof(struct roce_frame));

    g_array_set_clear_func(frames, clear_frame);
    for (size_t at = FRAMES_FILE_HEADER; at + FRAMES_RECORD_HEADER < size;) {
        uint32_t record[4];

        memcpy(record, data + at, sizeof record);
        at += sizeof record;
        size_t captured = CLAMP((uint16_t)GUINT32_FROM_LE(record[2]), 1, size - at);
        struct roce_frame frame = {
            data[LINK_AT],
            GUINT32_FROM_LE(record[0]),
            GUINT32_FROM_LE(record[1]) % (SECOND / MICROSECOND),
            (uint16_t)time_since(captured, (uint16_t)GUINT32_FROM_LE(record[3])),
            captured,
            g_memdup2(data + at, captured),
        };

        if (frame.microseconds % 2 == 0)
            roce_frame_mend_icrc(&frame);
        g_array_append_val(frames, frame);
        at += captured;
    }
    return frames;
}

void roce_frames_write(GByteArray *file, const struct roce_frame *frame)
{
    const uint32_t record[] = {GUINT32_TO_LE(frame->seconds), GUINT32_TO_LE(frame->microseconds),
                               GUINT32_TO_LE((uint32_t)frame->size),
                               GUINT32_TO_LE((uint32_t)frame->size + frame->missing)};

    g_byte_array_append(file, (const uint8_t *)record, sizeof record);
    g_byte_array_append(file, frame->bytes, (guint)frame->size);
}

struct roce_frame roce_frame_resized(const struct roce_frame *frame, size_t size)
{
    struct roce_frame copy = *frame;

    copy.size = size;
    copy.bytes = memcpy(g_malloc0(size), frame->bytes, MIN(size, frame->size));
    return copy;
}

static bool strip(const struct roce_frame *frame, struct datagram *datagram)
{
    return decapsulate_with_infiniband(
        &(struct frame){.link = frame->link, .bytes = {frame->bytes, frame->size}}, datagram);
}

bool roce_frame_open(const struct roce_frame *frame, struct datagram *datagram)
{
    return strip(frame, datagram) && datagram->payload.size >= BTH_SIZE;
}

bool roce_frame_decode(const struct roce_frame *frame, struct roce_packet *packet)
{
    struct datagram datagram;

    if (!strip(frame, &datagram) || !roce_decode(&datagram, packet))
        return false;
    packet->time = frame->seconds * SECOND + frame->microseconds * MICROSECOND;
    return true;
}

void roce_frame_mend_icrc(struct roce_frame *frame)
{
    struct datagram datagram;

    if (!roce_frame_open(frame, &datagram) || datagram.payload.size < datagram.size ||
        datagram.size < BTH_SIZE + ICRC_SIZE)
        return;
    size_t covered = datagram.size - ICRC_SIZE;
    uint32_t icrc = GUINT32_TO_LE(roce_icrc(&datagram, covered));

    memcpy(frame->bytes + (datagram.payload.data - frame->bytes) + covered, &icrc, sizeof icrc);
}
