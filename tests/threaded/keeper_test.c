/* The mounted pair. The managed Secret needs an API server: see tests/sandbox/install/certs_test.c. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/metrics.h"
#include "base/thread.h"
#include "certs/keeper.h"
#include "certs/x509.h"
#include "tests/support/test.h"

static char certificate_file[] = "/tmp/tidegate-certificate-XXXXXX", key_file[] = "/tmp/tidegate-key-XXXXXX";

static KeyPair pair_until(Millis until)
{
    Validity validity = {until - 30 * DAY, until};
    return x509_make_serving(x509_make_authority(validity), text_split("localhost 127.0.0.1", ' '), validity);
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void mount(KeyPair pair)
{
    put(certificate_file, pair.certificate);
    put(key_file, pair.key);
}

static void a_bad_pair_at_the_start_is_an_error(void **state)
{
    (void)state;
    KeyPair good = pair_until(clock_wall() + DAY), other = pair_until(clock_wall() + DAY);
    const struct {
        KeyPair pair;
        const char *cause;
    } cases[] = {
        {{"", good.key}, "the certificate is not readable PEM"},
        {{good.certificate, good.certificate}, "the key is not readable PEM"},
        {{good.certificate, other.key}, "the key does not belong to the certificate"},
        {pair_until(clock_wall() - DAY), "expired at"},
        {{text_format("%s%*s", good.certificate, (int)PEM_FILE_LIMIT, ""), good.key}, certificate_file},
    };
    Certs *certs = certs_new();
    Error err;
    for (size_t i = 0; i < COUNT(cases); i++) {
        mount(cases[i].pair);
        assert_null(keeper_follow_files(certs, certificate_file, key_file, SECOND, &err));
        assert_contains(err.message, cases[i].cause);
        assert_contains(err.message, certificate_file);
    }
    assert_null(keeper_follow_files(certs, "/no/such/file", key_file, SECOND, &err));
    assert_contains(err.message, "/no/such/file");
    assert_int_equal(certs_generation(certs), 0);
    certs_free(certs);
}

static void the_last_good_pair_stays(void **state)
{
    (void)state;
    KeyPair good = pair_until(20000 * DAY), served;
    Certs *certs = certs_new();
    assert_true(certs_set(certs, good, NULL));
    assert_true(certs_set(certs, good, NULL));
    assert_false(certs_set(certs, (KeyPair){pair_until(20001 * DAY).certificate, good.key}, NULL));
    assert_int_equal(certs_current(certs, &served), 1);
    assert_string_equal(served.certificate, good.certificate);
    assert_contains(metrics_text(), "\ntidegate_certificate_expiry_timestamp_seconds 1728000000\n");
    certs_free(certs);
}

static void a_reader_sees_only_whole_pairs_while_the_files_change(void **state)
{
    (void)state;
    Certs *certs = certs_new();
    mount(pair_until(clock_wall() + DAY));
    Keeper *keeper = keeper_follow_files(certs, certificate_file, key_file, 20, NULL);
    assert_non_null(keeper);
    assert_int_equal(certs_generation(certs), 1);

    for (uint64_t generation = 2; generation <= 4; generation++) {
        KeyPair next = pair_until(clock_wall() + DAY), served = {0};
        mount(next);
        for (Millis deadline = clock_steady() + MINUTE; !text_equal(served.key, next.key); latch_wait(NULL, 5)) {
            Validity validity;
            certs_current(certs, &served);
            assert_true(x509_check_pair(served, &validity, NULL));
            assert_true(clock_steady() < deadline);
        }
        assert_int_equal(certs_generation(certs), generation);
    }
    keeper_stop(keeper);
    certs_free(certs);
}

static int make_files(void **state)
{
    (void)state;
    return close(mkstemp(certificate_file)) | close(mkstemp(key_file));
}

static int remove_files(void **state)
{
    (void)state;
    return unlink(certificate_file) | unlink(key_file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_bad_pair_at_the_start_is_an_error),
        TEST(the_last_good_pair_stays),
        TEST(a_reader_sees_only_whole_pairs_while_the_files_change),
    };
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
