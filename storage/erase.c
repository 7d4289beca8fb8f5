/* Which files are a backup's own, and deleting them from S3. */
#include "storage/erase.h"

#include "storage/backupmeta.h"

enum { ATTEMPTS = 3, NAME_SHOWN = 120 };
#define FIRST_PAUSE ((Millis)200)
#define RENEW_AHEAD (5 * MINUTE)

/* TiKV may finish its uploads after br has died. Only br writes backupmeta. */
#define STRAGGLING (15 * MINUTE)

bool erasure_owns(Erasure *erasure, const char *file, Millis written)
{
    const char *name = text_shorten(file, NAME_SHOWN);

    if (text_ends_with(file, "/" BACKUPMETA_FILE) || text_ends_with(file, "/backup.lock"))
        return failed(&erasure->why, "it holds another backup, which has the file %s", name);
    if (text_equal(file, "clustermeta") || text_equal(file, "restoremeta"))
        return failed(&erasure->why, "it holds the %s of a volume backup, whose snapshots may still exist", name);
    if (written < erasure->since)
        return failed(&erasure->why, "its file %s is from %s, before this backup began", name, time_format(written));
    if (erasure->until && written > erasure->until + (text_equal(file, BACKUPMETA_FILE) ? 0 : STRAGGLING))
        return failed(&erasure->why, "its file %s is from %s, after this backup ended", name, time_format(written));
    return true;
}

typedef struct Bucket {
    Erasure *erasure;
    const AwsEnvironment *environment;
    Millis timeout, keys_expire;
    Arena *arena; /* outlives the pages */
    S3Access access;
    bool has_meta, no_batches;
} Bucket;

typedef EraseOutcome PageAction(Bucket *bucket, const S3Page *page);

static void call_patiently(const Bucket *bucket, HttpCall *call)
{
    call->timeout = bucket->timeout;
    for (int attempt = 1;; attempt++) {
        http_do(call);
        bool passing = call->status == 0 || call->status == 429 || (call->status >= 500 && call->status != 501);
        if (!passing || attempt == ATTEMPTS)
            return;
        latch_wait(NULL, FIRST_PAUSE << attempt);
    }
}

/* A large backup can outlast a role's keys. */
static bool renew_keys(Bucket *bucket)
{
    ARENA_USE(bucket->arena);

    return bucket->keys_expire > clock_wall() + RENEW_AHEAD ||
           aws_keys(bucket->environment, bucket->timeout, &bucket->access.keys, &bucket->keys_expire,
                    &bucket->erasure->why);
}

static EraseOutcome each_page(Bucket *bucket, PageAction *act)
{
    Error *err = &bucket->erasure->why;
    const char *next = NULL, *absent;

    do {
        ARENA_SCOPE();
        HttpCall call = {0};
        S3Page page;

        if (!renew_keys(bucket))
            return ERASE_FAILED;
        if (!s3_list(&bucket->access, next, S3_PAGE_LIMIT, &call, err))
            return ERASE_REFUSED;
        call_patiently(bucket, &call);
        if (s3_outcome(&call, &absent) == S3_ABSENT)
            return ERASE_DONE;
        if (!s3_page(&bucket->access, &call, &page, err)) {
            error_wrap(err, "cannot list it");
            return ERASE_FAILED;
        }
        if (page.next && text_equal(page.next, next)) {
            error_set(err, "the storage's listing does not advance");
            return ERASE_FAILED;
        }
        EraseOutcome outcome = act(bucket, &page);
        if (outcome != ERASE_DONE)
            return outcome;
        ARENA_USE(bucket->arena);
        next = text_copy(page.next);
    } while (next);
    return ERASE_DONE;
}

static EraseOutcome inspect(Bucket *bucket, const S3Page *page)
{
    for (size_t i = 0; i < page->files.count; i++) {
        const char *file = page->files.items[i];
        bool folder = !*file || text_ends_with(file, "/"); /* as consoles make them */

        bucket->has_meta |= text_equal(file, BACKUPMETA_FILE);
        if (!s3_delete(&bucket->access, file, &(HttpCall){0}, &bucket->erasure->why) ||
            (!folder && !erasure_owns(bucket->erasure, file, page->written.items[i])))
            return ERASE_REFUSED;
    }
    return ERASE_DONE;
}

static bool delete_one(Bucket *bucket, const char *file)
{
    ARENA_SCOPE();
    HttpCall call = {0};
    const char *why = NULL;

    if (!s3_delete(&bucket->access, file, &call, &bucket->erasure->why))
        return false;
    call_patiently(bucket, &call);
    S3Outcome outcome = s3_outcome(&call, &why);
    if (outcome != S3_OK && outcome != S3_ABSENT)
        return failed(&bucket->erasure->why, "cannot delete %s: %s", text_shorten(file, NAME_SHOWN), why);
    bucket->erasure->deleted++;
    return true;
}

static bool delete_batch(Bucket *bucket, Texts files)
{
    HttpCall call = {0};

    if (bucket->no_batches || !s3_delete_batch(&bucket->access, files, &call, NULL))
        return false;
    call_patiently(bucket, &call);
    bucket->no_batches = !s3_batch_deleted(&call);
    bucket->erasure->deleted += bucket->no_batches ? 0 : files.count;
    return !bucket->no_batches;
}

/* When a batch fails, single calls either work or tell why not. */
static EraseOutcome delete_page(Bucket *bucket, const S3Page *page)
{
    Texts batch = {0}, singles = {0};

    if (inspect(bucket, page) != ERASE_DONE) /* someone wrote there meanwhile */
        return ERASE_FAILED;
    EACH (file, page->files) {
        Texts *list = s3_fits_in_batch(*file) ? &batch : &singles;

        PUSH(*list, *file);
    }
    if (batch.count > 0 && !delete_batch(bucket, batch))
        singles = page->files;
    EACH (file, singles)
        if (!delete_one(bucket, *file))
            return ERASE_FAILED;
    return ERASE_DONE;
}

EraseOutcome erase_in_bucket(Erasure *erasure, const S3Location *location, const AwsEnvironment *environment,
                             Millis timeout)
{
    scoped(arena_free) Arena arena = {0};
    Bucket bucket = {erasure, environment, timeout, .arena = &arena, .access.location = *location};
    Storage storage = {.s3 = *location};

    storage.s3.present = true;
    if (text_empty(place_of(&storage, NULL).folder)) {
        error_set(&erasure->why, "it is a whole bucket");
        return ERASE_REFUSED;
    }
    EraseOutcome outcome = each_page(&bucket, inspect);
    if (outcome != ERASE_DONE)
        return outcome;
    /* First, so that what an interruption leaves does not pass for a backup. */
    if (bucket.has_meta && !delete_one(&bucket, BACKUPMETA_FILE))
        return ERASE_FAILED;
    return each_page(&bucket, delete_page);
}
