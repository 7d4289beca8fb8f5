/* --client-ca-file, over real TLS on loopback. */
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <unistd.h>

#include "certs/x509.h"
#include "tests/support/reviews.h"

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");

    assert_non_null(file);
    assert_true(fputs(text, file) >= 0 && fclose(file) == 0);
}

static Validity today(void)
{
    return (Validity){clock_wall() - HOUR, clock_wall() + HOUR};
}

/* A serving certificate, signed again without the purpose that limits it to servers. */
static KeyPair client_certificate(KeyPair authority, Validity validity)
{
    KeyPair pair = x509_make_serving(authority, text_split("api-server", ','), validity);
    BIO *text = BIO_new(BIO_s_mem());
    char *pem;

    BIO_printf(text, "%s%s", pair.certificate, authority.key);
    X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, NULL);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, NULL, NULL);
    X509_EXTENSION_free(X509_delete_ext(certificate, X509_get_ext_by_NID(certificate, NID_ext_key_usage, -1)));
    assert_true(X509_sign(certificate, key, EVP_sha256()) > 0 && PEM_write_bio_X509(text, certificate));
    size_t size = (size_t)BIO_get_mem_data(text, &pem);
    pair.certificate = text_slice(pem, size);
    EVP_PKEY_free(key);
    X509_free(certificate);
    BIO_free(text);
    return pair;
}

/* 404 is the server's answer to a caller that it lets in. */
static int status_for(const Webhook *webhook, KeyPair caller)
{
    HttpCall call = {.url = text_format("https://127.0.0.1:%d/other", webhook_port(webhook)),
                     .tls = {.certificate = caller.certificate, .key = caller.key, .insecure = true},
                     .timeout = MINUTE};

    PUSH(call.headers, "Connection: close");
    http_do(&call);
    return call.status;
}

static void only_a_client_of_that_ca_is_answered(void **state)
{
    (void)state;
    char path[] = "/tmp/tidegate-client-ca-XXXXXX";
    KeyPair ours = x509_make_authority(today()), other = x509_make_authority(today());
    KeyPair serving = x509_make_serving(ours, text_split("127.0.0.1", ','), today());
    KeyPair known = client_certificate(ours, today()), stranger = client_certificate(other, today());
    WebhookOptions options = {"127.0.0.1:0", certs_new(), .threads = 1, .client_ca_file = path};
    Error err;

    close(mkstemp(path));
    assert_true(certs_set(options.certs, serving, NULL));
    assert_null(webhook_start(&options, &err));
    assert_contains(err.message, "holds no certificate");

    write_text(path, ours.certificate);
    Webhook *webhook = webhook_start(&options, &err);
    assert_int_equal(status_for(webhook, known), 404);
    assert_int_equal(status_for(webhook, (KeyPair){0}), 0);
    assert_int_equal(status_for(webhook, stranger), 0);
    assert_int_equal(status_for(webhook, serving), 0);
    assert_int_equal(status_for(webhook, client_certificate(ours, (Validity){clock_wall() - DAY, clock_wall() - HOUR})),
                     0);

    write_text(path, other.certificate);
    assert_int_equal(status_for(webhook, stranger), 404);
    assert_int_equal(status_for(webhook, known), 0);
    unlink(path);
    assert_int_equal(status_for(webhook, stranger), 0);
    webhook_stop(webhook);

    options.client_ca_file = NULL;
    webhook = webhook_start(&options, &err);
    assert_int_equal(status_for(webhook, (KeyPair){0}), 404);
    webhook_stop(webhook);
    certs_free(options.certs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(only_a_client_of_that_ca_is_answered)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
