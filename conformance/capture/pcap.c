/* The classic format. */
#include "formats.h"

#include "common/text.h"
#include "common/units.h"

enum {
    MAJOR_VERSION = 2,
    MINOR_VERSION = 4,
    MINOR_VERSION_OF_EITHER_ORDER = 3,
    MINOR_VERSION_AT = 6,
    FILE_HEADER = 24,
    LINK_AT = 20,
    MICROSECONDS = 6,
    NANOSECONDS = 9,
};

/* Old files have the size on the wire first. */
static bool has_sizes_reversed(const struct reader *reader, const uint8_t *record)
{
    if (reader->minor_version == MINOR_VERSION_OF_EITHER_ORDER)
        return reader_32(reader, record + 8) > reader_32(reader, record + 12);
    return reader->minor_version < MINOR_VERSION_OF_EITHER_ORDER;
}

static enum step next_record(struct reader *reader, struct frame *frame)
{
    const struct interface *interface = AT(reader->interfaces, struct interface, 0);
    const uint8_t *record = source_peek(reader->source, reader->record_header);

    if (!record)
        return STEP_END;
    uint64_t unit = interface->resolution == NANOSECONDS ? 1 : MICROSECOND;
    uint64_t fraction = reader_32(reader, record + 4) * unit;
    bool is_reversed = has_sizes_reversed(reader, record);
    size_t size = reader_32(reader, record + (is_reversed ? 12 : 8));

    *frame = (struct frame){
        .time = reader_32(reader, record) * SECOND + fraction,
        .link = interface->link,
        .size_on_wire = reader_32(reader, record + (is_reversed ? 8 : 12)),
    };
    /* A crash leaves zeros at the end of a file. */
    if (size + frame->size_on_wire == 0)
        return reader_stop(reader, STEP_DAMAGED, "a frame has no bytes");
    if (fraction > SECOND)
        return reader_stop(reader, STEP_DAMAGED, "a time's fraction is more than a second");
    if (reader_check_size(reader, frame->link, size) != STEP_FRAME)
        return STEP_DAMAGED;
    record = source_peek(reader->source, reader->record_header + size);
    if (!record)
        return STEP_END;
    frame->bytes = (struct srdlab_bytes){record + reader->record_header, size};
    source_skip(reader->source, reader->record_header + size);
    return STEP_FRAME;
}

static const struct variant {
    uint32_t magic;
    uint8_t resolution;
    size_t record_header;
} variants[] = {
    {0xA1B2C3D4, MICROSECONDS, 16},
    {0xA1B23C4D, NANOSECONDS, 16},
    {0xA1B2CD34, MICROSECONDS, 24}, /* "modified", from some routers */
};

static bool is_swapped(const uint8_t *signature)
{
    return (signature[0] == variants[0].magic >> 24) == (G_BYTE_ORDER == G_LITTLE_ENDIAN);
}

static const struct variant *variant_of(const uint8_t *signature)
{
    const struct reader order = {.is_swapped = is_swapped(signature)};

    for (const struct variant *variant = variants; variant < variants + G_N_ELEMENTS(variants);
         variant++) {
        if (variant->magic == reader_32(&order, signature))
            return reader_16(&order, signature + 4) == MAJOR_VERSION ? variant : NULL;
    }
    return NULL;
}

bool pcap_recognises(const uint8_t *signature)
{
    return variant_of(signature) != NULL;
}

enum step pcap_begin(struct reader *reader, struct frame *frame)
{
    const uint8_t *header = source_peek(reader->source, FILE_HEADER);
    const struct variant *variant = header ? variant_of(header) : NULL;

    (void)frame;
    if (!variant)
        return STEP_END;
    reader->step = next_record;
    reader->is_swapped = is_swapped(header);
    reader->minor_version = reader_16(reader, header + MINOR_VERSION_AT);
    if (reader->minor_version > MINOR_VERSION)
        return reader_stop(reader, STEP_REFUSED, "srdlab does not read version %d.%u of pcap",
                           MAJOR_VERSION, reader->minor_version);
    reader->record_header = variant->record_header;
    g_array_set_size(reader->interfaces, 1);
    *AT(reader->interfaces, struct interface, 0) = (struct interface){
        /* The upper half may announce an FCS, which IP's own length leaves out anyway. */
        .link = reader_32(reader, header + LINK_AT) & UINT16_MAX,
        .resolution = variant->resolution,
    };
    source_skip(reader->source, FILE_HEADER);
    return STEP_OTHER;
}
