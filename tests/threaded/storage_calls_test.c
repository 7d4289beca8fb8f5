/* A web identity and cleaning, against scripted servers on loopback. */
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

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
    BucketKeys keys;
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

    assert_false(aws_keys(&environment, MINUTE, &(BucketKeys){0}, &(Millis){0}, &err));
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

static Store store_at(const Mock *storage, const char *prefix)
{
    return (Store){.bucket = {{true, .endpoint = mock_url(storage, "/"), .bucket = "b", .prefix = prefix},
                              {"id", "key", "session"}},
                   .timeout = MINUTE,
                   .patience = MINUTE,
                   .arena = arena_current()};
}

static EraseOutcome erase(Mock *storage, const char *prefix, Erasure *erasure)
{
    Store store = store_at(storage, prefix);

    return erase_in_bucket(erasure, &store);
}

#define NOT_DELETED(key, code) "<Error><Key>" key "</Key><Code>" code "</Code></Error>"

static void a_busy_storage_gets_only_the_keys_that_failed_and_still_in_batches(void **state)
{
    Mock *storage = mock_start();
    Erasure erasure = {0};

    mock_reply(storage, .body = LISTING(FILE_AT("p/1")));
    mock_reply(storage, .body = LISTING(FILE_AT("p/1") FILE_AT(
                            "p/2") "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>"));
    mock_reply(storage, .status = 503, .body = "<Code>SlowDown</Code>");
    mock_reply(storage, .body = "<DeleteResult>" NOT_DELETED("p/2", "SlowDown") "</DeleteResult>");
    mock_reply(storage, .body = "<DeleteResult/>");
    mock_reply(storage, .body = LISTING(FILE_AT("p/3")));
    mock_reply(storage, .body = "<DeleteResult/>");
    assert_int_equal(erase(storage, "p", &erasure), ERASE_DONE);
    assert_int_equal(erasure.deleted, 3);
    assert_contains(mock_request(storage, 3).body, "p/1");
    assert_lacks(mock_request(storage, 4).body, "p/1");
    assert_contains(mock_request(storage, 4).body, "p/2");
    assert_contains(mock_request(storage, 6).body, "p/3");
}

static void backing_off_ends_with_the_patience(void **state)
{
    Mock *storage = mock_start();
    Store store = store_at(storage, "p");
    Erasure erasure = {0};

    store.patience = 400;
    for (int i = 0; i < 3; i++)
        mock_reply(storage, .status = 503, .body = "<Code>SlowDown</Code>");
    assert_int_equal(erase_in_bucket(&erasure, &store), ERASE_FAILED);
    assert_contains(erasure.why.message, "SlowDown");
    assert_int_equal(mock_count(storage), 3);
}

static void a_bucket_with_no_region_is_found_as_br_finds_it(void **state)
{
    Mock *storage = mock_start();

    mock_reply(storage, .status = 301, .header = {S3_REGION_HEADER, "eu-west-1"});
    mock_reply(storage, .body = LISTING(""));
    mock_reply(storage, .body = LISTING(""));
    assert_int_equal(erase(storage, "p", &(Erasure){0}), ERASE_DONE);
    assert_contains(pairs_get(mock_request(storage, 2).headers, "Authorization"), "/eu-west-1/s3/");
}

static void an_empty_page_is_not_the_last(void **state)
{
    static const char *const pages[CLOUD_COUNT][2] = {
        [CLOUD_GCS] =
            {"{\"kind\":\"storage#objects\",\"nextPageToken\":\"a+b\"}",
             "{\"kind\":\"storage#objects\",\"items\":[{\"name\":\"p/old/backupmeta\",\"timeCreated\":\"" WRITTEN
             "\"}]}"},
        [CLOUD_AZURE] =
            {"<EnumerationResults><Blobs/><NextMarker>a+b</NextMarker></EnumerationResults>",
             "<EnumerationResults><Blobs><Blob><Name Encoded=\"true\">p%2Fold%2Fbackupmeta</Name><Last-Modified>Sat, 01 Mar "
             "2025 12:00:00 GMT</Last-Modified></Blob></Blobs><NextMarker /></EnumerationResults>"},
    };

    for (Cloud cloud = CLOUD_GCS; cloud < CLOUD_COUNT; cloud++) {
        Mock *storage = mock_start();
        Store store = store_at(storage, "p");
        Erasure erasure = {0};

        store.bucket.location.cloud = cloud;
        store.bucket.location.account = "a";
        mock_reply(storage, .body = pages[cloud][0]);
        mock_reply(storage, .body = pages[cloud][1]);
        assert_int_equal(erase_in_bucket(&erasure, &store), ERASE_REFUSED);
        assert_contains(erasure.why.message, "old/backupmeta");
        assert_contains(mock_request(storage, 1).target, "=a%2Bb");
    }
}

/* ---- Signing in. Every endpoint is named, so that no cloud's own is ever tried. ---- */

static Store opened(Cloud cloud, const char *endpoint, bool in_pod, const char *variables)
{
    Store store = {
        .bucket.location = {true, cloud, endpoint, "b", "p", .account = "a"}, .timeout = MINUTE, .in_pod = in_pod};
    Texts settings = text_split(variables, ' ');
    Error err;

    clearenv();
    EACH (setting, settings)
        setenv(text_slice(*setting, strcspn(*setting, "=")), strchr(*setting, '=') + 1, true);
    if (!store_open(&store, &err))
        fail_msg("%s", err.message);
    return store;
}

#define NOWHERE "http://127.0.0.1:1"
#define ROLE_KEYS \
    "{\"AccessKeyId\":\"id\",\"SecretAccessKey\":\"s\",\"Token\":\"t\",\"Expiration\":\"2999-01-01T00:00:00Z\"}"
#define BEARER "{\"access_token\":\"granted\",\"expires_in\":3599}"

static void a_job_gets_amazons_keys_from_its_node_and_a_command_never_does(void **state)
{
    Mock *agent = mock_start(), *node = mock_start();
    const char *of_node = text_format("AWS_EC2_METADATA_SERVICE_ENDPOINT=%s", mock_url(node, "/"));
    const char *of_agent =
        text_format("%s AWS_CONTAINER_CREDENTIALS_FULL_URI=%s AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=%s", of_node,
                    mock_url(agent, "/v1/credentials"), scratch_file("token", "of-the-pod\n"));

    assert_null(opened(CLOUD_S3, NOWHERE, false, of_agent).bucket.keys.access_key);
    mock_reply(agent, .body = ROLE_KEYS);
    assert_string_equal(opened(CLOUD_S3, NOWHERE, true, of_agent).bucket.keys.token, "t");
    assert_string_equal(pairs_get(mock_request(agent, 0).headers, "Authorization"), "of-the-pod");
    assert_int_equal(mock_count(node), 0);

    mock_reply(node, .body = "session");
    mock_reply(node, .body = "workers\n");
    mock_reply(node, .body = ROLE_KEYS);
    assert_string_equal(opened(CLOUD_S3, NOWHERE, true, of_node).bucket.keys.access_key, "id");
    assert_string_equal(mock_request(node, 0).method, "PUT");
    assert_string_equal(mock_request(node, 2).target, "/latest/meta-data/iam/security-credentials/workers");
    assert_string_equal(pairs_get(mock_request(node, 2).headers, "X-aws-ec2-metadata-token"), "session");
}

static void google_and_entra_id_give_tokens_that_are_renewed(void **state)
{
    Mock *google = mock_start(), *entra = mock_start();
    const char *of_gke = text_format("GCE_METADATA_HOST=%s", text_after(mock_url(google, ""), "http://"));
    const char *of_client =
        text_format("AZURE_AUTHORITY_HOST=%s AZURE_TENANT_ID=tenant AZURE_CLIENT_ID=client", mock_url(entra, "/"));

    assert_null(opened(CLOUD_GCS, NOWHERE, false, of_gke).bucket.keys.bearer);
    mock_reply(google, .body = "{\"access_token\":\"short\",\"expires_in\":5}");
    mock_reply(google, .status = 503);
    mock_reply(google, .body = BEARER);
    Store store = opened(CLOUD_GCS, NOWHERE, true, of_gke);
    store.patience = MINUTE;
    assert_true(store_renew(&store, NULL) && store_renew(&store, NULL));
    assert_string_equal(store.bucket.keys.bearer, "granted");
    assert_int_equal(mock_count(google), 3);
    assert_string_equal(pairs_get(mock_request(google, 0).headers, "Metadata-Flavor"), "Google");

    mock_reply(entra, .body = BEARER);
    mock_reply(entra, .body = BEARER);
    store = opened(CLOUD_AZURE, NOWHERE, false,
                   text_format("%s AZURE_CLIENT_SECRET=a&b AZURE_STORAGE_KEY=a2V5", of_client));
    assert_true(text_equal(store.bucket.keys.bearer, "granted") && !store.bucket.keys.account_key);
    assert_string_equal(mock_request(entra, 0).target, "/tenant/oauth2/v2.0/token");
    assert_contains(mock_request(entra, 0).body, "&client_id=client&client_secret=a%26b");
    opened(CLOUD_AZURE, NOWHERE, true,
           text_format("%s AZURE_FEDERATED_TOKEN_FILE=%s", of_client, scratch_file("token", "of-the-pod")));
    assert_contains(mock_request(entra, 1).body, "&client_assertion=of-the-pod");
}

static StoreOutcome read_through(const char *endpoint, const char *variables)
{
    Store store = opened(CLOUD_GCS, endpoint, false, variables);

    return store_read(&store, "f", KIB, &(Buf){0}, NULL);
}

static void a_private_ca_and_a_proxy_count_as_they_do_for_br(void **state)
{
    Mock *private = mock_start_tls(), *proxy = mock_start();
    const char *ca = scratch_file("corporate.crt", "%s", mock_ca(private)), *url = mock_url(private, "/");

    assert_int_equal(read_through(url, ""), STORE_FAILED);
    for (int i = 0; i < 2; i++)
        mock_reply(private, .body = "data");
    assert_int_equal(read_through(url, text_format("SSL_CERT_FILE=%s HTTPS_PROXY=" NOWHERE, ca)), STORE_OK);
    assert_int_equal(read_through(url, text_format("SSL_CERT_DIR=%s", scratch_path(""))), STORE_OK);

    /* Only the proxy is ever connected to. */
    mock_reply(proxy, .body = "data");
    assert_int_equal(
        read_through("http://storage.test", text_format("http_proxy=%s NO_PROXY=.svc", mock_url(proxy, ""))), STORE_OK);
    assert_contains(mock_request(proxy, 0).target, "http://storage.test/storage/v1/b/b/o/p%2Ff");
    assert_string_equal(opened(CLOUD_GCS, url, false, "NO_PROXY=a,*.svc").egress.no_proxy,
                        "localhost,127.0.0.0/8,::1,a,svc");
}

static void amazons_own_variable_replaces_every_other_ca_and_only_for_s3(void **state)
{
    Mock *private = mock_start_tls();
    const char *ca = scratch_file("corporate.crt", "%s", mock_ca(private)), *url = mock_url(private, "/");
    const char *other = scratch_file("other.crt", "%s", mock_ca(mock_start_tls()));
    Store trusting = opened(CLOUD_S3, url, false, text_format("AWS_CA_BUNDLE=%s", ca));
    Store wary = opened(CLOUD_S3, url, false,
                        text_format("AWS_CA_BUNDLE=%s SSL_CERT_FILE=%s SSL_CERT_DIR=%s", other, ca, scratch_path("")));

    for (int i = 0; i < 3; i++)
        mock_reply(private, .body = "data");
    assert_int_equal(store_read(&trusting, "f", KIB, &(Buf){0}, NULL), STORE_OK);
    assert_int_equal(store_read(&wary, "f", KIB, &(Buf){0}, NULL), STORE_FAILED);
    assert_int_equal(read_through(url, text_format("AWS_CA_BUNDLE=%s", ca)), STORE_FAILED);
}

/* A proxy for one CONNECT, which it leads to `port` on loopback whatever it is asked. */
typedef struct Tunnel {
    int listener, port;
    char asked[KIB];
} Tunnel;

static struct sockaddr_in on_loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static bool relay(struct pollfd ends[2])
{
    char bytes[4 * KIB];

    if (poll(ends, 2, MINUTE) <= 0)
        return false;
    int from = ends[0].revents ? 0 : 1;
    ssize_t size = recv(ends[from].fd, bytes, sizeof bytes, 0);
    return size > 0 && send(ends[1 - from].fd, bytes, (size_t)size, MSG_NOSIGNAL) == size;
}

static void *run_tunnel(void *context)
{
    static const char established[] = "HTTP/1.1 200 OK\r\n\r\n";
    Tunnel *tunnel = context;
    struct sockaddr_in server = on_loopback(tunnel->port);
    struct pollfd ends[] = {{accept(tunnel->listener, NULL, NULL), POLLIN}, {socket(AF_INET, SOCK_STREAM, 0), POLLIN}};

    for (size_t size = 0; size + 1 < sizeof tunnel->asked && !strstr(tunnel->asked, "\r\n\r\n"); size++)
        recv(ends[0].fd, tunnel->asked + size, 1, 0);
    if (connect(ends[1].fd, (void *)&server, sizeof server) == 0 &&
        send(ends[0].fd, established, strlen(established), MSG_NOSIGNAL) > 0)
        while (relay(ends))
            continue;
    close(ends[0].fd);
    close(ends[1].fd);
    return NULL;
}

static void https_goes_through_a_proxy_that_sees_none_of_it(void **state)
{
    Mock *storage = mock_start_tls();
    Tunnel tunnel = {socket(AF_INET, SOCK_STREAM, 0), (int)strtol(strrchr(mock_url(storage, ""), ':') + 1, NULL, 10)};
    struct sockaddr_in address = on_loopback(0);
    Buf data = {0};

    assert_int_equal(bind(tunnel.listener, (void *)&address, sizeof address), 0);
    assert_int_equal(listen(tunnel.listener, 1), 0);
    assert_int_equal(getsockname(tunnel.listener, (void *)&address, &(socklen_t){sizeof address}), 0);
    Store store = opened(CLOUD_S3, mock_url(storage, "/"), false,
                         text_format("HTTPS_PROXY=http://me:pass@127.0.0.1:%d HTTP_PROXY=" NOWHERE
                                     " SSL_CERT_FILE=%s AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=key",
                                     ntohs(address.sin_port), scratch_file("corporate.crt", "%s", mock_ca(storage))));
    pthread_t proxy = thread_spawn("proxy", run_tunnel, &tunnel);

    store.egress.no_proxy = NULL; /* which has loopback */
    mock_reply(storage, .body = "data", .header = {"Connection", "close"});
    StoreOutcome outcome = store_read(&store, "f", KIB, &data, NULL);
    shutdown(tunnel.listener, SHUT_RDWR);
    pthread_join(proxy, NULL);
    close(tunnel.listener);
    assert_int_equal(outcome, STORE_OK);
    assert_string_equal(buf_text(&data), "data");
    assert_contains(tunnel.asked, text_format("CONNECT 127.0.0.1:%d ", tunnel.port));
    assert_contains(tunnel.asked, "Proxy-Authorization: Basic bWU6cGFzcw==");
    assert_lacks(tunnel.asked, "AWS4");
    assert_contains(pairs_get(mock_request(storage, 0).headers, "Authorization"), "AWS4");
    assert_null(pairs_get(mock_request(storage, 0).headers, "Proxy-Authorization"));
}

static void a_google_user_trades_a_refresh_token(void **state)
{
    Mock *google = mock_start(), *storage = mock_start();
    Json user = json_literal(
        "{'type':'authorized_user','client_id':'id','client_secret':'a&b','refresh_token':'1//r','token_uri':'%s'}",
        mock_url(google, "/token"));

    mock_reply(google, .body = BEARER);
    mock_reply(storage, .body = "data");
    assert_int_equal(
        read_through(mock_url(storage, "/"), text_format("GOOGLE_APPLICATION_CREDENTIALS=%s",
                                                         scratch_file("user.json", "%s", json_source(user)))),
        STORE_OK);
    assert_string_equal(mock_request(google, 0).body,
                        "grant_type=refresh_token&client_id=id&client_secret=a%26b&refresh_token=1%2F%2Fr");
    assert_string_equal(pairs_get(mock_request(storage, 0).headers, "Authorization"), "Bearer granted");
}

static void a_busy_token_service_is_asked_again(void **state)
{
    Mock *service = mock_start();
    const char *role = text_format("AWS_ROLE_ARN=r AWS_ENDPOINT_URL_STS=%s AWS_WEB_IDENTITY_TOKEN_FILE=%s",
                                   mock_url(service, "/"), scratch_file("token", "t"));

    grant(service, "short", 50 * SECOND);
    mock_reply(service, .status = 400, .body = "<Code>Throttling</Code>");
    mock_reply(service, .status = 400, .body = "<Code>IDPCommunicationError</Code>");
    grant(service, "long", HOUR);
    Store store = opened(CLOUD_S3, NOWHERE, false, role);
    store.patience = MINUTE;
    assert_true(store_renew(&store, NULL));
    assert_string_equal(store.bucket.keys.access_key, "long");
}

static void a_passing_error_under_a_status_of_400_is_retried_for_every_call(void **state)
{
    const MockReply slow = {400, "<Code>RequestTimeout</Code>"};
    const char *listing = LISTING(FILE_AT("p/backupmeta"));
    const MockReply replies[] = {slow, {.body = listing},          slow, {204}, {.body = LISTING(FILE_AT("p/1"))},
                                 slow, {.body = "<DeleteResult/>"}};
    Mock *storage = mock_start();

    for (size_t i = 0; i < COUNT(replies); i++)
        mock_add_reply(storage, replies[i]);
    assert_int_equal(erase(storage, "p", &(Erasure){0}), ERASE_DONE);
    assert_string_equal(mock_request(storage, 6).method, "POST");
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
    mock_reply(storage, .body = "<DeleteResult>" NOT_DELETED("p/1.sst", "AccessDenied") "</DeleteResult>");
    mock_reply(storage, .status = 403, .body = "<Code>AccessDenied</Code>");
    assert_int_equal(erase(storage, "p", &erasure), ERASE_FAILED);
    assert_string_equal(erasure.why.message, "cannot delete 1.sst: the storage denies access");
}

static void a_cut_answer_to_a_batch_is_no_success(void **state)
{
    Mock *storage = mock_start();
    Erasure erasure = {0};

    mock_reply(storage, .body = LISTING(FILE_AT("p/1.sst")));
    mock_reply(storage, .body = LISTING(FILE_AT("p/1.sst")));
    mock_reply(storage, .body = "<DeleteResult xmlns=\"http://s3/\"><Error><Key>p/1");
    mock_reply(storage, .status = 403, .body = "<Code>AccessDenied</Code>");
    assert_int_equal(erase(storage, "p", &erasure), ERASE_FAILED);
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
        TEST(a_busy_storage_gets_only_the_keys_that_failed_and_still_in_batches),
        TEST(backing_off_ends_with_the_patience),
        TEST(a_bucket_with_no_region_is_found_as_br_finds_it),
        TEST(an_empty_page_is_not_the_last),
        TEST(a_job_gets_amazons_keys_from_its_node_and_a_command_never_does),
        TEST(google_and_entra_id_give_tokens_that_are_renewed),
        TEST(a_private_ca_and_a_proxy_count_as_they_do_for_br),
        TEST(a_refused_key_in_a_batch_is_a_failure),
        TEST(a_cut_answer_to_a_batch_is_no_success),
        TEST(nothing_is_deleted_before_the_last_page_is_seen),
        TEST(amazons_own_variable_replaces_every_other_ca_and_only_for_s3),
        TEST(https_goes_through_a_proxy_that_sees_none_of_it),
        TEST(a_google_user_trades_a_refresh_token),
        TEST(a_busy_token_service_is_asked_again),
        TEST(a_passing_error_under_a_status_of_400_is_retried_for_every_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
