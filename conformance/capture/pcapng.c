/* Blocks, each of them a type, a length, a body and the length again. */
#include "formats.h"

#include "common/text.h"
#include "common/units.h"

enum {
    BLOCK_OLD_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_STATISTICS = 5,
    BLOCK_JOURNAL = 9,
    BLOCK_CUSTOM = 0xBAD,
    BLOCK_CUSTOM_UNCOPIED = 0x40000BAD,
    BLOCK_FRAMING = 12,

    OPTION_END = 0,
    OPTION_DROPPED_BY_INTERFACE = 5,
    OPTION_DROPPED_BY_SYSTEM = 7,
    OPTION_OFFSET = 14,

    SECTION_HEADER = 16,
    INTERFACE_HEADER = 8,
    STATISTICS_HEADER = 12,
    PACKET_HEADER = 20,
    MAX_INTERFACES = 1 << 16,
    BINARY_RESOLUTION = 0x80,
    /* A second has to fit in 64 bits. */
    FINEST_BINARY = 63,
    FINEST_DECIMAL = 19,
};

static uint64_t read_64(const struct reader *reader, const uint8_t *at)
{
    uint64_t value;

    memcpy(&value, at, sizeof value);
    return reader->is_swapped ? GUINT64_SWAP_LE_BE(value) : value;
}

struct option {
    uint16_t code;
    struct srdlab_bytes value;
};

/* Moves `at` past it. False after the last, and `at` is then beyond the body if that overran. */
static bool next_option(const struct reader *reader, struct srdlab_bytes body, size_t *at,
                        struct option *option)
{
    if (*at + 4 > body.size)
        return false;
    option->code = reader_16(reader, body.data + *at);
    option->value =
        (struct srdlab_bytes){body.data + *at + 4, reader_16(reader, body.data + *at + 2)};
    *at += 4 + (option->value.size + 3) / 4 * 4;
    return option->code != OPTION_END && *at <= body.size;
}

static uint64_t number_option(const struct reader *reader, struct srdlab_bytes body, size_t at,
                              uint16_t code)
{
    struct option option;

    while (next_option(reader, body, &at, &option)) {
        if (option.code == code && option.value.size == sizeof(uint64_t))
            return read_64(reader, option.value.data);
    }
    return 0;
}

static enum step stop_at_short_block(struct reader *reader)
{
    return reader_stop(reader, STEP_DAMAGED, "a block is too short for what it holds");
}

static enum step check_section(struct reader *reader, struct srdlab_bytes body)
{
    if (body.size < SECTION_HEADER)
        return stop_at_short_block(reader);
    if (reader_32(reader, body.data) != BYTE_ORDER_MAGIC)
        return reader_stop(reader, STEP_DAMAGED, "a section tells no byte order");
    unsigned major = reader_16(reader, body.data + 4);
    unsigned minor = reader_16(reader, body.data + 6);

    /* Some programs write 1.2 and mean 1.0. */
    if (major == 1 && (minor == 0 || minor == 2))
        return STEP_OTHER;
    return reader_stop(reader, STEP_REFUSED, "srdlab does not read version %u.%u of pcapng", major,
                       minor);
}

/* False if its options leave the interface's times in doubt. */
static bool read_clock(const struct reader *reader, struct srdlab_bytes body,
                       struct interface *interface)
{
    size_t at = INTERFACE_HEADER;
    struct option option;
    unsigned resolutions = 0;
    unsigned offsets = 0;

    while (next_option(reader, body, &at, &option)) {
        if (option.code == OPTION_RESOLUTION) {
            if (option.value.size != 1 || ++resolutions > 1)
                return false;
            interface->resolution = *option.value.data;
        } else if (option.code == OPTION_OFFSET) {
            if (option.value.size != sizeof(uint64_t) || ++offsets > 1)
                return false;
            interface->offset = (int64_t)read_64(reader, option.value.data);
        }
    }
    unsigned finest = interface->resolution & BINARY_RESOLUTION ? BINARY_RESOLUTION | FINEST_BINARY
                                                                : FINEST_DECIMAL;

    return at <= body.size && interface->resolution <= finest;
}

static enum step add_interface(struct reader *reader, struct srdlab_bytes body)
{
    if (body.size < INTERFACE_HEADER)
        return stop_at_short_block(reader);
    if (reader->interfaces->len == MAX_INTERFACES)
        return reader_stop(reader, STEP_REFUSED, "a section has at most %d interfaces",
                           MAX_INTERFACES);
    struct interface interface = {
        .link = reader_16(reader, body.data),
        .snap_length = reader_32(reader, body.data + 4),
        .resolution = 6,
    };

    if (!read_clock(reader, body, &interface))
        return reader_stop(reader, STEP_DAMAGED, "an interface's options tell no valid clock");
    g_array_append_val(reader->interfaces, interface);
    return STEP_OTHER;
}

static enum step stop_at_unknown_interface(struct reader *reader, uint32_t index)
{
    return reader_stop(reader, STEP_DAMAGED, "a frame is of interface %u, which is not described",
                       index);
}

static struct interface *interface_at(const struct reader *reader, uint32_t index)
{
    return index < reader->interfaces->len ? AT(reader->interfaces, struct interface, index) : NULL;
}

/* Its counts run from the start of the capture. */
static enum step take_statistics(struct reader *reader, struct srdlab_bytes body)
{
    struct interface *interface =
        body.size >= STATISTICS_HEADER ? interface_at(reader, reader_32(reader, body.data)) : NULL;

    if (interface) {
        reader->dropped -= interface->dropped;
        interface->dropped =
            number_option(reader, body, STATISTICS_HEADER, OPTION_DROPPED_BY_INTERFACE) +
            number_option(reader, body, STATISTICS_HEADER, OPTION_DROPPED_BY_SYSTEM);
        reader->dropped += interface->dropped;
    }
    return STEP_OTHER;
}

static uint64_t time_of(const struct interface *interface, uint64_t ticks)
{
    unsigned digits = interface->resolution & ~(unsigned)BINARY_RESOLUTION;

    if (interface->resolution & BINARY_RESOLUTION) {
        for (; digits > 32; digits--)
            ticks >>= 1;
        uint64_t seconds = ticks >> digits;

        ticks = seconds * SECOND + ((ticks - (seconds << digits)) * SECOND >> digits);
    } else {
        for (; digits < 9; digits++)
            ticks *= 10;
        for (; digits > 9; digits--)
            ticks /= 10;
    }
    return ticks + (uint64_t)interface->offset * SECOND;
}

static enum step take_packet(struct reader *reader, uint32_t type, struct srdlab_bytes body,
                             struct frame *frame)
{
    if (body.size < PACKET_HEADER)
        return stop_at_short_block(reader);
    uint32_t index =
        type == BLOCK_OLD_PACKET ? reader_16(reader, body.data) : reader_32(reader, body.data);
    const struct interface *interface = interface_at(reader, index);
    uint64_t ticks =
        (uint64_t)reader_32(reader, body.data + 4) << 32 | reader_32(reader, body.data + 8);
    size_t size = reader_32(reader, body.data + 12);

    if (!interface)
        return stop_at_unknown_interface(reader, index);
    if (size > body.size - PACKET_HEADER)
        return stop_at_short_block(reader);
    *frame = (struct frame){time_of(interface, ticks),
                            interface->link,
                            index,
                            reader_32(reader, body.data + 16),
                            {body.data + PACKET_HEADER, size}};
    return reader_check_size(reader, frame->link, size);
}

/* It has no time of its own. */
static enum step take_simple_packet(struct reader *reader, struct srdlab_bytes body,
                                    struct frame *frame)
{
    const struct interface *interface = interface_at(reader, 0);

    if (!interface)
        return stop_at_unknown_interface(reader, 0);
    if (body.size < 4)
        return stop_at_short_block(reader);
    uint32_t size_on_wire = reader_32(reader, body.data);
    size_t size = MIN(size_on_wire, body.size - 4);

    if (interface->snap_length > 0)
        size = MIN(size, interface->snap_length);
    *frame = (struct frame){reader->time, interface->link, 0, size_on_wire, {body.data + 4, size}};
    return reader_check_size(reader, frame->link, size);
}

static enum step next_block(struct reader *reader, struct frame *frame)
{
    const uint8_t *block = source_peek(reader->source, BLOCK_FRAMING);
    uint32_t type = reader_32(reader, block);
    size_t size = reader_32(reader, block + 4);

    if (size < BLOCK_FRAMING || size > SOURCE_MAX_PEEK || size % 4 != 0)
        return reader_stop(reader, STEP_DAMAGED,
                           "a block claims %zu bytes, and has a multiple of 4 from %d to %d MiB",
                           size, BLOCK_FRAMING, SOURCE_MAX_PEEK >> 20);
    block = source_peek(reader->source, size);
    if (!block)
        return STEP_END;
    if (reader_32(reader, block + size - 4) != size)
        return reader_stop(reader, STEP_DAMAGED, "a block's two lengths differ");
    struct srdlab_bytes body = {block + 8, size - BLOCK_FRAMING};

    source_skip(reader->source, size);
    switch (type) {
    case BLOCK_SECTION:
        return check_section(reader, body);
    case BLOCK_INTERFACE:
        return add_interface(reader, body);
    case BLOCK_STATISTICS:
        return take_statistics(reader, body);
    case BLOCK_OLD_PACKET:
    case BLOCK_ENHANCED_PACKET:
        return take_packet(reader, type, body, frame);
    case BLOCK_SIMPLE_PACKET:
        return take_simple_packet(reader, body, frame);
    case BLOCK_JOURNAL:
    case BLOCK_CUSTOM:
    case BLOCK_CUSTOM_UNCOPIED:
        *frame = (struct frame){.time = reader->time, .link = LINK_NO_PACKET};
        return STEP_FRAME;
    default:
        return STEP_OTHER;
    }
}

bool pcapng_recognises(const uint8_t *signature)
{
    const struct reader native = {0};
    uint32_t magic = reader_32(&native, signature + 8);

    return reader_32(&native, signature) == BLOCK_SECTION &&
           (magic == BYTE_ORDER_MAGIC || GUINT32_SWAP_LE_BE(magic) == BYTE_ORDER_MAGIC);
}

enum step pcapng_begin(struct reader *reader, struct frame *frame)
{
    const uint8_t *signature = source_peek(reader->source, SIGNATURE_SIZE);

    reader->step = next_block;
    reader->is_swapped ^= reader_32(reader, signature + 8) != BYTE_ORDER_MAGIC;
    g_array_set_size(reader->interfaces, 0);
    return next_block(reader, frame);
}
