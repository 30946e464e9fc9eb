#include "sysfs.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define PCI_DEVICES "/sys/bus/pci/devices"
/* The device node is a link to /dev/null, which is a character device that anyone may open. */
#define NODE "/dev/null"
#define NODE_NUMBERS "1:3"

enum {
    PCI_CONFIG_WORDS = 32,
    PCI_CLASS_WORD = 5,
    PCI_SUBSYSTEM_WORD = 22,
    ETHERNET_CLASS = 0x0200,
};

/* A folder that is being filled. The first failure stays in `error`. */
struct place {
    const char *folder;
    GError **error;
};

static char *prepare_path(struct place place, const char *name)
{
    char *path = g_build_filename(place.folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    g_mkdir_with_parents(parent, S_IRWXU);
    return path;
}

static void add_bytes(struct place place, const char *name, const void *bytes, size_t size)
{
    g_autofree char *path = prepare_path(place, name);

    if (!*place.error)
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                 S_IRUSR | S_IWUSR, place.error);
}

G_GNUC_PRINTF(3, 4)
static void add_file(struct place place, const char *name, const char *format, ...)
{
    g_autoptr(GString) line = g_string_new(NULL);
    va_list arguments;

    va_start(arguments, format);
    g_string_vprintf(line, format, arguments);
    va_end(arguments);
    g_string_append_c(line, '\n');
    add_bytes(place, name, line->str, line->len);
}

G_GNUC_PRINTF(3, 4)
static void add_link(struct place place, const char *name, const char *format, ...)
{
    g_autofree char *path = prepare_path(place, name);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *target = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    if (!*place.error && symlink(target, path) != 0)
        fail(place.error, "cannot make %s: %s", path, g_strerror(errno));
}

/* Adds bytes as "0253:5244:0000:0001". */
static void add_groups(struct place place, const char *name, const void *bytes, size_t size)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%s%02x", i > 0 && i % 2 == 0 ? ":" : "",
                               ((const uint8_t *)bytes)[i]);
    add_file(place, name, "%s", text->str);
}

/* The list of PCI devices takes the place of the machine's, so it has those too. */
static void add_common_files(struct place root)
{
    g_autoptr(GDir) devices = g_dir_open(PCI_DEVICES, 0, NULL);

    add_file(root, "sys/class/infiniband_verbs/abi_version", "6");
    add_bytes(root, "sys/bus/pci/drivers/efa/uevent", "", 0);
    for (const char *name; devices && (name = g_dir_read_name(devices));) {
        g_autofree char *path = g_build_filename(PCI_DEVICES, name, NULL);

        if (!g_str_has_prefix(name, UVERBS_PCI_DOMAIN))
            add_link(root, path, "%s", path);
    }
}

static void add_pci_files(struct place pci, const char *slot, uint32_t part)
{
    const uint16_t config[PCI_CONFIG_WORDS] = {
        EFA_VENDOR,
        (uint16_t)part,
        [PCI_CLASS_WORD] = ETHERNET_CLASS,
        [PCI_SUBSYSTEM_WORD] = EFA_VENDOR,
        (uint16_t)part,
    };

    add_bytes(pci, "config", config, sizeof config);
    add_bytes(pci, "resource", "", 0);
    add_file(pci, "vendor", "%#06x", EFA_VENDOR);
    add_file(pci, "device", "%#06x", part);
    add_file(pci, "subsystem_vendor", "%#06x", EFA_VENDOR);
    add_file(pci, "subsystem_device", "%#06x", part);
    add_file(pci, "class", "0x%04x00", ETHERNET_CLASS);
    add_file(pci, "revision", "0x00");
    add_file(pci, "irq", "0");
    add_file(pci, "numa_node", "-1");
    add_file(pci, "modalias", "pci:v%08Xd%08Xsv%08Xsd%08Xbc02sc00i00", EFA_VENDOR, part, EFA_VENDOR,
             part);
    add_file(pci, "uevent", "DRIVER=efa\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s", EFA_VENDOR, part,
             slot);
    add_link(pci, "driver", "../../../bus/pci/drivers/efa");
    add_link(pci, "subsystem", "../../../bus/pci");
}

static void add_card_files(struct place own, const struct efa_card *card)
{
    const uint64_t guid = GUINT64_TO_BE(UVERBS_FIRST_GUID + card->config.index);

    add_file(own, "node_type", "%d: unspecified", UVERBS_NODE_TYPE);
    add_groups(own, "node_guid", &guid, sizeof guid);
    add_file(own, "sys_image_guid", "0000:0000:0000:0000");
    add_file(own, "node_desc", "%s", "");
    add_file(own, "fw_ver", "%s", "");
    add_groups(own, "ports/1/gids/0", card->config.address.ip, sizeof card->config.address.ip);
    add_file(own, "ports/1/pkeys/0", "0xffff");
    add_file(own, "ports/1/lid", "0x0");
    add_file(own, "ports/1/sm_lid", "0x0");
    add_file(own, "ports/1/sm_sl", "0");
    add_file(own, "ports/1/lid_mask_count", "1");
    add_file(own, "ports/1/cap_mask", "0x00000000");
    add_file(own, "ports/1/link_layer", "Unknown");
    add_file(own, "ports/1/rate", "100 Gb/sec (4X EDR)");
    add_file(own, "ports/1/hw_counters/lifespan", "0");
#define ADD_COUNTER(name) add_file(own, "ports/1/hw_counters/" #name, "0");
    SRD_COUNTERS(ADD_COUNTER)
}

/* Overwrites it in place, so that a reader never finds it empty. */
static void rewrite(const struct sysfs *sysfs, const char *name, const char *line)
{
    g_autofree char *path = g_build_filename(sysfs->port, name, NULL);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ssize_t size = file < 0 ? -1 : write(file, line, strlen(line));

    if (size >= 0 && ftruncate(file, size) != 0)
        g_unlink(path);
    if (file >= 0)
        close(file);
}

static void rewrite_state(const struct sysfs *sysfs)
{
    rewrite(sysfs, "state", sysfs->is_down ? "1: DOWN\n" : "4: ACTIVE\n");
    rewrite(sysfs, "phys_state", sysfs->is_down ? "3: Disabled\n" : "5: LinkUp\n");
}

/* Adds the link in that folder of "sys" which leads to `target`, a path that begins with "sys/". */
static void add_entry(struct place root, const char *folder, const char *target)
{
    g_autofree char *name = g_path_get_basename(target);
    g_autofree char *path = g_build_filename("sys", folder, name, NULL);
    g_autoptr(GString) up = g_string_new("..");

    for (const char *slash = folder; (slash = strchr(slash, '/')); slash++)
        g_string_append(up, "/..");
    add_link(root, path, "%s%s", up->str, strchr(target, '/'));
}

bool sysfs_create(struct sysfs *sysfs, const char *folder, const struct efa_card *card,
                  GError **error)
{
    unsigned index = card->config.index;
    const struct place root = {folder, error};
    g_autofree char *slot = g_strdup_printf(UVERBS_PCI_DOMAIN ":%02x:00.0", index);
    g_autofree char *pci =
        g_strdup_printf("%s/sys/devices/pci" UVERBS_PCI_DOMAIN ":%02x/%s", folder, index, slot);
    g_autofree char *own = g_strdup_printf("%s/infiniband/" UVERBS_CARD_NAME, pci, index);
    g_autofree char *verbs = g_strdup_printf("%s/infiniband_verbs/" UVERBS_NODE "%u", pci, index);
    g_autofree char *node = g_strdup_printf("dev/infiniband/" UVERBS_NODE "%u", index);
    size_t prefix = strlen(folder) + 1;

    *sysfs = (struct sysfs){.port = g_build_filename(own, "ports/1", NULL)};
    if (index == 0)
        add_common_files(root);
    add_pci_files((struct place){pci, error}, slot, efa_part(card));
    add_card_files((struct place){own, error}, card);
    add_link((struct place){own, error}, "device", "../../../%s", slot);
    add_link((struct place){verbs, error}, "device", "../../../%s", slot);
    add_file((struct place){verbs, error}, "ibdev", UVERBS_CARD_NAME, index);
    add_file((struct place){verbs, error}, "abi_version", "%d", EFA_UVERBS_ABI_VERSION);
    add_file((struct place){verbs, error}, "dev", NODE_NUMBERS);
    add_link(root, node, NODE);
    add_entry(root, "bus/pci/devices", pci + prefix);
    add_entry(root, "bus/pci/drivers/efa", pci + prefix);
    add_entry(root, "class/infiniband", own + prefix);
    add_entry(root, "class/infiniband_verbs", verbs + prefix);
    rewrite_state(sysfs);
    return !*error;
}

void sysfs_close(struct sysfs *sysfs)
{
    g_clear_pointer(&sysfs->port, g_free);
}

static void refresh_counter(const struct sysfs *sysfs, const char *name, uint64_t *shown,
                            uint64_t value)
{
    if (*shown == value)
        return;
    g_autofree char *line = g_strdup_printf("%" PRIu64 "\n", value);

    rewrite(sysfs, name, line);
    *shown = value;
}

void sysfs_refresh(struct sysfs *sysfs, const struct efa_card *card)
{
    if (sysfs->is_down != (card->is_port_down || !card->engine)) {
        sysfs->is_down = !sysfs->is_down;
        rewrite_state(sysfs);
    }
    if (!card->engine)
        return;
    const struct srd_counters *counters = srd_device_counters(card->engine);

#define REFRESH(name) \
    refresh_counter(sysfs, "hw_counters/" #name, &sysfs->counters.name, counters->name);
    SRD_COUNTERS(REFRESH)
}
