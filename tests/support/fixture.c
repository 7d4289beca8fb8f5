#include "tests/support/fixture.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *folder;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static Arena log_arena;
static Buf log_copy;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    folder = NULL;
}

const char *scratch_path(const char *name)
{
    if (!folder) {
        folder = mkdtemp(text_format("%s/tidegate-test-XXXXXX", text_or(getenv("TMPDIR"), "/tmp")));
        assert_non_null(folder);
        arena_defer(remove_folder, folder);
    }
    char *path = text_format("%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    return path;
}

const char *scratch_file(const char *name, const char *format, ...)
{
    const char *path = scratch_path(name), *draft = scratch_path(".draft");
    FILE *file = fopen(draft, "we");
    va_list arguments;

    assert_non_null(file);
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    assert_int_equal(fclose(file) | chmod(draft, 0700) | rename(draft, path), 0);
    return path;
}

static ssize_t copy_log(void *cookie, const char *bytes, size_t size)
{
    LOCKED(&log_lock);
    ARENA_USE(&log_arena);

    (void)cookie;
    buf_add_bytes(&log_copy, bytes, size);
    return write(STDERR_FILENO, bytes, size);
}

void log_capture(void)
{
    static bool capturing;

    if (!capturing) {
        stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = copy_log});
        setvbuf(stderr, NULL, _IONBF, 0);
        capturing = true;
    }
    LOCKED(&log_lock);
    log_copy = (Buf){0};
}

const char *log_captured(void)
{
    LOCKED(&log_lock);
    return text_copy(buf_text(&log_copy));
}

size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;

    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

const char *repeated(const char *text, size_t times)
{
    size_t size = strlen(text);
    char *all = arena_alloc(size * times + 1), *end = all;

    while (times-- > 0)
        end = mempcpy(end, text, size);
    return all;
}
