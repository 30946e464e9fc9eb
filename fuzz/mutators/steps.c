#include "mutators/grammar.h"

#include <string.h>

enum {
    MAX_COPIED_LINES = 8,
    MAX_LINES = 120,
};

struct mutation {
    struct prng *prng;
    GPtrArray *lines;
    char **others;
    unsigned first_step;
    bool has_network;
    bool is_roce;
};

/* Picks a position after the header. It favours the end, where the state is deepest. */
static unsigned choose_position(const struct mutation *mutation)
{
    unsigned steps = mutation->lines->len - mutation->first_step;

    return mutation->first_step +
           (random_below(mutation->prng, 4) == 0 ? steps : random_below(mutation->prng, steps + 1));
}

static unsigned choose_step(const struct mutation *mutation)
{
    return mutation->first_step +
           random_below(mutation->prng, mutation->lines->len - mutation->first_step);
}

static char *expand_at(const struct mutation *mutation, unsigned position, const char *rule)
{
    return grammar_expand(
        &(struct grammar_context){mutation->prng, (char **)mutation->lines->pdata, position,
                                  mutation->is_roce ? &roce_grammar : &srd_grammar},
        rule);
}

/* Of two arguments with one key, the later stays. */
static char *drop_repeated_keys(const char *line)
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

static void insert(struct mutation *mutation, unsigned position, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++)
        g_ptr_array_insert(mutation->lines, (int)position++, drop_repeated_keys(*line));
}

static void add_step(struct mutation *mutation)
{
    unsigned position = choose_position(mutation);
    g_autofree char *step =
        expand_at(mutation, position, mutation->has_network ? "network" : "peer");

    insert(mutation, position, step);
}

static void add_setup(struct mutation *mutation)
{
    g_autofree char *line = expand_at(mutation, 0, "setup");

    insert(mutation, mutation->first_step++, line);
}

static bool is_loop_boundary(const char *line)
{
    line += strspn(line, " ");
    return g_str_has_prefix(line, "repeat") || strcmp(line, "end") == 0;
}

static void drop_steps(struct mutation *mutation)
{
    unsigned position = choose_step(mutation);

    for (unsigned left = 1 + random_below(mutation->prng, 3);
         left > 0 && position < mutation->lines->len; left--) {
        if (is_loop_boundary(mutation->lines->pdata[position]))
            position++;
        else
            g_ptr_array_remove_index(mutation->lines, position);
    }
}

static void copy_run(struct mutation *mutation, char *const *lines, unsigned count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned first = random_below(mutation->prng, count);
    unsigned last = first + random_below(mutation->prng, MAX_COPIED_LINES);

    for (unsigned i = first; i <= last && i < count; i++) {
        if (!is_loop_boundary(lines[i]))
            g_string_append_printf(text, "%s%s", text->len > 0 ? "\n" : "", lines[i]);
    }
    insert(mutation, choose_position(mutation), text->str);
}

static void copy_own_steps(struct mutation *mutation)
{
    copy_run(mutation, (char **)mutation->lines->pdata + mutation->first_step,
             mutation->lines->len - mutation->first_step);
}

static void copy_other_steps(struct mutation *mutation)
{
    copy_run(mutation, mutation->others, g_strv_length(mutation->others));
}

static void move_step(struct mutation *mutation)
{
    unsigned position = choose_step(mutation);

    if (is_loop_boundary(mutation->lines->pdata[position]))
        return;
    char *line = g_ptr_array_steal_index(mutation->lines, position);

    g_ptr_array_insert(mutation->lines, (int)choose_position(mutation), line);
}

static void repeat_step(struct mutation *mutation)
{
    unsigned position = choose_step(mutation);
    g_autofree char *count = expand_at(mutation, position, "count");
    g_autofree char *loop_start = g_strconcat("repeat ", count, NULL);

    if (is_loop_boundary(mutation->lines->pdata[position]))
        return;
    insert(mutation, position + 1, "end");
    insert(mutation, position, loop_start);
}

/* Adds the last line of `made` to a step's arguments, before any "as". Earlier lines of `made` are
 * prerequisites, and go before the step. */
static void extend(struct mutation *mutation, unsigned position, const char *key, const char *made)
{
    g_autofree char *line = g_ptr_array_steal_index(mutation->lines, position);
    const char *last_line = strrchr(made, '\n');
    const char *words = last_line ? last_line + 1 : made;
    const char *binding = strstr(line, " as ");
    int length = (int)(binding ? (size_t)(binding - line) : strlen(line));
    g_autofree char *text = g_strdup_printf("%.*s%.*s %s%s%s%s", (int)(words - made), made, length,
                                            line, key, *key ? "=" : "", words, line + length);

    insert(mutation, position, text);
}

static void add_argument(struct mutation *mutation)
{
    unsigned position = choose_step(mutation);
    g_auto(GStrv) words = g_strsplit(mutation->lines->pdata[position], " ", 3);
    g_autofree char *subject = words[0] ? g_strconcat(words[0], " ", words[1], NULL) : NULL;
    g_autofree char *argument = subject ? expand_at(mutation, position, subject) : NULL;

    if (!argument && subject)
        argument = expand_at(mutation, position, words[0]);
    if (argument)
        extend(mutation, position, "", argument);
}

static void change_value(struct mutation *mutation)
{
    static const char *const adjustments[] = {"+1", "-1", "*2", "/2", "+2"};
    unsigned position = choose_step(mutation);
    g_auto(GStrv) words = g_strsplit(mutation->lines->pdata[position], " ", -1);
    char **word = words + random_below(mutation->prng, g_strv_length(words));

    while (*word && !strchr(*word, '='))
        word++;
    if (!*word) {
        bool is_wait = g_strcmp0(words[0], "wait") == 0;
        g_autofree char *time = expand_at(mutation, position, "time");

        if (is_wait) {
            g_free(mutation->lines->pdata[position]);
            mutation->lines->pdata[position] = g_strconcat("wait ", time, NULL);
        }
        return;
    }
    char *value = strchr(*word, '=');

    *value++ = '\0';
    g_autofree char *made =
        random_below(mutation->prng, 3) ? expand_at(mutation, position, *word) : NULL;

    if (!made)
        made = g_strconcat(
            value, adjustments[random_below(mutation->prng, G_N_ELEMENTS(adjustments))], NULL);
    extend(mutation, position, *word, made);
}

static void find_steps(struct mutation *mutation)
{
    static const char *const headers[] = {"profile ", "hosts ",  "paths ",      "routes ", "mtu ",
                                          "ip ",      "timers ", "extensions ", "# long"};

    for (unsigned i = 0; i < mutation->lines->len; i++) {
        for (size_t header = 0; header < G_N_ELEMENTS(headers) && i == mutation->first_step;
             header++)
            mutation->first_step +=
                g_str_has_prefix(mutation->lines->pdata[i], headers[header]) != 0;
        mutation->has_network |= g_str_has_prefix(mutation->lines->pdata[i], "hosts ");
        mutation->is_roce |= strcmp(mutation->lines->pdata[i], "profile roce") == 0;
    }
}

static void change_once(struct mutation *mutation)
{
    static void (*const changes[])(struct mutation *mutation) = {
        add_step,     add_step,     add_step,       add_step,         add_step,         add_step,
        add_argument, add_argument, change_value,   change_value,     drop_steps,       drop_steps,
        move_step,    repeat_step,  copy_own_steps, copy_other_steps, copy_other_steps,
    };

    if (mutation->lines->len == mutation->first_step)
        add_step(mutation);
    else if (mutation->lines->len > MAX_LINES)
        drop_steps(mutation);
    else if (random_below(mutation->prng, 40) == 0)
        add_setup(mutation);
    else
        changes[random_below(mutation->prng, G_N_ELEMENTS(changes))](mutation);
}

void mutate_steps(struct prng *prng, GByteArray *input, struct srdlab_bytes other)
{
    g_autofree char *text = g_strndup(input->len ? (const char *)input->data : "", input->len);
    g_autofree char *other_text = g_strndup(other.size ? (const char *)other.data : "", other.size);
    g_auto(GStrv) others = g_strsplit(g_strstrip(other_text), "\n", -1);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    struct mutation mutation = {prng, lines, .others = others};

    insert(&mutation, 0, g_strstrip(text));
    find_steps(&mutation);
    for (unsigned left = 1U << random_below(prng, 4); left > 0; left--)
        change_once(&mutation);
    g_byte_array_set_size(input, 0);
    for (guint i = 0; i < lines->len; i++) {
        g_byte_array_append(input, lines->pdata[i], (guint)strlen(lines->pdata[i]));
        g_byte_array_append(input, (const uint8_t *)"\n", 1);
    }
}
