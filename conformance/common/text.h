/* Reads text files, splits text into words, and makes untrusted text safe to show. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include "error.h"

#include <stdint.h>

enum {
    TEXT_MAX_SIZE = 256 << 20,
    TEXT_MAX_WORDS = 4096, /* in a line */
    TEXT_START = 4096,     /* enough bytes for text_check_start */
};

/* The file as UTF-8 with "\n" line ends. It may have a byte-order mark, be UTF-16 or Windows-1252,
 * and end lines in any way. Errors name the file. */
char *text_read(const char *path, GError **error);
char *text_decode(const char *name, const char *bytes, size_t size, GError **error);

/* Rejects most binary files by their first bytes, so that the rest need not be read. */
bool text_check_start(const char *name, const char *bytes, size_t size, GError **error);

/* Refuses too many lines, or too long a one, before any is parsed. `kind` is like "a trace". */
bool text_check_lines(const char *name, const char *text, const char *kind, unsigned most,
                      size_t longest, GError **error);

/* Puts "NAME:LINE: " before the error, and shortens one that quotes too much. */
void text_locate_error(const char *name, unsigned line, GError **error);

/* Replaces the file in one step, so that it is never seen half written. Makes its folder. */
bool text_write(const char *path, const char *text, GError **error);

/* Writes to a file of /proc in one call, as the kernel needs. A failure sets errno. */
bool text_write_setting(const char *path, const char *value);

/* Calls `take` with the words of each line that has any. Words split at white space and end at a
 * "#" that begins one, except between double quotes, which they keep. Errors get "NAME:LINE: ". */
typedef bool text_line_fn(void *context, unsigned line, char **words, GError **error);
bool text_each_line(const char *name, const char *text, text_line_fn *take, void *context,
                    GError **error);

/* Splits one line at white space. Bytes that are not UTF-8 are replaced. */
char **text_words(const char *line);

/* Returns each run of matching characters in valid UTF-8. g_regex_split would take quadratic
 * time. */
char **text_runs(const char *text, gboolean (*matches)(gunichar character));

/* Keywords and units are compared without regard to case. A NULL word is no keyword. */
bool text_is(const char *word, const char *keyword);

/* The word's index in a NULL-terminated list, or -1. */
int text_index(const char *word, const char *const *keywords);

/* Valid UTF-8 without control characters but newline and tab: other bytes become "\xNN". */
char *text_printable(const char *bytes, size_t size);

/* Like text_printable, but with a space for each newline and tab. */
char *text_one_line(const char *text);

/* Returns the text as one printable word for a POSIX shell, quoted only if necessary. */
char *text_shell_word(const char *text);

/* Like text_shell_word, for a path that must not be mistaken for an option. */
char *text_shell_path(const char *path);

/* Appends " --name value" to a command line, unless the value is NULL. */
void text_append_option(GString *line, const char *name, const char *value);

char *text_hex(const uint8_t *bytes, size_t size);

/* Returns NULL unless the text consists of pairs of hexadecimal digits. */
GBytes *text_unhex(const char *digits, size_t length);

/* Each loop over a GLib array would otherwise spell this cast out. */
#define AT(array, type, index) (&g_array_index(array, type, index))

#endif
