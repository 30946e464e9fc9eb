// SPDX-License-Identifier: GPL-2.0-or-later
// A table may outlive the file that filled it, so its text is in GLib's heap and not in wmem.
#include "srd-stats.h"

#include <string.h>

#include <epan/stat_tap_ui.h>
#include <epan/tap.h>
#include <epan/to_str.h>

#include "srd-rules.h"

#define TAP_NAME "srd"
#define US_PER_MS 1000.0
#define BYTES_PER_MB 1e6
#define PERCENT 100.0

// What a listener gets for each packet.
typedef struct {
    const srd_analysis_t *analysis;
    bool is_request;
    bool is_data;
    bool is_violation;
    int body_size;
} event_t;

// Both tables have these.
enum {
    RTT_SAMPLES,
    RTT_MIN,
    RTT_MEAN,
    RTT_MAX,
    RTT_COLUMNS,
};

enum {
    CONTEXT_STREAM,
    CONTEXT_SENDER,
    CONTEXT_RECEIVER,
    CONTEXT_TOKEN,
    CONTEXT_PACKETS,
    CONTEXT_DATA,
    CONTEXT_BYTES,
    CONTEXT_RETRANSMISSIONS,
    CONTEXT_SPURIOUS,
    CONTEXT_DUPLICATES,
    CONTEXT_REORDERED,
    CONTEXT_REJECTED,
    CONTEXT_RESETS,
    CONTEXT_VIOLATIONS,
    CONTEXT_RTT,
};

enum {
    PATH_STREAM,
    PATH_PORT,
    PATH_LABEL,
    PATH_SENT,
    PATH_BYTES,
    PATH_RETRANSMISSIONS,
    PATH_RESENT,
    PATH_RTT,
    PATH_LOST = PATH_RTT + RTT_COLUMNS,
    PATH_LOST_SHARE,
};

// The widths line the values up under their titles in tshark. Sizes are floats because a table's
// integers have only 32 bits, and in MB because the GUI of 4.0 gives every float six decimals.
static stat_tap_table_item context_columns[] = {
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Stream", "%6u"},
    {TABLE_ITEM_STRING, TAP_ALIGN_LEFT, "Sender               ", "%-21s"},
    {TABLE_ITEM_STRING, TAP_ALIGN_LEFT, "Receiver             ", "%-21s"},
    {TABLE_ITEM_STRING, TAP_ALIGN_LEFT, "Token             ", "%-18s"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Packets", "%7u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Data packets", "%12u"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Body (MB)", "%9.6f"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Retransmissions", "%15u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Spurious", "%8u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Duplicates", "%10u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Reordered", "%9u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Rejected", "%8u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Resets", "%6u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Violations", "%10u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "RTT samples", "%11u"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Min RTT (us)", "%12.1f"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Mean RTT (us)", "%13.1f"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Max RTT (us)", "%12.1f"},
};

static stat_tap_table_item path_columns[] = {
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Stream", "%6u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "UDP port", "%8u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Path", "%4u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Transmissions", "%13u"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Body (MB)", "%9.6f"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Retransmissions", "%15u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Sent again", "%10u"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "RTT samples", "%11u"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Min RTT (us)", "%12.1f"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Mean RTT (us)", "%13.1f"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Max RTT (us)", "%12.1f"},
    {TABLE_ITEM_UINT, TAP_ALIGN_RIGHT, "Lost", "%4u"},
    {TABLE_ITEM_FLOAT, TAP_ALIGN_RIGHT, "Lost (%)", "%8.1f"},
};

typedef stat_tap_table_item_type cell_t;

// The callbacks get a pointer to the first member.
typedef struct {
    stat_tap_table_ui ui;
    GHashTable *rows; // From a stream and a port to the row's cells.
} report_t;

static int tap;

// The transmissions that the table of paths has counted, and those of them that it counts as lost.
static GHashTable *counted;
static GHashTable *counted_lost;

static void set_text(cell_t *cell, const char *text)
{
    if (g_strcmp0(cell->value.string_value, text) != 0) {
        g_free(cell->user_data.ptr_value);
        cell->user_data.ptr_value = g_strdup(text);
        cell->value.string_value = cell->user_data.ptr_value;
    }
}

static void free_cell(stat_tap_table *table _U_, unsigned row _U_, unsigned column _U_,
                      cell_t *cell)
{
    if (cell->type == TABLE_ITEM_STRING) {
        g_free(cell->user_data.ptr_value);
    }
}

// Rows are cleared and never removed, because an open dialog points into them. The first columns
// name the row, and stay.
static void clear_counts(stat_tap_table *table, unsigned first_count)
{
    for (unsigned row = 0; row < table->num_elements; row++) {
        for (unsigned column = first_count; column < table->num_fields; column++) {
            cell_t *cell = stat_tap_get_field_data(table, row, column);
            *cell = (cell_t){.type = cell->type, .value.float_value = 0};
        }
    }
}

static void reset_contexts(stat_tap_table *table)
{
    clear_counts(table, CONTEXT_PACKETS);
}

static void forget_transmissions(void)
{
    g_hash_table_remove_all(counted);
    g_hash_table_remove_all(counted_lost);
}

static void reset_paths(stat_tap_table *table)
{
    clear_counts(table, PATH_SENT);
    forget_transmissions();
}

static void start_report(stat_tap_table_ui *ui)
{
    report_t *report = (report_t *)ui;
    stat_tap_table *table = stat_tap_find_table(ui, ui->title);
    if (table != NULL) {
        ui->stat_tap_reset_table_cb(table);
        return;
    }
    table = stat_tap_init_table(ui->title, (int)ui->nfields, 0, NULL);
    stat_tap_add_table(ui, table);
    ui->stat_tap_reset_table_cb(table);
    if (report->rows == NULL) {
        report->rows = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    }
    g_hash_table_remove_all(report->rows);
}

static cell_t *ensure_row(void *listener, uint32_t stream, uint16_t port)
{
    stat_tap_table_ui *ui = ((stat_data_t *)listener)->stat_tap_data;
    report_t *report = (report_t *)ui;
    uint64_t key = (uint64_t)stream * (UINT16_MAX + 1) + port;
    cell_t *row = g_hash_table_lookup(report->rows, &key);
    if (row != NULL) {
        return row;
    }
    cell_t blank[G_N_ELEMENTS(context_columns)];
    memset(blank, 0, sizeof blank);
    for (size_t i = 0; i < ui->nfields; i++) {
        blank[i].type = ui->fields[i].type;
    }
    blank[0].value.uint_value = stream;

    stat_tap_table *table = stat_tap_find_table(ui, ui->title);
    unsigned index = table->num_elements;
    stat_tap_init_table_row(table, index, table->num_fields, blank);
    row = stat_tap_get_field_data(table, index, 0);
    uint64_t *kept_key = g_new(uint64_t, 1);
    *kept_key = key;
    g_hash_table_insert(report->rows, kept_key, row);
    return row;
}

static void count_rtt(cell_t *cells, const srd_analysis_t *analysis)
{
    if (!analysis->has_rtt) {
        return;
    }
    double rtt = nstime_to_msec(&analysis->rtt) * US_PER_MS;
    unsigned samples = ++cells[RTT_SAMPLES].value.uint_value;
    double *min = &cells[RTT_MIN].value.float_value;
    double *mean = &cells[RTT_MEAN].value.float_value;
    double *max = &cells[RTT_MAX].value.float_value;
    *min = samples == 1 ? rtt : MIN(*min, rtt);
    *mean += (rtt - *mean) / samples;
    *max = MAX(*max, rtt);
}

static const char *device_text(wmem_allocator_t *scope, const srd_device_t *device)
{
    const char *ip = address_to_str(scope, &device->ip);
    if (device->ip.type == AT_IPv6) {
        return wmem_strdup_printf(scope, "[%s]:%u", ip, device->service_port);
    }
    return wmem_strdup_printf(scope, "%s:%u", ip, device->service_port);
}

// Done for every packet: the token comes late, and a row may be left from another file.
static void name_context(cell_t *row, wmem_allocator_t *scope, const srd_context_t *context)
{
    set_text(&row[CONTEXT_SENDER], device_text(scope, &context->sender));
    set_text(&row[CONTEXT_RECEIVER], device_text(scope, &context->receiver));
    set_text(&row[CONTEXT_TOKEN],
             context->token != 0 ? wmem_strdup_printf(scope, "0x%016" PRIx64, context->token) : "");
}

static tap_packet_status count_by_context(void *listener, packet_info *pinfo,
                                          epan_dissect_t *edt _U_, const void *data,
                                          tap_flags_t flags _U_)
{
    const event_t *event = data;
    const srd_analysis_t *analysis = event->analysis;
    cell_t *row = ensure_row(listener, analysis->context->stream, 0);
    name_context(row, pinfo->pool, analysis->context);
    row[CONTEXT_PACKETS].value.uint_value++;
    row[CONTEXT_REJECTED].value.uint_value += analysis->newly_rejected;
    row[CONTEXT_VIOLATIONS].value.uint_value += event->is_violation;
    if (analysis->duplicate_of != 0) {
        row[CONTEXT_DUPLICATES].value.uint_value++;
        return TAP_PACKET_REDRAW;
    }
    row[CONTEXT_DATA].value.uint_value += event->is_data;
    row[CONTEXT_BYTES].value.float_value += event->body_size / BYTES_PER_MB;
    row[CONTEXT_RETRANSMISSIONS].value.uint_value += analysis->retransmission;
    row[CONTEXT_SPURIOUS].value.uint_value += analysis->spurious + analysis->newly_spurious;
    row[CONTEXT_REORDERED].value.uint_value += analysis->reorder_distance != 0;
    row[CONTEXT_RESETS].value.uint_value += analysis->type == SRD_RESET;
    count_rtt(&row[CONTEXT_RTT], analysis);
    return TAP_PACKET_REDRAW;
}

static cell_t *ensure_path(void *listener, uint32_t stream, uint16_t port, uint8_t label)
{
    cell_t *row = ensure_row(listener, stream, port);
    row[PATH_PORT].value.uint_value = port;
    row[PATH_LABEL].value.uint_value = label;
    return row;
}

// In a single pass, a transmission's mark changes after the transmission was counted.
static void count_loss(void *listener, uint32_t stream, const srd_transmission_t *transmission)
{
    if (!g_hash_table_contains(counted, transmission)) {
        return;
    }
    cell_t *row = ensure_path(listener, stream, transmission->port, transmission->label);
    unsigned *lost = &row[PATH_LOST].value.uint_value;
    if (transmission->lost) {
        *lost += (unsigned)g_hash_table_add(counted_lost, (void *)transmission);
    } else {
        *lost -= (unsigned)g_hash_table_remove(counted_lost, transmission);
    }
    row[PATH_LOST_SHARE].value.float_value = PERCENT * *lost / row[PATH_SENT].value.uint_value;
}

static void count_loss_changes(void *listener, const srd_analysis_t *analysis)
{
    if (analysis->loss_changes == NULL) {
        return;
    }
    for (wmem_list_frame_t *link = wmem_list_head(analysis->loss_changes); link != NULL;
         link = wmem_list_frame_next(link)) {
        count_loss(listener, analysis->context->stream, wmem_list_frame_data(link));
    }
}

static tap_packet_status count_by_path(void *listener, packet_info *pinfo _U_,
                                       epan_dissect_t *edt _U_, const void *data,
                                       tap_flags_t flags _U_)
{
    const event_t *event = data;
    const srd_analysis_t *analysis = event->analysis;
    count_loss_changes(listener, analysis);
    if (!analysis->has_port || analysis->duplicate_of != 0) {
        return TAP_PACKET_REDRAW;
    }
    uint32_t stream = analysis->context->stream;
    cell_t *row = ensure_path(listener, stream, analysis->port, analysis->transmission->label);
    row[PATH_SENT].value.uint_value += event->is_request;
    row[PATH_BYTES].value.float_value += event->body_size / BYTES_PER_MB;
    row[PATH_RETRANSMISSIONS].value.uint_value += analysis->retransmission;
    count_rtt(&row[PATH_RTT], analysis);
    if (event->is_request) {
        g_hash_table_add(counted, (void *)analysis->transmission);
        count_loss(listener, stream, analysis->transmission);
    }

    // A retransmission counts against the path of the previous attempt, and not against its own.
    const srd_transmission_t *previous = analysis->previous;
    if (previous != NULL) {
        ensure_path(listener, stream, previous->port, previous->label)[PATH_RESENT]
            .value.uint_value++;
    }
    return TAP_PACKET_REDRAW;
}

static tap_param parameters[] = {{PARAM_FILTER, "filter", "Filter", NULL, true}};

static report_t by_context = {
    .ui.title = "SRD Contexts",
    .ui.cli_string = "srd,contexts",
    .ui.packet_func = count_by_context,
    .ui.stat_tap_reset_table_cb = reset_contexts,
    .ui.nfields = G_N_ELEMENTS(context_columns),
    .ui.fields = context_columns,
};

static report_t by_path = {
    .ui.title = "SRD Paths",
    .ui.cli_string = "srd,paths",
    .ui.packet_func = count_by_path,
    .ui.stat_tap_reset_table_cb = reset_paths,
    .ui.nfields = G_N_ELEMENTS(path_columns),
    .ui.fields = path_columns,
};

static void register_report(stat_tap_table_ui *ui)
{
    ui->group = REGISTER_PACKET_STAT_GROUP_UNSORTED;
    ui->tap_name = TAP_NAME;
    ui->stat_tap_init_cb = start_report;
    ui->stat_tap_free_table_item_cb = free_cell;
    ui->nparams = G_N_ELEMENTS(parameters);
    ui->params = parameters;
    register_stat_tap_table_ui(ui);
}

void srd_stats_register(void)
{
    tap = register_tap(TAP_NAME);
    counted = g_hash_table_new(NULL, NULL);
    counted_lost = g_hash_table_new(NULL, NULL);
    register_report(&by_context.ui);
    register_report(&by_path.ui);
}

void srd_stats_report(packet_info *pinfo, const srd_packet_t *packet,
                      const srd_analysis_t *analysis)
{
    if (!have_tap_listener(tap)) {
        return;
    }
    event_t *event = wmem_new(pinfo->pool, event_t);
    *event = (event_t){
        .analysis = analysis,
        .is_request = srd_is_request(packet),
        .is_data = srd_is_data(packet),
        .is_violation = srd_violations(packet, analysis) != 0,
        .body_size = srd_has_payload(packet) ? packet->body_size : 0,
    };
    tap_queue_packet(tap, pinfo, event);
}
