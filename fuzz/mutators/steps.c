#include "mutators/grammar.h"

#include <string.h>

enum {
    LONGEST_RUN = 8,
    MOST_LINES = 120,
};

struct atomic_file {
    struct prng *prng;
    GPtrArray *lines;
    char **others;
    unsigned first_step;
    bool has_network;
};

/* After the header, and more often than by chance at the end, where the state is deepest. */
static unsigned choose_place(const struct atomic_file *draft)
{
    unsigned steps = draft->lines->len - draft->first_step;

    return draft->first_step + (roll(draft->prng, 4) == 0 ? steps : roll(draft->prng, steps + 1));
}

static unsigned choose_step(const struct atomic_file *draft)
{
    return draft->first_step + roll(draft->prng, draft->lines->len - draft->first_step);
}

static char *expand_at(const struct atomic_file *draft, unsigned place, const char *rule)
{
    return grammar_expand(&(struct setting){draft->prng, (char **)draft->lines->pdata, place},
                          rule);
}

/* Of two arguments with one key, the later stays. */
static char *tidy(const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    GString *text = g_string_new(NULL);

    for (char **word = words; *word; word++) {
        size_t key = strcspn(*word, "=") + 1;
        bool stays = **word != '\0';

        for (char **later = word + 1; *later && strchr(*word, '='); later++)
            stays &= strncmp(*word, *later, key) != 0;
        if (stays)
            g_string_append_printf(text, "%s%s", text->len > 0 ? " " : "", *word);
    }
    return g_string_free(text, false);
}

static void insert(struct atomic_file *draft, unsigned place, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++)
        g_ptr_array_insert(draft->lines, (int)place++, tidy(*line));
}

static void add_step(struct atomic_file *draft)
{
    unsigned place = choose_place(draft);
    g_autofree char *step = expand_at(draft, place, draft->has_network ? "network" : "peer");

    insert(draft, place, step);
}

static void add_setup(struct atomic_file *draft)
{
    g_autofree char *line = expand_at(draft, 0, "setup");

    insert(draft, draft->first_step++, line);
}

static bool is_a_bracket(const char *line)
{
    line += strspn(line, " ");
    return g_str_has_prefix(line, "repeat") || strcmp(line, "end") == 0;
}

static void drop_steps(struct atomic_file *draft)
{
    unsigned place = choose_step(draft);

    for (unsigned left = 1 + roll(draft->prng, 3); left > 0 && place < draft->lines->len; left--) {
        if (is_a_bracket(draft->lines->pdata[place]))
            place++;
        else
            g_ptr_array_remove_index(draft->lines, place);
    }
}

static void copy_run(struct atomic_file *draft, char *const *lines, unsigned count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned first = roll(draft->prng, count);
    unsigned last = first + roll(draft->prng, LONGEST_RUN);

    for (unsigned i = first; i <= last && i < count; i++) {
        if (!is_a_bracket(lines[i]))
            g_string_append_printf(text, "%s%s", text->len > 0 ? "\n" : "", lines[i]);
    }
    insert(draft, choose_place(draft), text->str);
}

static void copy_own_steps(struct atomic_file *draft)
{
    copy_run(draft, (char **)draft->lines->pdata + draft->first_step,
             draft->lines->len - draft->first_step);
}

static void copy_other_steps(struct atomic_file *draft)
{
    copy_run(draft, draft->others, g_strv_length(draft->others));
}

static void move_step(struct atomic_file *draft)
{
    unsigned place = choose_step(draft);

    if (is_a_bracket(draft->lines->pdata[place]))
        return;
    char *line = g_ptr_array_steal_index(draft->lines, place);

    g_ptr_array_insert(draft->lines, (int)choose_place(draft), line);
}

static void repeat_step(struct atomic_file *draft)
{
    unsigned place = choose_step(draft);
    g_autofree char *count = expand_at(draft, place, "count");
    g_autofree char *opening = g_strconcat("repeat ", count, NULL);

    if (is_a_bracket(draft->lines->pdata[place]))
        return;
    insert(draft, place + 1, "end");
    insert(draft, place, opening);
}

/* Puts words in before the step's "as", and any lines that come before them before the step. */
static void extend(struct atomic_file *draft, unsigned place, const char *key, const char *made)
{
    g_autofree char *line = g_ptr_array_steal_index(draft->lines, place);
    const char *last_line = strrchr(made, '\n');
    const char *words = last_line ? last_line + 1 : made;
    const char *binding = strstr(line, " as ");
    int length = (int)(binding ? (size_t)(binding - line) : strlen(line));
    g_autofree char *text = g_strdup_printf("%.*s%.*s %s%s%s%s", (int)(words - made), made, length,
                                            line, key, *key ? "=" : "", words, line + length);

    insert(draft, place, text);
}

static void add_argument(struct atomic_file *draft)
{
    unsigned place = choose_step(draft);
    g_auto(GStrv) words = g_strsplit(draft->lines->pdata[place], " ", 3);
    g_autofree char *subject = words[0] ? g_strconcat(words[0], " ", words[1], NULL) : NULL;
    g_autofree char *argument = subject ? expand_at(draft, place, subject) : NULL;

    if (!argument && subject)
        argument = expand_at(draft, place, words[0]);
    if (argument)
        extend(draft, place, "", argument);
}

static void change_value(struct atomic_file *draft)
{
    static const char *const nudges[] = {"+1", "-1", "*2", "/2", "+2"};
    unsigned place = choose_step(draft);
    g_auto(GStrv) words = g_strsplit(draft->lines->pdata[place], " ", -1);
    char **word = words + roll(draft->prng, g_strv_length(words));

    while (*word && !strchr(*word, '='))
        word++;
    if (!*word) {
        bool is_wait = g_strcmp0(words[0], "wait") == 0;
        g_autofree char *time = expand_at(draft, place, "time");

        if (is_wait) {
            g_free(draft->lines->pdata[place]);
            draft->lines->pdata[place] = g_strconcat("wait ", time, NULL);
        }
        return;
    }
    char *value = strchr(*word, '=');

    *value++ = '\0';
    g_autofree char *made = roll(draft->prng, 3) ? expand_at(draft, place, *word) : NULL;

    if (!made)
        made = g_strconcat(value, nudges[roll(draft->prng, G_N_ELEMENTS(nudges))], NULL);
    extend(draft, place, *word, made);
}

static void find_steps(struct atomic_file *draft)
{
    static const char *const headers[] = {"hosts ", "paths ", "mtu ", "ip ", "timers ", "# long"};

    for (unsigned i = 0; i < draft->lines->len; i++) {
        for (size_t header = 0; header < G_N_ELEMENTS(headers) && i == draft->first_step; header++)
            draft->first_step += g_str_has_prefix(draft->lines->pdata[i], headers[header]) != 0;
        draft->has_network |= g_str_has_prefix(draft->lines->pdata[i], "hosts ");
    }
}

static void change_once(struct atomic_file *draft)
{
    static void (*const changes[])(struct atomic_file * draft) = {
        add_step,     add_step,     add_step,       add_step,         add_step,         add_step,
        add_argument, add_argument, change_value,   change_value,     drop_steps,       drop_steps,
        move_step,    repeat_step,  copy_own_steps, copy_other_steps, copy_other_steps,
    };

    if (draft->lines->len == draft->first_step)
        add_step(draft);
    else if (draft->lines->len > MOST_LINES)
        drop_steps(draft);
    else if (roll(draft->prng, 40) == 0)
        add_setup(draft);
    else
        changes[roll(draft->prng, G_N_ELEMENTS(changes))](draft);
}

void mutate_steps(struct prng *prng, GByteArray *input, struct srdlab_bytes other)
{
    g_autofree char *text = g_strndup(input->len ? (const char *)input->data : "", input->len);
    g_autofree char *other_text = g_strndup(other.size ? (const char *)other.data : "", other.size);
    g_auto(GStrv) others = g_strsplit(g_strstrip(other_text), "\n", -1);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    struct atomic_file draft = {prng, lines, .others = others};

    insert(&draft, 0, g_strstrip(text));
    find_steps(&draft);
    for (unsigned left = 1U << roll(prng, 4); left > 0; left--)
        change_once(&draft);
    g_byte_array_set_size(input, 0);
    for (guint i = 0; i < lines->len; i++) {
        g_byte_array_append(input, lines->pdata[i], (guint)strlen(lines->pdata[i]));
        g_byte_array_append(input, (const uint8_t *)"\n", 1);
    }
}
