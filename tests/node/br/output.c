#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "tests/node/br/br.h"

static void write_line(FILE *file, const char *level, const char *source, const char *message, const char *fields)
{
    Millis now = clock_wall();
    const char *time = time_format(now), *quote = strchr(message, ' ') ? "\"" : "";

    fprintf(file, "[%.4s/%.2s/%.2s %.8s.%03d +00:00] [%s] [%s] [%s%s%s]%s%s\n", time, time + 5, time + 8, time + 11,
            (int)(now % SECOND), level, source, quote, message, quote, text_empty(fields) ? "" : " ",
            text_or(fields, ""));
    fflush(file);
}

void br_open_log(Br *br)
{
    const char *level = text_or(br_flag(br, "log-level"), "info");
    const char *path = text_or(br_flag(br, "log-file"), text_format("/tmp/br.log.%s", time_format(clock_wall())));

    br->logs_info = strcasecmp(level, "info") == 0 || strcasecmp(level, "debug") == 0;
    br->logs_warnings = br->logs_info || strncasecmp(level, "warn", strlen("warn")) == 0;
    if (!br->logs_info && !strcasestr(" warn warning error dpanic panic fatal ", text_format(" %s ", level)))
        br_fail(br, "unrecognized level: \"%s\"", level);
    if (!getenv("BR_LOG_TO_TERM")) {
        FILE *file = fopen(path, "ae");

        fprintf(stderr, "Detail BR log in %s \n", path);
        if (!file)
            br_fail(br, "can't open new logfile: open %s: read-only file system", path);
        br->log = file;
    }
    br_info(br, "Welcome to Backup & Restore (BR)", NULL);
}

void br_info(const Br *br, const char *message, const char *fields)
{
    if (br->logs_info)
        write_line(br->log, "INFO", "client.go:1", message, fields);
}

void br_warn(const Br *br, const char *message, const char *fields)
{
    if (br->logs_warnings)
        write_line(br->log, "WARN", "restore.go:1", message, fields);
}

/* Beside a log file it is always printed. On the terminal it is a line of the log, which a level can hide. */
void br_summary(const Br *br, const char *message, const char *fields)
{
    if (br->logs_info || br->log != stdout)
        write_line(stdout, "INFO", "collector.go:77", message, fields);
}

void br_succeed(const Br *br, const char *fields)
{
    br_summary(br, text_format("%s success summary", br->title),
               text_format("[total-ranges=0] [ranges-succeed=0] [ranges-failed=0] [total-take=1.204518s]%s%s",
                           fields ? " " : "", text_or(fields, "")));
}

void br_fail(const Br *br, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *error = text_vformat(format, arguments);
    va_end(arguments);

    if (text_after(br->title, "EBS"))
        br_summary(br, text_format("%s failed, please check the log for details.", br->title), NULL);
    else if (br->title)
        br_summary(br, text_format("%s failed summary", br->title),
                   "[total-ranges=0] [ranges-succeed=0] [ranges-failed=0]");
    fprintf(stderr, "Error: %s\n", error);
    write_line(
        br->log, "ERROR", "main.go:38", "br failed",
        text_format("[error=%s] [stack=\"main.main\\n\\t/workspace/source/tidb/br/cmd/br/main.go:38\\nruntime.main"
                    "\\n\\t/usr/local/go/src/runtime/proc.go:272\"]",
                    tree_print(STR(error))));
    _exit(1);
}
