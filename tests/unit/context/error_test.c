#include "tests/support/test.h"

#include <weft.h>

static int destroyed;

static void count_destruction(void *detail)
{
    destroyed += *(int *)detail;
}

static const weft_error_kind counted = {sizeof(int), count_destruction}, marker = {0};

START_TEST(wrapping_joins_messages_and_keeps_the_status)
{
    weft_error *error = weft_error_wrap(weft_error_make(ENOENT, "open %s", "a%s"), "load %d", 7);
    ck_assert_str_eq(weft_error_text(error), "load 7: open a%s: No such file or directory");
    ck_assert_str_eq(weft_error_text(weft_error_unwrap(error)),
                     "open a%s: No such file or directory");
    ck_assert(weft_error_is(error, ENOENT));
    ck_assert(!weft_error_is(error, WEFT_EOF));
    ck_assert(!weft_error_is(error, WEFT_OK));
    weft_error_free(error);
}
END_TEST

START_TEST(success_stays_null)
{
    ck_assert_ptr_null(weft_error_wrap(weft_error_make(WEFT_OK, "open"), "load"));
    ck_assert(weft_error_is(NULL, WEFT_OK));
    ck_assert(!weft_error_is(NULL, EIO));
    ck_assert_ptr_null(weft_error_as(NULL, &marker));
    ck_assert_str_eq(weft_error_text(NULL), "success");
    weft_error_free(weft_error_retain(NULL));
}
END_TEST

START_TEST(as_finds_the_outermost_of_a_kind)
{
    weft_error *inner = weft_error_of(&counted, &(int){1}, weft_error_new("plain"), "inner");
    ck_assert_ptr_null(weft_error_as(inner, &marker));
    weft_error *error =
        weft_error_of(&counted, &(int){10}, weft_error_of(&marker, NULL, inner, "mark"), "outer");
    ck_assert_int_eq(*(const int *)weft_error_as(error, &counted), 10);
    ck_assert_ptr_nonnull(weft_error_as(error, &marker));
    ck_assert_str_eq(weft_error_text(error), "outer: mark: inner: plain");

    weft_error_retain(inner);
    weft_error_free(error);
    ck_assert_int_eq(destroyed, 10);
    weft_error_free(inner);
    ck_assert_int_eq(destroyed, 11);
}
END_TEST

TEST_MAIN(wrapping_joins_messages_and_keeps_the_status, success_stays_null,
          as_finds_the_outermost_of_a_kind)
