#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

static Arena test_arena;
static Arena *outer_arena;

int test_arena_begin(void **state)
{
    (void)state;
    outer_arena = arena_switch(&test_arena);
    return 0;
}

int test_arena_end(void **state)
{
    (void)state;
    arena_switch(outer_arena);
    arena_free(&test_arena);
    return 0;
}

Json json_of(const char *text)
{
    Json json = {0};
    Error err;

    if (!json_check(text, strlen(text), &json, &err))
        fail_msg("%s in: %.300s", err.message, text);
    return json;
}

Json json_literal(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json_of(text);
}

static const char *must_read(const char *path)
{
    Buf content = {0};
    Error err;

    if (!file_read(path, 64 * MIB, &content, &err))
        fail_msg("%s", err.message);
    return buf_text(&content);
}

const char *project_file(const char *path)
{
    return must_read(text_format("%s/%s", SOURCE_DIR, path));
}

const char *shared_path(const char *path)
{
    const char *full = text_format("%s/../shared/%s", SOURCE_DIR, path);

    if (access(full, R_OK) != 0) {
        print_message("../shared/%s is absent\n", path);
        skip();
    }
    return full;
}

const char *shared_file(const char *path)
{
    return must_read(shared_path(path));
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    print_error("%s \"%s\" in:\n", wanted ? "expected" : "did not expect", part);
    fprintf(stderr, "%s\n", text ? text : "(null)");
    _fail(file, line);
}
