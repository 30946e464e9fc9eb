/* The classic format. */
#include "capture/formats.h"

#include "base/text.h"
#include "base/units.h"

enum {
    MAJOR_VERSION = 2,
    FILE_HEADER = 24,
    LINK_AT = 20,
    MICROSECONDS = 6,
    NANOSECONDS = 9,
};

static enum step next_record(struct reader *reader, struct frame *frame)
{
    const struct interface *interface = AT(reader->interfaces, struct interface, 0);
    const uint8_t *record = source_peek(reader->source, reader->record_header);

    if (!record)
        return STEP_END;
    uint64_t unit = interface->resolution == NANOSECONDS ? 1 : MICROSECOND;
    uint64_t fraction = reader_32(reader, record + 4) * unit;
    size_t size = reader_32(reader, record + 8);

    *frame = (struct frame){
        .time = reader_32(reader, record) * SECOND + fraction,
        .link = interface->link,
        .size_on_wire = reader_32(reader, record + 12),
    };
    /* A crash leaves zeros at the end of a file. */
    if (size > SOURCE_MAX_PEEK || fraction > SECOND || size + frame->size_on_wire == 0)
        return STEP_DAMAGED;
    record = source_peek(reader->source, reader->record_header + size);
    if (!record)
        return STEP_END;
    frame->bytes = (struct srdlab_bytes){record + reader->record_header, size};
    source_skip(reader->source, reader->record_header + size);
    return STEP_FRAME;
}

static const struct form {
    uint32_t magic;
    uint8_t resolution;
    size_t record_header;
} forms[] = {
    {0xA1B2C3D4, MICROSECONDS, 16},
    {0xA1B23C4D, NANOSECONDS, 16},
    {0xA1B2CD34, MICROSECONDS, 24}, /* "modified", from some routers */
};

static bool is_swapped(const uint8_t *signature)
{
    return (signature[0] == forms[0].magic >> 24) == (G_BYTE_ORDER == G_LITTLE_ENDIAN);
}

static const struct form *form_of(const uint8_t *signature)
{
    const struct reader order = {.is_swapped = is_swapped(signature)};

    for (const struct form *form = forms; form < forms + G_N_ELEMENTS(forms); form++) {
        if (form->magic == reader_32(&order, signature))
            return reader_16(&order, signature + 4) == MAJOR_VERSION ? form : NULL;
    }
    return NULL;
}

bool pcap_recognises(const uint8_t *signature)
{
    return form_of(signature) != NULL;
}

enum step pcap_begin(struct reader *reader, struct frame *frame)
{
    const uint8_t *header = source_peek(reader->source, FILE_HEADER);
    const struct form *form = header ? form_of(header) : NULL;

    (void)frame;
    if (!form)
        return STEP_END;
    reader->step = next_record;
    reader->is_swapped = is_swapped(header);
    reader->record_header = form->record_header;
    g_array_set_size(reader->interfaces, 1);
    *AT(reader->interfaces, struct interface, 0) = (struct interface){
        /* The upper half may announce an FCS, which IP's own length leaves out anyway. */
        .link = reader_32(reader, header + LINK_AT) & UINT16_MAX,
        .resolution = form->resolution,
    };
    source_skip(reader->source, FILE_HEADER);
    return STEP_OTHER;
}
