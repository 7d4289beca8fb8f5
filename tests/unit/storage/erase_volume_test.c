/* Erasing on a file system that fails in the middle of a listing, as NFS can. */
#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "storage/erase.h"
#include "tests/support/fixture.h"
#include "tests/support/test.h"

static bool fails_once;

/* It takes the place of the C library's. NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
struct dirent *readdir(DIR *folder)
{
    if (!fails_once)
        return (struct dirent *)readdir64(folder);
    fails_once = false;
    errno = ESTALE;
    return NULL;
}

static void a_listing_that_fails_is_not_the_end_of_the_folder(void **state)
{
    const char *file = scratch_file("volume/backup/backupmeta", "text");
    Erasure erasure = {0};

    fails_once = true;
    assert_int_equal(erase_on_volume(&erasure, scratch_path("volume"), "backup"), ERASE_FAILED);
    assert_string_equal(erasure.why.message, "cannot list its folder: Stale file handle");
    assert_int_equal(access(file, F_OK), 0);

    assert_int_equal(erase_on_volume(&erasure, scratch_path("volume"), "backup"), ERASE_DONE);
    assert_int_not_equal(access(file, F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_listing_that_fails_is_not_the_end_of_the_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
