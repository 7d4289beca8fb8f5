/* A web identity and cleaning, against scripted servers on loopback. */
#include "storage/erase.h"
#include "tests/support/mock.h"

#define WRITTEN "2025-03-01T12:00:00.000Z"
#define FILE_AT(key) "<Contents><Key>" key "</Key><LastModified>" WRITTEN "</LastModified></Contents>"
#define LISTING(...) "<ListBucketResult>" __VA_ARGS__ "</ListBucketResult>"

static AwsEnvironment with_role(const Mock *service)
{
    return (AwsEnvironment){.role = "arn:aws:iam::1:role/r",
                            .token_file = scratch_file("token", "first+token\n"),
                            .sts_endpoint = mock_url(service, "/")};
}

static void grant(Mock *service, const char *key, Millis life)
{
    mock_reply(service, .body = text_format("<Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>hunter2"
                                            "</SecretAccessKey><SessionToken>a&amp;b</SessionToken>"
                                            "<Expiration>%s</Expiration></Credentials>",
                                            key, time_format(clock_wall() + life)));
}

/* The access key, or why there is none. */
static const char *key_of(Identity *identity)
{
    S3Keys keys;
    Error err;

    return identity_keys(identity, &keys, &err) ? keys.access_key : text_copy(err.message);
}

static void keys_are_renewed_with_the_new_token_and_never_used_stale(void **state)
{
    log_capture();
    Mock *service = mock_start();
    AwsEnvironment environment = with_role(service);
    Identity *identity = identity_start(&environment, MINUTE);

    assert_string_equal(mock_request(service, 0).body,
                        "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=arn%3Aaws%3Aiam%3A%3A1%3Arole%2Fr&"
                        "RoleSessionName=tidegate&WebIdentityToken=first%2Btoken");
    assert_contains(key_of(identity), "has not answered yet");
    scratch_file("token", "second");
    grant(service, "one", 3 * SECOND);
    assert_contains(mock_request(service, 1).body, "WebIdentityToken=second");
    mock_reply(service, .status = 403, .body = "<Code>AccessDenied</Code> second");
    assert_soon(text_contains(key_of(identity), "does not trust this service account"));
    grant(service, "two", HOUR);
    assert_soon(text_equal(key_of(identity), "two"));
    identity_stop(identity);
    assert_int_equal(mock_count(service), 3);
    assert_contains(log_captured(), "cannot assume the role");
    assert_lacks(log_captured(), "second");
    assert_lacks(log_captured(), "hunter2");
}

static void a_silent_token_service_does_not_hold_up_the_stop(void **state)
{
    Mock *service = mock_start();
    AwsEnvironment environment = with_role(service);
    Identity *identity = identity_start(&environment, DAY);

    assert_string_equal(mock_request(service, 0).method, "POST");
    identity_stop(identity);
}

static const char *exchange_error(AwsEnvironment environment)
{
    Error err;

    assert_false(aws_keys(&environment, MINUTE, &(S3Keys){0}, &(Millis){0}, &err));
    return text_copy(err.message);
}

static void a_failed_exchange_names_its_cause(void **state)
{
    Mock *service = mock_start();
    AwsEnvironment environment = with_role(service);

    mock_reply(service, .body = "<html>hunter2</html>");
    assert_contains(exchange_error(environment), "holds no credentials");
    grant(service, "old", -MINUTE);
    assert_contains(exchange_error(environment), "expired already");
    mock_reply(service, .body = repeated("x", 65 * KIB));
    assert_contains(exchange_error(environment), "larger than the limit");
    environment.token_file = scratch_path("absent");
    assert_contains(exchange_error(environment), "cannot open");
    environment.token_file = NULL;
    assert_contains(exchange_error(environment), "must be set together");
    assert_contains(exchange_error((AwsEnvironment){{"id"}}), "must be set together");
}

static EraseOutcome erase(Mock *storage, const char *prefix, Erasure *erasure)
{
    S3Location location = {.endpoint = mock_url(storage, "/"), .bucket = "b", .prefix = prefix};

    return erase_in_bucket(erasure, &location, &(AwsEnvironment){{"id", "key", "session"}}, MINUTE);
}

static void a_server_without_batches_is_cleaned_file_by_file(void **state)
{
    Mock *storage = mock_start();
    Erasure erasure = {0};

    mock_reply(storage, .status = 503);
    mock_reply(storage, .body = LISTING(FILE_AT("p/1.sst") FILE_AT("p/backupmeta")));
    mock_reply(storage, .status = 204);
    mock_reply(storage, .body = LISTING(FILE_AT("p/1.sst")));
    mock_reply(storage, .status = 501);
    mock_reply(storage, .status = 204);
    assert_int_equal(erase(storage, "p", &erasure), ERASE_DONE);
    assert_int_equal(erasure.deleted, 2);
    assert_string_equal(mock_request(storage, 2).target, "/b/p/backupmeta");
    assert_string_equal(mock_request(storage, 5).target, "/b/p/1.sst");

    /* MinIO does not insist on these, and Amazon does. */
    const char *signature = pairs_get(mock_request(storage, 4).headers, "Authorization");
    assert_contains(signature, "/us-east-1/s3/aws4_request");
    assert_contains(
        signature, "SignedHeaders=content-md5;content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token,");
}

static void a_refused_key_in_a_batch_is_a_failure(void **state)
{
    Mock *storage = mock_start();
    Erasure erasure = {0};

    mock_reply(storage, .body = LISTING(FILE_AT("p/1.sst")));
    mock_reply(storage, .body = LISTING(FILE_AT("p/1.sst")));
    mock_reply(storage, .body = "<DeleteResult><Error><Code>AccessDenied</Code></Error></DeleteResult>");
    mock_reply(storage, .status = 403, .body = "<Code>AccessDenied</Code>");
    assert_int_equal(erase(storage, "p", &erasure), ERASE_FAILED);
    assert_string_equal(erasure.why.message, "cannot delete 1.sst: the storage denies access");
}

static void nothing_is_deleted_before_the_last_page_is_seen(void **state)
{
    static const char first[] = LISTING(FILE_AT("p/backupmeta") "<IsTruncated>true</IsTruncated>"
                                                                "<NextContinuationToken>t</NextContinuationToken>");
    Mock *storage = mock_start();
    Erasure erasure = {0};

    assert_int_equal(erase(storage, "a/..", &erasure), ERASE_REFUSED);
    mock_reply(storage, .body = first);
    mock_reply(storage, .body = LISTING(FILE_AT("p/older/backupmeta")));
    assert_int_equal(erase(storage, "p", &erasure), ERASE_REFUSED);
    assert_contains(erasure.why.message, "holds another backup");
    mock_reply(storage, .body = first);
    mock_reply(storage, .body = first);
    assert_int_equal(erase(storage, "p", &erasure), ERASE_FAILED);
    assert_contains(erasure.why.message, "does not advance");
    assert_int_equal(mock_count(storage), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(keys_are_renewed_with_the_new_token_and_never_used_stale),
        TEST(a_silent_token_service_does_not_hold_up_the_stop),
        TEST(a_failed_exchange_names_its_cause),
        TEST(a_server_without_batches_is_cleaned_file_by_file),
        TEST(a_refused_key_in_a_batch_is_a_failure),
        TEST(nothing_is_deleted_before_the_last_page_is_seen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
