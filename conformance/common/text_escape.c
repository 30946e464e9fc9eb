/* Makes arbitrary bytes safe to print, to pass to a shell, or to send as a line. */
#include "text.h"

#include <string.h>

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

/* A POSIX shell has no other way to write any byte in one printable line. */
static char *word_from_printf(const char *text)
{
    GString *word = g_string_new("\"$(printf '");

    for (; *text; text++) {
        if (g_ascii_isalnum(*text) || strchr("./_ ", *text))
            g_string_append_c(word, *text);
        else
            g_string_append_printf(word, "\\%03o", (unsigned char)*text);
    }
    return g_string_free(g_string_append(word, "')\""), false);
}

char *text_shell_word(const char *text)
{
    size_t plain = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:,@%");
    g_autofree char *shown = text_one_line(text);

    if (plain > 0 && text[plain] == '\0')
        return g_strdup(text);
    return strcmp(shown, text) == 0 ? g_shell_quote(text) : word_from_printf(text);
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

/* g_ascii_xdigit_value costs a library call for each digit, and hexadecimal payloads are most of an
 * adapter's traffic. */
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
