/* Deleting a backup's folder from a volume. Every step is relative to an open folder, so no link can lead elsewhere. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/backupmeta.h"
#include "storage/erase.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

typedef struct Walk {
    Erasure *erasure;
    dev_t device;
    bool deleting; /* on the second walk */
} Walk;

static void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

/* What has gone meanwhile is no failure. */
static EraseOutcome cannot(Erasure *erasure, const char *verb, const char *path)
{
    if (errno == ENOENT)
        return ERASE_DONE;
    error_set(&erasure->why, "cannot %s %.120s: %m", verb, text_or(path, "its folder"));
    return ERASE_FAILED;
}

static EraseOutcome refuse(Erasure *erasure, const char *path, const char *problem)
{
    error_set(&erasure->why, "%.120s %s", path, problem);
    return ERASE_REFUSED;
}

static EraseOutcome visit(const Walk *walk, int parent, const char *name, const char *path, int depth);

static EraseOutcome visit_children(const Walk *walk, int parent, const char *name, const char *path, int depth)
{
    int descriptor = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
    scoped(close_folder) DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    EraseOutcome outcome = ERASE_DONE;

    if (!folder) {
        outcome = cannot(walk->erasure, "open", path);
        close_descriptor(&descriptor);
        return outcome;
    }
    /* First, so that what an interruption leaves does not pass for a backup. */
    if (walk->deleting && depth == 0)
        outcome = visit(walk, descriptor, BACKUPMETA_FILE, BACKUPMETA_FILE, 1);
    while (outcome == ERASE_DONE) {
        ARENA_SCOPE();
        errno = 0;
        const struct dirent *entry = readdir(folder);

        if (!entry)
            return errno ? cannot(walk->erasure, "list", path) : ERASE_DONE;
        const char *child = entry->d_name;

        if (!text_equal(child, ".") && !text_equal(child, ".."))
            outcome = visit(walk, descriptor, child, depth ? text_format("%s/%s", path, child) : child, depth + 1);
    }
    return outcome;
}

/* `path` is below the prefix, and so "" for the backup's own folder. */
static EraseOutcome visit(const Walk *walk, int parent, const char *name, const char *path, int depth)
{
    Erasure *erasure = walk->erasure;
    struct stat status;

    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return cannot(erasure, "look at", path);
    bool folder = S_ISDIR(status.st_mode);
    if (folder && status.st_dev != walk->device)
        return refuse(erasure, path, "is on another file system");
    if (depth > ERASE_DEPTH_LIMIT)
        return refuse(erasure, path, text_format("lies more than %d folders deep", ERASE_DEPTH_LIMIT));
    if (!folder && !erasure_owns(erasure, path, status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000000))
        return ERASE_REFUSED;
    EraseOutcome outcome = folder ? visit_children(walk, parent, name, path, depth) : ERASE_DONE;
    if (outcome != ERASE_DONE || !walk->deleting)
        return outcome;
    if (unlinkat(parent, name, folder ? AT_REMOVEDIR : 0) != 0)
        return cannot(erasure, "delete", path);
    erasure->deleted += !folder;
    return ERASE_DONE;
}

static EraseOutcome descend(Erasure *erasure, int parent, Texts parts)
{
    const char *name = parts.items[0];
    struct stat status;

    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return cannot(erasure, "look at", name);
    if (!S_ISDIR(status.st_mode))
        return refuse(erasure, name, S_ISLNK(status.st_mode) ? "is a symbolic link" : "is not a folder");
    if (parts.count > 1) {
        scoped(close_descriptor) int folder = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);

        return folder < 0 ? cannot(erasure, "open", name)
                          : descend(erasure, folder, (Texts){parts.items + 1, parts.count - 1, 0});
    }
    EraseOutcome outcome = visit(&(Walk){erasure, status.st_dev, false}, parent, name, "", 0);
    if (outcome != ERASE_DONE)
        return outcome;
    return visit(&(Walk){erasure, status.st_dev, true}, parent, name, "", 0) == ERASE_DONE ? ERASE_DONE : ERASE_FAILED;
}

EraseOutcome erase_on_volume(Erasure *erasure, const char *volume, const char *prefix)
{
    char *rest = text_copy(prefix);
    Texts parts = {0};

    for (const char *part; (part = strsep(&rest, "/"));)
        if (*part && !text_equal(part, "."))
            PUSH(parts, part);
    if (parts.count == 0)
        return refuse(erasure, "it", "is a whole volume");
    if (texts_have(parts, "..") || parts.count > ERASE_DEPTH_LIMIT)
        return refuse(erasure, "its prefix", "has \"..\" in it, or too many parts");

    scoped(close_descriptor) int root = open(volume, FOLDER_FLAGS);
    if (root < 0) {
        error_set(&erasure->why, "cannot open %s: %m", volume);
        return ERASE_FAILED;
    }
    return descend(erasure, root, parts);
}
