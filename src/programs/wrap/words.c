#include "programs/wrap/words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/spawn.h"

/* For one more word, and the NULL. */
static bool make_room(struct strings *words)
{
    if (words->count + 2 <= words->capacity)
        return true;
    const size_t capacity = words->capacity > 0 ? 2 * words->capacity : 64;
    char **list = (char **)realloc((void *)words->list, capacity * sizeof *list);
    if (!list)
        return false;
    words->list = list;
    words->capacity = capacity;
    return true;
}

void strings_take(struct strings *words, char *word)
{
    if (!word || !make_room(words)) {
        free(word);
        words->is_out_of_memory = true;
        return;
    }
    words->list[words->count++] = word;
    words->list[words->count] = NULL;
}

void strings_add(struct strings *words, const char *word)
{
    strings_take(words, strdup(word));
}

void strings_add_all(struct strings *words, char *const *list)
{
    for (; *list; list++)
        strings_add(words, *list);
}

void strings_free(struct strings *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->list[i]);
    free((void *)words->list);
    *words = (struct strings){0};
}

bool is_among(const char *word, const char *const *list)
{
    for (; *list; list++)
        if (strcmp(*list, word) == 0)
            return true;
    return false;
}

bool has_string(char *const *list, const char *word)
{
    return is_among(word, (const char *const *)list);
}

const char *string_after(char *const *list, const char *option)
{
    const char *value = NULL;

    for (; *list; list++)
        if (strcmp(*list, option) == 0)
            value = list[1];
    return value;
}

int strings_run(const struct strings *words, struct streams streams, struct reporter *reporter)
{
    int status = 0;

    if (words->is_out_of_memory) {
        report_no_memory(reporter);
        return EXIT_TROUBLE;
    }
    const pid_t child = spawn_start(reporter, (const char *const *)words->list,
                                    (int[]){streams.input, -1, streams.errors, -1});
    if (child < 0)
        return EXIT_TROUBLE;
    if (spawn_wait(child, &status) < 0) {
        report_io(reporter, words->list[0], "wait for it");
        return EXIT_TROUBLE;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : FIRST_SIGNAL_STATUS + WTERMSIG(status);
}

int strings_become(const struct strings *words, const char *path, struct reporter *reporter)
{
    if (words->is_out_of_memory) {
        report_no_memory(reporter);
        return EXIT_TROUBLE;
    }
    execv(path, words->list);
    report_io(reporter, path, "run it");
    return EXIT_TROUBLE;
}

static struct strings with_arguments(const char *path, char *const *argv)
{
    struct strings command = {0};

    strings_add(&command, path);
    strings_add_all(&command, argv + 1);
    return command;
}

int run_with_arguments(const char *path, char *const *argv, struct reporter *reporter)
{
    struct strings command = with_arguments(path, argv);
    const int status = strings_run(&command, OUR_STREAMS, reporter);

    strings_free(&command);
    return status;
}

int become_with_arguments(const char *path, char *const *argv, struct reporter *reporter)
{
    struct strings command = with_arguments(path, argv);
    const int status = strings_become(&command, path, reporter);

    strings_free(&command);
    return status;
}
