#include "api/backup/replay.h"

#include "base/toml/toml.h"

bool log_is_replayed(Objects restores)
{
    EACH (object, restores) {
        const Restore *restore = *object;

        if (restore_mode(restore) == RESTORE_POINT && task_started(&restore->status) && !task_ended(&restore->status))
            return true;
    }
    return false;
}

const char *config_without_gc(const char *config)
{
    Toml *tree, *off = NEW(Toml);

    *off = (Toml){TOML_FLOAT, .real = -1};
    config = text_or(config, "");
    return toml_parse(config, strlen(config), &tree, NULL) && toml_set(tree, GC_SETTING, off) ? toml_write(tree)
                                                                                              : config;
}

bool config_stops_gc(const char *config)
{
    Toml *tree;
    const Toml *ratio = config && toml_parse(config, strlen(config), &tree, NULL) ? toml_get(tree, GC_SETTING) : NULL;

    return ratio && (ratio->real < 0 || ratio->integer < 0);
}
