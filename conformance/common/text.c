#include "text.h"

#include "atomic_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    NO_BREAK_SPACE = 0xA0,
    KEPT_OF_AN_ERROR = 300, /* characters, at each end */
};

static bool check_size(const char *name, uint64_t size, GError **error)
{
    return size <= TEXT_MAX_SIZE ||
           fail(error, "%s: larger than %d MiB", name, TEXT_MAX_SIZE >> 20);
}

/* Two zeros at an even place are a NUL in every encoding. */
bool text_check_start(const char *name, const char *bytes, size_t size, GError **error)
{
    for (size_t i = 0; i + 1 < MIN(size, TEXT_START); i += 2) {
        if (!bytes[i] && !bytes[i + 1])
            return fail(error, "%s:1: not a text file", name);
    }
    return true;
}

/* Stops one byte past the limit. */
static char *read_bytes(FILE *file, const char *path, size_t *size, GError **error)
{
    g_autofree char *bytes = NULL;
    struct stat status;

    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
        !check_size(path, (uint64_t)status.st_size, error))
        return NULL;
    for (size_t room = TEXT_START;; room = MIN(2 * room, (size_t)TEXT_MAX_SIZE + 1)) {
        bytes = g_realloc(bytes, room);
        *size += fread(bytes + *size, 1, room - *size, file);
        if (ferror(file)) {
            fail(error, "%s: %s", path, g_strerror(errno));
            return NULL;
        }
        if (!text_check_start(path, bytes, *size, error))
            return NULL;
        if (*size < room || *size > TEXT_MAX_SIZE)
            return g_steal_pointer(&bytes);
    }
}

static const char *encoding_of(const char *bytes, size_t size)
{
    if (size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0))
        return "UTF-16";
    if (size >= 2 && size % 2 == 0 && !bytes[0] != !bytes[1])
        return bytes[0] ? "UTF-16LE" : "UTF-16BE";
    return g_utf8_validate_len(bytes, size, NULL) ? "UTF-8" : "WINDOWS-1252";
}

char *text_read(const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    size_t size = 0;

    if (!file) {
        fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autofree char *bytes = read_bytes(file, path, &size, error);

    (void)fclose(file);
    return bytes ? text_decode(path, bytes, size, error) : NULL;
}

char *text_decode(const char *name, const char *bytes, size_t size, GError **error)
{
    size_t length = 0;

    if (!check_size(name, size, error))
        return NULL;
    g_autofree char *text =
        g_convert(bytes, (gssize)size, "UTF-8", encoding_of(bytes, size), NULL, &length, NULL);

    if (!text) /* a code page with other gaps */
        text = g_convert(bytes, (gssize)size, "UTF-8", "ISO-8859-1", NULL, &length, NULL);
    if (!text || strlen(text) != length) {
        fail(error, "%s:1: not a text file", name);
        return NULL;
    }
    const char *from = text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0);
    char *to = text;

    /* Ctrl-Z is how DOS ended a file. */
    for (; *from && strcmp(from, "\x1A") != 0; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    return g_steal_pointer(&text);
}

bool text_check_lines(const char *name, const char *text, const char *kind, unsigned most,
                      size_t longest, GError **error)
{
    for (unsigned line = 1; *text; line++) {
        const char *end = strchrnul(text, '\n');

        if (line > most)
            return fail(error, "%s: %s has at most %u lines", name, kind, most);
        if ((size_t)(end - text) > longest)
            return fail(error, "%s:%u: a line of %s has at most %zu bytes", name, line, kind,
                        longest);
        text = *end ? end + 1 : end;
    }
    return true;
}

void text_locate_error(const char *name, unsigned line, GError **error)
{
    char *message = error && *error ? (*error)->message : NULL;

    if (message && g_utf8_strlen(message, -1) > 3L * KEPT_OF_AN_ERROR) {
        const char *tail = g_utf8_offset_to_pointer(strchr(message, '\0'), -KEPT_OF_AN_ERROR);

        *g_utf8_offset_to_pointer(message, KEPT_OF_AN_ERROR) = '\0';
        (*error)->message = g_strconcat(message, " ... ", tail, NULL);
        g_free(message);
    }
    g_prefix_error(error, "%s:%u: ", name, line);
}

bool text_write(const char *path, const char *text, GError **error)
{
    g_autoptr(atomic_file_t) draft = atomic_file_open_with_folder(path, error);

    if (draft)
        atomic_file_write(draft, text, strlen(text));
    return draft && atomic_file_publish(draft, error);
}

static bool is_space(const char *at)
{
    gunichar character = g_utf8_get_char(at);

    return character == NO_BREAK_SPACE || g_unichar_isspace(character);
}

/* NULL if a quote is left open. */
static const char *end_of_word(const char *at, const char *end)
{
    bool quoted = false;

    for (; at < end && (quoted || !is_space(at)); at = g_utf8_next_char(at)) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted && *at == '\\' && at + 1 < end)
            at++;
    }
    return quoted ? NULL : at;
}

static char **split(const char *at, const char *end, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    unsigned count = 0;

    while (at < end && *at != '#') {
        if (is_space(at)) {
            at = g_utf8_next_char(at);
            continue;
        }
        const char *word_end = end_of_word(at, end);

        if (!word_end) {
            fail(error, "a quote is not closed");
            return NULL;
        }
        if (++count > TEXT_MAX_WORDS) {
            fail(error, "a line has at most %d words", TEXT_MAX_WORDS);
            return NULL;
        }
        g_autofree char *word = g_strndup(at, (size_t)(word_end - at));

        g_strv_builder_add(words, word);
        at = word_end;
    }
    return g_strv_builder_end(words);
}

bool text_each_line(const char *name, const char *text, text_line_fn *take, void *context,
                    GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return fail(error, "%s: not UTF-8", name);
    for (unsigned line = 1; *text; line++) {
        const char *end = strchrnul(text, '\n');
        g_auto(GStrv) words = split(text, end, error);

        if (!words || (words[0] && !take(context, line, words, error))) {
            text_locate_error(name, line, error);
            return false;
        }
        text = *end ? end + 1 : end;
    }
    return true;
}

char **text_runs(const char *text, gboolean (*belongs)(gunichar character))
{
    g_autoptr(GStrvBuilder) runs = g_strv_builder_new();

    while (*text) {
        const char *end = text;

        while (*end && belongs(g_utf8_get_char(end)))
            end = g_utf8_next_char(end);
        g_autofree char *run = end > text ? g_strndup(text, (size_t)(end - text)) : NULL;

        if (run)
            g_strv_builder_add(runs, run);
        text = run ? end : g_utf8_next_char(text);
    }
    return g_strv_builder_end(runs);
}

static gboolean is_no_space(gunichar character)
{
    return !g_unichar_isspace(character);
}

char **text_words(const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, -1);

    return text_runs(valid, is_no_space);
}

bool text_is(const char *word, const char *keyword)
{
    return word && g_ascii_strcasecmp(word, keyword) == 0;
}

int text_index(const char *word, const char *const *keywords)
{
    for (int i = 0; keywords[i]; i++) {
        if (text_is(word, keywords[i]))
            return i;
    }
    return -1;
}

static bool is_printable(gunichar character)
{
    if (character == '\n' || character == '\t')
        return true;
    /* XML forbids U+FFFE and U+FFFF. */
    return g_unichar_validate(character) && !g_unichar_iscntrl(character) &&
           (character | 1) != 0xFFFF;
}

char *text_printable(const char *bytes, size_t size)
{
    GString *text = g_string_sized_new(size);
    const char *end = bytes + size;

    while (bytes < end) {
        gunichar character = g_utf8_get_char_validated(bytes, end - bytes);

        if (is_printable(character)) {
            g_string_append_unichar(text, character);
            bytes = g_utf8_next_char(bytes);
        } else {
            g_string_append_printf(text, "\\x%02X", (unsigned char)*bytes++);
        }
    }
    return g_string_free(text, false);
}

char *text_one_line(const char *text)
{
    return g_strdelimit(text_printable(text, strlen(text)), "\n\t", ' ');
}

char *text_shell_word(const char *text)
{
    size_t plain = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:,@%");

    return plain > 0 && text[plain] == '\0' ? g_strdup(text) : g_shell_quote(text);
}

char *text_shell_path(const char *path)
{
    g_autofree char *plain = g_strconcat(*path == '-' ? "./" : "", path, NULL);

    return text_shell_word(plain);
}

void text_append_option(GString *line, const char *name, const char *value)
{
    g_autofree char *word = value ? text_shell_word(value) : NULL;

    if (word)
        g_string_append_printf(line, " --%s %s", name, word);
}

char *text_hex(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = g_malloc(2 * size + 1);

    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 0xF];
    }
    text[2 * size] = '\0';
    return text;
}

/* GLib's is a call into the library for each digit, and payloads are most of an adapter's traffic.
 */
static int digit_value(char digit)
{
    unsigned decimal = (unsigned)digit - '0';
    unsigned letter = ((unsigned)digit | ' ') - 'a';

    if (decimal < 10)
        return (int)decimal;
    return letter < 6 ? (int)letter + 10 : -1;
}

GBytes *text_unhex(const char *digits, size_t length)
{
    g_autofree uint8_t *bytes = g_malloc(length / 2 + 1);

    if (length % 2 != 0)
        return NULL;
    for (size_t i = 0; i < length / 2; i++) {
        int high = digit_value(digits[2 * i]);
        int low = digit_value(digits[2 * i + 1]);

        if (high < 0 || low < 0)
            return NULL;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), length / 2);
}
