/* Reviews that wait for the API server and object storage. */
#include <signal.h>
#include <string.h>

#include "base/metrics.h"
#include "tests/support/served.h"

#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define NO_SECRET "{'spec':{'s3':{'secretName':null}}}"

static const Json nothing;

static const char *restore_review(const char *patch)
{
    return review_of((Write){nothing, merged(volume_restore(mock_url(served.storage, ""), "monday"), "%s", patch)});
}

static Outcome restoring(const char *patch)
{
    HttpCall call = post_to("/validate", restore_review(patch));

    assert_lacks(call.reply, "hunter2");
    assert_lacks(log_captured(), "hunter2");
    return answer_of(call);
}

/* With a Secret whose keys are "id" and "hunter2". */
static Outcome restoring_from(MockReply file)
{
    mock_reply(served.api, .body = "{\"data\":{\"access_key\":\"aWQ=\",\"secret_key\":\"aHVudGVyMg==\"}}");
    mock_add_reply(served.storage, file);
    return restoring("{'metadata':{'namespace':'other'},'spec':{'br':{'clusterNamespace':'other'}}}");
}

static MockReply sample(const char *name)
{
    return (MockReply){.body = project_file(text_format("tests/cases/backupmeta/%s.json", name))};
}

static void a_restore_costs_one_secret_of_its_namespace_and_one_signed_read(void **state)
{
    Outcome good = restoring_from(sample("good"));
    MockRequest read = mock_request(served.storage, 0);

    assert_admitted(good);
    assert_string_equal(good.warnings, "");
    assert_int_equal(mock_count(served.api) + mock_count(served.storage), 2);
    assert_string_equal(mock_request(served.api, 0).target, "/api/v1/namespaces/db/secrets/s3");
    assert_string_equal(read.target, "/backups/monday/backupmeta");
    /* AWS demands this header and MinIO does not, so only a mock can tell. */
    assert_contains(pairs_get(read.headers, "x-amz-content-sha256"), EMPTY_SHA256);
    assert_contains(pairs_get(read.headers, "Authorization"), "AWS4-HMAC-SHA256 Credential=id/");
    assert_contains(pairs_get(read.headers, "Authorization"), "x-amz-content-sha256");
}

static void a_faulty_backup_is_refused(void **state)
{
    mock_add_reply(served.storage, sample("leftover-pvcs"));
    assert_refused(restoring(NO_SECRET), "tikv-basic-tikv-8");
    assert_null(pairs_get(mock_request(served.storage, 0).headers, "Authorization"));
    assert_int_equal(mock_count(served.api), 0);
    assert_refused(restoring_from((MockReply){404, "<Code>NoSuchKey</Code> hunter2"}), "the bucket has no such file");
    assert_refused(restoring_from((MockReply){200, "hunter2"}), "it is not JSON");
}

static void what_cannot_be_read_is_not_verified(void **state)
{
    const struct {
        MockReply reply;
        const char *why;
    } cases[] = {
        {{500, "hunter2"}, "the storage answered with status 500"},
        {{307, "hunter2", {"Location", mock_url(served.storage, "/hunter2")}}, "the storage answered with a redirect"},
        {{200, "{\"hunter2", .ending = MOCK_BREAK_OFF}, "the connection closed in the middle"},
        {{200, repeated(" ", BACKUPMETA_SIZE_LIMIT + 1)}, "the reply is larger than the limit"},
    };

    mock_reply(served.api, 404, "{}");
    assert_contains(restoring("{}").warnings, "not verified: Secret db/s3 does not exist");
    mock_reply(served.api, 403, "{}");
    assert_contains(restoring("{}").warnings, "not verified: tidegate may not read Secret db/s3");
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(restoring_from(cases[i].reply).warnings, text_format("not verified: %s", cases[i].why));
    assert_int_equal(mock_count(served.storage), COUNT(cases));
}

static void a_location_that_options_override_is_not_read(void **state)
{
    static const char *const options[] = {"'--storage=s3://b/p'", "'--storage','s3://b/p'", "'-s','s3://b/p'"};

    for (size_t i = 0; i < COUNT(options); i++) {
        Outcome outcome = restoring(text_format("{'spec':{'br':{'options':[%s]}}}", options[i]));

        assert_admitted(outcome);
        assert_contains(outcome.warnings, "not verified: its br.options name another storage");
    }
    assert_int_equal(mock_count(served.api) + mock_count(served.storage), 0);
}

static CURL *start_review(const char *review)
{
    CURL *curl = connect_by_hand();

    wire_send(curl, review_head(strlen(review)));
    wire_send(curl, review);
    return curl;
}

static bool reviews_waiting(int count)
{
    return text_contains(metrics_text(), text_format("\ntidegate_admission_waiting_reviews %d\n", count));
}

static void a_silent_store_holds_up_only_its_own_reviews(void **state)
{
    const char *review = restore_review(NO_SECRET);
    CURL *waiting[12];

    for (size_t i = 0; i < COUNT(waiting); i++)
        waiting[i] = start_review(review);
    assert_soon(reviews_waiting(COUNT(waiting)));
    assert_still_judges();
    assert_true(reviews_waiting(COUNT(waiting)));
    for (size_t i = 0; i < COUNT(waiting); i++)
        mock_add_reply(served.storage, sample("leftover-pvcs"));
    for (size_t i = 0; i < COUNT(waiting); i++)
        wire_receive_until(waiting[i], "[restore-leftover-volumes]");
}

static const char *padded(const char *review, size_t size)
{
    return text_format("%s%s", review, repeated(" ", size - strlen(review)));
}

static void large_reviews_that_wait_share_a_budget(void **state)
{
    const char *large = padded(restore_review(NO_SECRET), 7 * MIB);
    CURL *waiting[9];

    for (size_t i = 0; i < COUNT(waiting); i++) {
        waiting[i] = start_review(large);
        assert_soon(reviews_waiting((int)i + 1));
    }
    assert_rejected(post_to("/validate", large), 429, "too many large reviews");
    for (size_t i = 0; i < COUNT(waiting); i++)
        mock_reply(served.storage, 500);
    for (size_t i = 0; i < COUNT(waiting); i++)
        wire_receive_until(waiting[i], "not verified");
}

/* The last of those that wait has no room in the budget for what it has decoded, so it keeps the turn. */
static void large_reviews_take_turns_and_hold_up_no_other(void **state)
{
    const char *largest = padded(restore_review(NO_SECRET), 7 * MIB), *large = padded(scale_in_review(), 300 * KIB);
    const char *dense = restore_review(
        text_format("{'spec':{'s3':{'secretName':null},'br':{'options':['%s']}}}", repeated("a", 4 * MIB - 8 * KIB)));
    enum { WAITING = 9 };
    char byte;

    served.options.threads = 1;
    restart_webhook();
    for (int i = 1; i <= WAITING; i++) {
        start_review(i < WAITING ? largest : dense);
        assert_soon(reviews_waiting(i));
        if (i == 1)
            assert_false(answer_of(post_to("/validate", large)).allowed);
    }
    {
        ARENA_SCOPE(); /* this client leaves while it is in line */

        start_review(large);
        assert_still_judges();
    }
    CURL *in_line = start_review(large);

    assert_still_judges();
    assert_int_equal(curl_easy_recv(in_line, &byte, 1, &(size_t){0}), CURLE_AGAIN);
    for (int i = 0; i < WAITING; i++)
        mock_reply(served.storage, 500);
    wire_receive_until(in_line, "[scale-in-during-upgrade]");
    assert_soon(reviews_waiting(0));
    assert_false(answer_of(post_to("/validate", large)).allowed);
}

static void the_turn_passes_between_threads(void **state)
{
    const char *review = padded(restore_review(NO_SECRET), 300 * KIB);
    CURL *callers[16];

    for (size_t i = 0; i < COUNT(callers); i++) {
        mock_add_reply(served.storage, sample("leftover-pvcs"));
        callers[i] = connect_by_hand();
        wire_send(callers[i], review_head(strlen(review) + 1));
        wire_send(callers[i], review);
    }
    for (size_t i = 0; i < COUNT(callers); i++)
        wire_send(callers[i], " ");
    for (size_t i = 0; i < COUNT(callers); i++)
        wire_receive_until(callers[i], "[restore-leftover-volumes]");
}

static void the_wait_ends_at_our_deadline_or_the_callers(void **state)
{
    const char *review = restore_review(NO_SECRET);
    HttpCall hurried = call_for("/validate?timeout=1s", review);

    hurried.timeout = PATIENCE / 2;
    http_do(&hurried);
    assert_contains(answer_of(hurried).warnings, "not verified: timed out");
    served.options.lookup_timeout = 200;
    served.options.threads = 1; /* libmicrohttpd then runs without its pool */
    restart_webhook();
    assert_contains(answer_of(post_to("/validate?timeout=30s", review)).warnings, "not verified: timed out");
    assert_contains(restoring("{}").warnings, "not verified: reading Secret db/s3 failed");
}

static void *stop_webhook(void *webhook)
{
    webhook_stop(webhook);
    return NULL;
}

static void stopping_answers_the_reviews_under_way(void **state)
{
    const char *review = restore_review(NO_SECRET);
    CURL *waiting = start_review(review);
    {
        ARENA_SCOPE(); /* this client leaves while it is suspended */

        start_review(review);
        assert_soon(reviews_waiting(2));
    }
    pthread_t stopper = thread_spawn("stop", stop_webhook, served.webhook);
    served.webhook = NULL;
    assert_soon(!connect_with(CURL_SSLVERSION_DEFAULT, served.authority.certificate));
    mock_reply(served.storage, 500);
    mock_reply(served.storage, 500);
    wire_receive_until(waiting, "not verified: the storage answered with status 500");
    pthread_join(stopper, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVED_TEST(a_restore_costs_one_secret_of_its_namespace_and_one_signed_read),
        SERVED_TEST(a_faulty_backup_is_refused),
        SERVED_TEST(what_cannot_be_read_is_not_verified),
        SERVED_TEST(a_location_that_options_override_is_not_read),
        SERVED_TEST(a_silent_store_holds_up_only_its_own_reviews),
        SERVED_TEST(large_reviews_that_wait_share_a_budget),
        SERVED_TEST(large_reviews_take_turns_and_hold_up_no_other),
        SERVED_TEST(the_turn_passes_between_threads),
        SERVED_TEST(the_wait_ends_at_our_deadline_or_the_callers),
        SERVED_TEST(stopping_answers_the_reviews_under_way),
    };

    signal(SIGPIPE, SIG_IGN);
    log_capture();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
