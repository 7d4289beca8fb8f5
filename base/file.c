#include "base/file.h"

#include <stdio.h>

static void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

bool stream_read(FILE *file, const char *path, size_t limit, Buf *out, Error *err)
{
    Buf content = {0};
    char block[16 * KIB];

    buf_add(&content, "");
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
        if (content.size + size > limit)
            return failed(err, "%s is larger than the limit of %zu bytes", path, limit);
        buf_add_bytes(&content, block, size);
    }
    if (ferror(file))
        return failed(err, "cannot read %s: %m", path);
    *out = content;
    return true;
}

bool file_read(const char *path, size_t limit, Buf *out, Error *err)
{
    scoped(close_file) FILE *file = fopen(path, "rbe");

    return file ? stream_read(file, path, limit, out, err) : failed(err, "cannot open %s: %m", path);
}
