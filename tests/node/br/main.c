#include <signal.h>
#include <stdlib.h>

#include "tests/node/br/br.h"

#define BACKUP_FULL (FOR_BACKUP | FOR_FILTER | FOR_VOLUME_BACKUP)
#define RESTORE_FULL (FOR_RESTORE | FOR_FILTER | FOR_VOLUME_RESTORE)
#define RESTORE_POINT (FOR_RESTORE | FOR_FILTER | FOR_POINT)

static const struct {
    const char *words, *title;
    unsigned flags;
    BrCommand *run;
} commands[] = {
    {"backup full", "Full Backup", BACKUP_FULL, br_backup},
    {"backup db", "Database Backup", FOR_BACKUP | FOR_DB, br_backup},
    {"backup table", "Table Backup", FOR_BACKUP | FOR_DB | FOR_TABLE, br_backup},
    {"restore full", "Full Restore", RESTORE_FULL, br_restore},
    {"restore db", "DataBase Restore", FOR_RESTORE | FOR_DB, br_restore},
    {"restore table", "Table Restore", FOR_RESTORE | FOR_DB | FOR_TABLE, br_restore},
    {"restore point", "restore log", RESTORE_POINT, br_restore_point},
    {"abort restore full", NULL, RESTORE_FULL, br_abort},
    {"abort restore db", NULL, FOR_RESTORE | FOR_DB, br_abort},
    {"abort restore table", NULL, FOR_RESTORE | FOR_DB | FOR_TABLE, br_abort},
    {"abort restore point", NULL, RESTORE_POINT, br_abort},
    {"log start", "log start", FOR_TASK | FOR_FILTER | FOR_START, br_log_start},
    {"log pause", "log pause", FOR_TASK | FOR_PAUSE, br_log_steer},
    {"log resume", "log resume", FOR_TASK, br_log_steer},
    {"log stop", "log stop", FOR_TASK, br_log_steer},
    {"log status", NULL, FOR_TASK | FOR_STATUS, br_log_status},
    {"log truncate", NULL, FOR_TRUNCATE, br_log_truncate},
    {"log metadata", "log metadata", FOR_ALL, br_log_metadata},
    {"validate decode", NULL, FOR_DECODE, br_decode},
    {"debug decode", NULL, FOR_DECODE, br_decode},
    {"operator pause-gc-and-schedulers", NULL, FOR_HOLD, br_hold},
    {"operator prepare-for-snapshot-backup", NULL, FOR_HOLD, br_hold},
};

int main(int argc, char **argv)
{
    ARENA_SCOPE();
    Br br = {.log = stdout};
    Texts name = {0}, rest = {0};
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    setlinebuf(stdout);

    for (int i = 1; i < argc; i++) {
        if (rest.count == 0 && argv[i][0] != '-')
            PUSH(name, argv[i]);
        else
            PUSH(rest, argv[i]);
    }
    br.command = texts_join(name, " ");
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (!text_equal(commands[i].words, br.command))
            continue;
        br_read_flags(&br, rest, commands[i].flags);
        br_open_log(&br);
        br.title = commands[i].title;
        commands[i].run(&br);
        return 0;
    }
    br_fail(&br, "unknown command \"%s\" for \"br\"", br.command);
}
