/* The flags of br 8.5, hidden ones included. */
#include "tests/node/br/br.h"
#include "tidb/tso.h"

typedef enum FlagType { FLAG_TEXT, FLAG_SWITCH, FLAG_NUMBER, FLAG_DURATION, FLAG_TYPE_COUNT } FlagType;

static const struct {
    unsigned sets;
    const char *names[FLAG_TYPE_COUNT];
} known[] = {
    {FOR_ALL,
     {"log-level log-file log-format slow-log-file status-addr storage pd ca cert key crypter.method crypter.key "
      "crypter.key-file log.crypter.method log.crypter.key log.crypter.key-file master-key master-key-crypter-method "
      "s3.endpoint s3.region s3.storage-class s3.sse s3.sse-kms-key-id s3.acl s3.provider s3.role-arn s3.external-id "
      "gcs.endpoint gcs.storage-class gcs.predefined-acl gcs.credentials-file azblob.endpoint azblob.access-tier "
      "azblob.account-name azblob.account-key azblob.sas-token azblob.encryption-scope azblob.encryption-key",
      "redact-log redact-info-log send-credentials-to-tikv checksum remove-tiflash check-requirements "
      "enable-opentracing no-credentials skip-check-path",
      "checksum-concurrency ratelimit ratelimit-unit concurrency metadata-download-batch-size",
      "switch-mode-interval grpc-keepalive-time grpc-keepalive-timeout"}},
    {FOR_BACKUP,
     {"backupts compression keyspace-name replica-read-label",
      "remove-schedulers ignore-stats use-backupmeta-v2 use-checkpoint",
      "lastbackupts gcttl compression-level table-concurrency", "timeago"}},
    {FOR_RESTORE,
     {"with-tidb-placement-mode keyspace-name granularity reset-sys-users",
      "no-schema use-checkpoint wait-tiflash-ready online with-sys-table use-fsr load-stats allow-pitr-from-incremental",
      "tikv-max-restore-concurrency merge-region-size-bytes merge-region-key-count pd-concurrency stats-concurrency "
      "ddl-batch-size",
      "batch-flush-interval"}},
    {FOR_FILTER, {"filter", "case-sensitive"}},
    {FOR_DB, {"db"}},
    {FOR_TABLE, {"table"}},
    {FOR_VOLUME_BACKUP | FOR_VOLUME_RESTORE, {"type progress-file", "skip-aws", "cloud-api-concurrency"}},
    {FOR_VOLUME_BACKUP, {"volume-file", "operator-paused-gc-and-scheduler"}},
    {FOR_VOLUME_RESTORE,
     {"output-file volume-type target-az", "prepare volume-encrypted", "volume-iops volume-throughput"}},
    {FOR_POINT,
     {"start-ts restored-ts full-backup-storage", NULL, "pitr-batch-count pitr-batch-size pitr-concurrency"}},
    {FOR_TASK, {"task-name"}},
    {FOR_START, {"start-ts end-ts", NULL, "gc-ttl"}},
    {FOR_PAUSE, {"message", NULL, "gc-ttl"}},
    {FOR_STATUS, {NULL, "json"}},
    {FOR_TRUNCATE, {"until", "dry-run yes clean-up-compactions"}},
    {FOR_HOLD, {NULL, NULL, "safepoint", "ttl"}},
    {FOR_DECODE, {"field"}},
};

static const Pair short_names[] = {{"-L", "log-level"}, {"-c", "send-credentials-to-tikv"},
                                   {"-s", "storage"},   {"-u", "pd"},
                                   {"-f", "filter"},    {"-t", "table"},
                                   {"-y", "yes"},       {"-i", "ttl"}};

static const char *const truths = "1 t T true TRUE True", *const falsehoods = "0 f F false FALSE False";

static bool among(const char *words, const char *word)
{
    return texts_have(text_split(words, ' '), word);
}

static FlagType type_of(const char *name, unsigned sets)
{
    for (size_t i = 0; i < COUNT(known); i++)
        for (FlagType type = 0; type < FLAG_TYPE_COUNT; type++)
            if ((known[i].sets == FOR_ALL || (known[i].sets & sets)) && among(known[i].names[type], name))
                return type;
    return FLAG_TYPE_COUNT;
}

static bool suits(FlagType type, const char *value)
{
    uint64_t number;
    Millis duration;

    return type == FLAG_TEXT || (type == FLAG_SWITCH && (among(truths, value) || among(falsehoods, value))) ||
           (type == FLAG_NUMBER && text_to_uint(value, UINT64_MAX, &number)) ||
           (type == FLAG_DURATION && duration_parse(value, &duration));
}

void br_read_flags(Br *br, Texts words, unsigned sets)
{
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *value = text_after(strchr(word, '='), "=");
        const char *spelt = text_slice(word, strcspn(word, "=")), *name = text_after(spelt, "--");

        if (*word != '-')
            br_fail(br, "unknown command \"%s\" for \"br %s\"", word, br->command);
        for (size_t j = 0; j < COUNT(short_names); j++)
            if (text_equal(spelt, short_names[j].key))
                name = short_names[j].value;

        FlagType type = type_of(name, sets);
        if (type == FLAG_TYPE_COUNT)
            br_fail(br, "unknown flag: %s", spelt);
        if (!value && type != FLAG_SWITCH && i + 1 == words.count)
            br_fail(br, "flag needs an argument: %s", spelt);
        if (!value)
            value = type == FLAG_SWITCH ? "true" : words.items[++i];
        if (!suits(type, value))
            br_fail(br, "invalid argument \"%s\" for \"%s\" flag: invalid syntax", value, spelt);
        pairs_set(&br->flags, name, value);
    }
    if ((sets & FOR_DB) && !pairs_get(br->flags, "db"))
        br_fail(br, "required flag(s) \"db\" not set");
    if ((sets & FOR_TABLE) && !pairs_get(br->flags, "table"))
        br_fail(br, "required flag(s) \"table\" not set");
}

const char *br_flag(const Br *br, const char *name)
{
    return text_or(pairs_get(br->flags, name), NULL);
}

bool br_switch(const Br *br, const char *name, bool otherwise)
{
    return br_flag(br, name) ? among(truths, br_flag(br, name)) : otherwise;
}

/* A TSO, or such as "2018-05-11 01:42:23+0800". Only --backupts may leave out the zone. */
uint64_t br_timestamp(const Br *br, const char *name)
{
    static const size_t without_zone = sizeof "2018-05-11 01:42:23" - 1;
    const char *text = text_or(br_flag(br, name), "0");
    const char *zone = strlen(text) > without_zone ? text + without_zone : "";
    Tso tso;

    if (text_to_uint(text, UINT64_MAX, &tso))
        return tso;
    if (!strpbrk(zone, "+-") && !text_equal(name, "backupts"))
        br_fail(br, "must set timezone when using datetime format ts, e.g. '2018-05-11 01:42:23+0800'");
    if (strlen(zone) == strlen("+0800"))
        zone = text_format("%.3s:%s", zone, zone + 3);
    if (strlen(text) < without_zone ||
        !tso_parse(text_format("%.10sT%.8s%s", text, text + 11, text_or(zone, "Z")), &tso))
        br_fail(br, "[types:1292]Incorrect time value: '%s'", text);
    return tso;
}
