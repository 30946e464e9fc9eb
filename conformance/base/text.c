#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    NO_BREAK_SPACE = 0xA0,
};

static GString *read_bytes(const char *path, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    FILE *file = fopen(path, "rb");
    char block[BUFSIZ];
    size_t size;

    if (!file) {
        fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    while (bytes->len <= TEXT_MAX_SIZE && (size = fread(block, 1, sizeof block, file)) > 0)
        g_string_append_len(bytes, block, (gssize)size);
    int cause = ferror(file) ? errno : 0;

    (void)fclose(file);
    if (cause)
        fail(error, "%s: %s", path, g_strerror(cause));
    return cause ? NULL : g_steal_pointer(&bytes);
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
    g_autoptr(GString) bytes = read_bytes(path, error);

    return bytes ? text_decode(path, bytes->str, bytes->len, error) : NULL;
}

char *text_decode(const char *name, const char *bytes, size_t size, GError **error)
{
    size_t length = 0;

    if (size > TEXT_MAX_SIZE) {
        fail(error, "%s: larger than %d MiB", name, TEXT_MAX_SIZE >> 20);
        return NULL;
    }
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

bool text_write(const char *path, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) cause = NULL;

    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, &cause))
        return fail(error, "cannot write %s: %s", path, cause->message);
    return true;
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
            g_prefix_error(error, "%s:%u: ", name, line);
            return false;
        }
        text = *end ? end + 1 : end;
    }
    return true;
}

char **text_words(const char *line)
{
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(line, -1));

    return g_regex_split_simple("\\s+", valid, 0, 0);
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
