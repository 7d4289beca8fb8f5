#include "api/backup/accounts.h"

#include <fnmatch.h>

#include "api/backup/br_options.h"
#include "api/version.h"

static const char *unquoted(const char *pattern)
{
    Buf bare = {0};

    for (const char *at = pattern; *at; at++)
        if (!strchr("`\" \t", *at))
            buf_add_bytes(&bare, at, 1);
    return buf_text(&bare);
}

/* The last pattern that matches decides. A regular expression, or a file of patterns, may match anything. */
static bool filter_takes_accounts(const Task *task)
{
    Texts patterns = task->table_filter, more = option_values(task->br.options, "--filter", "-f");

    UNSHARE(patterns);
    EACH (pattern, more)
        PUSH(patterns, *pattern);
    bool taken = patterns.count == 0;
    EACH (written, patterns) {
        const char *pattern = unquoted(*written);
        bool excludes = *pattern == '!';

        if (fnmatch(pattern + excludes, "mysql.user", FNM_CASEFOLD) == 0)
            taken = !excludes;
        else if (*pattern == '/' || *pattern == '@' || text_after(pattern, "*./") || text_after(pattern, "mysql./"))
            taken = true;
    }
    return taken;
}

static MaybeBool system_tables_asked(Texts options)
{
    MaybeBool asked = {0};

    EACH (option, options) {
        const char *rest = text_after(*option, "--with-sys-table");

        if (rest && (!*rest || *rest == '='))
            asked = (MaybeBool){true, !*rest || (rest[1] && strchr("1tT", rest[1]))};
    }
    return asked;
}

AccountsFate accounts_fate(const Restore *restore, const TidbCluster *cluster)
{
    static const Version default_since = {true, 7, 6, 0};
    const Task *task = &restore->task;
    MaybeBool asked = system_tables_asked(task->br.options);
    bool by_default = version_compare(version_parse(image_tag(task_image(task, cluster))), default_since) >= 0;
    bool has_snapshot = restore_mode(restore) == RESTORE_POINT ? storage_member(&restore->full_backup) != NULL
                                                               : restore_mode(restore) == RESTORE_SNAPSHOT;

    if (!has_snapshot || !text_equal(text_or(task->type, "full"), "full") || !bool_or(asked, by_default) ||
        !filter_takes_accounts(task))
        return ACCOUNTS_KEPT;
    return asked.set ? ACCOUNTS_REPLACED_AS_ASKED : ACCOUNTS_REPLACED_UNASKED;
}
