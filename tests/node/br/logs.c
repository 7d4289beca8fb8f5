/* `log ...` and `restore point`. */
#include "tests/node/br/br.h"
#include "tidb/tso.h"

#define TRUNCATED_FILE "v1_stream_trancate_safepoint.txt" /* spelt as the real one is */

typedef struct LogRange {
    uint64_t cluster_id, least, most;
} LogRange;

static const char *task_name(const Br *br)
{
    if (!br_flag(br, "task-name"))
        br_fail(br, "Miss parameters task-name" INVALID_ARGUMENT);
    return br_flag(br, "task-name");
}

static uint64_t truncated_until(const Br *br, const BrPlace *place)
{
    uint64_t until = 0;

    text_to_uint(text_or(br_read(br, place, TRUNCATED_FILE), "0"), UINT64_MAX, &until);
    return until;
}

static LogRange log_range(const Br *br, const BrPlace *place)
{
    Json meta = br_read_meta(br, place);
    uint64_t start = number_at(meta, "StartVersion"), truncated = truncated_until(br, place);

    if (number_at(meta, "EndVersion") > 0)
        br_fail(
            br,
            "the storage has been used for full backup: [BR:ExternalStorage:ErrStorageUnknown]unknown external storage error");

    uint64_t checkpoint = number_at(br_ask_pd(br, "look", OBJ({"storage", STR(place->name)})), "checkpoint");
    return (LogRange){number_at(meta, "ClusterId"), MOST(start, truncated), MOST(checkpoint, MOST(start, truncated))};
}

void br_log_start(Br *br)
{
    const char *name = task_name(br);
    uint64_t start = br_timestamp(br, "start-ts");
    BrPlace place = br_place(br, "storage");
    Json cluster = br_reach_stores(br, true);
    uint64_t now = number_at(cluster, "ts"), id = number_at(cluster, "clusterId");

    if (start > now)
        br_fail(br,
                "invalid timestamps, startTS %" PRIu64 " should be smaller than currentTS %" PRIu64 INVALID_ARGUMENT,
                start, now);
    start = start ? start : now;
    br_midway(br);

    /* A place that a task has used before is carried on from its checkpoint, whatever --start-ts says. */
    bool refused = json_present(json_get(cluster, "task"));
    if (!refused && br_read(br, &place, "backup.lock")) {
        LogRange range = log_range(br, &place);

        if (range.cluster_id != id)
            br_fail(br,
                    "the stream log files from cluster ID:%" PRIu64 " and current cluster ID:%" PRIu64 INVALID_ARGUMENT,
                    range.cluster_id, id);
        start = range.most;
    } else if (!refused) {
        br_claim(br, &place);
        br_write_meta(br, &place,
                      OBJ({"ClusterId", UINT(id)}, {"StartVersion", UINT(start)}, {"EndVersion", INT(0)},
                          {"BackupSize", INT(0)}));
    }
    br_ask_pd(br, "log-start", OBJ({"name", STR(name)}, {"storage", STR(place.name)}, {"ts", UINT(start)}));
    br_summary(br, br->title,
               text_format("[streamTaskInfo=\"{taskName=%s,startTs=%" PRIu64
                           ",endTS=999999999999999999,tableFilter=*.*}\"] "
                           "[pausing=false] [rangeCount=2]",
                           name, start));
    br_succeed(br, NULL);
}

void br_log_steer(Br *br)
{
    const char *name = task_name(br);

    br_midway(br);
    br_ask_pd(br, text_format("log-%s", text_after(br->command, "log ")), OBJ({"name", STR(name)}));
    br_succeed(br, NULL);
}

void br_log_status(Br *br)
{
    Json task = json_get(br_ask_pd(br, "look", NULL), "task");
    const char *wanted = text_or(br_flag(br, "task-name"), "*"), *name = json_text(json_get(task, "name"));
    const char *status = json_true(json_get(task, "paused")) ? "PAUSE" : "NORMAL";

    br_midway(br);
    if (!text_equal(wanted, "*") && !text_equal(wanted, name))
        br_fail(br, "no such task %s: [BR:PiTR:ErrPiTRTaskNotFound]task not found", wanted);
    if (br_switch(br, "json", false))
        puts(tree_print(ARR(!name ? NULL
                                  : OBJ({"name", STR(name)}, {"start_ts", RAW(json_get(task, "startTs"))},
                                        {"end_ts", UINT(999999999999999999)}, {"status", STR(status)},
                                        {"table_filter", ARR(STR("*.*"))}, {"progress", cJSON_CreateArray()},
                                        {"storage", RAW(json_get(task, "storage"))},
                                        {"checkpoint", RAW(json_get(task, "checkpoint"))}, {"estimate_qps", INT(0)},
                                        {"last_errors", cJSON_CreateArray()}))));
    else if (name)
        printf("● Total 1 Tasks.\n> #1 <\n              name: %s\n            status: ● %s\ncheckpoint[global]: %s\n",
               name, status, time_format(tso_time(number_at(task, "checkpoint"))));
    else
        puts("○ No Task Yet.");
}

void br_log_truncate(Br *br)
{
    uint64_t until = br_timestamp(br, "until");

    if (!until)
        br_fail(br, "please provide the `--until` ts" INVALID_ARGUMENT);

    BrPlace place = br_place(br, "storage");
    br_midway(br);
    printf("We are going to truncate 0 files, up to TS %s.\n", time_format(tso_time(until)));
    if (until > truncated_until(br, &place) && !br_switch(br, "dry-run", false))
        br_write(br, &place, TRUNCATED_FILE, text_format("%" PRIu64, until));
}

void br_log_metadata(Br *br)
{
    BrPlace place = br_place(br, "storage");
    LogRange range = log_range(br, &place);

    br_summary(br, br->title,
               text_format("[log-min-ts=%" PRIu64 "] [log-max-ts=%" PRIu64 "]", range.least, range.most));
    br_succeed(br, NULL);
}

/* Restores the snapshot, and returns its time. */
static uint64_t load_base(const Br *br, Json cluster, LogRange range)
{
    BrPlace place = br_place(br, "full-backup-storage");
    Json meta = br_read_meta(br, &place);
    uint64_t ts = number_at(meta, "EndVersion");

    if (number_at(meta, "ClusterId") != range.cluster_id)
        br_fail(br,
                "the full snapshot(from cluster ID:%" PRIu64 ") and log(from cluster ID:%" PRIu64
                ") come from different cluster." INVALID_ARGUMENT,
                number_at(meta, "ClusterId"), range.cluster_id);
    if (ts < range.least)
        br_fail(br, "it has gap between full backup ts:%" PRIu64 " and log backup ts:%" PRIu64 INVALID_ARGUMENT, ts,
                range.least);
    br_load_snapshot(br, &place, meta, cluster);
    br_summary(br, "Full Restore success summary",
               text_format("[BackupTS=%" PRIu64 "] [Size=%" PRIu64 "]", ts, number_at(meta, "BackupSize")));
    return ts;
}

void br_restore_point(Br *br)
{
    uint64_t from = br_timestamp(br, "start-ts"), to = br_timestamp(br, "restored-ts");

    if (from && br_flag(br, "full-backup-storage"))
        br_fail(br, "start-ts and full-backup-storage are mutually exclusive" INVALID_ARGUMENT);

    BrPlace place = br_place(br, "storage");
    Json cluster = br_reach_target(br);
    LogRange range = log_range(br, &place);

    to = to ? to : range.most;
    if (br_flag(br, "full-backup-storage"))
        from = load_base(br, cluster, range);
    if (from < range.least || from > to || to > range.most)
        br_fail(br,
                "restore log from %" PRIu64 " to %" PRIu64 ",  but the current existed log from %" PRIu64
                " to %" PRIu64 INVALID_ARGUMENT,
                from, to, range.least, range.most);
    br_ask_pd(br, "begin-replay", NULL);
    br_midway(br);
    br_reach_stores(br, true);
    br_ask_pd(br, "end-restore",
              OBJ({"storage", STR(place.name)}, {"clusterId", UINT(range.cluster_id)}, {"ts", UINT(to)}));
    br_summary(br, "restore log success summary",
               text_format("[total-take=1.204518s] [source-start-point=%" PRIu64 "] [source-end-point=%" PRIu64
                           "] [target-end-point=%" PRIu64 "]",
                           from, to, number_at(cluster, "ts")));
}
