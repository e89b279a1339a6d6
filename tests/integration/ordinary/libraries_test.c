/* The system's own SQLite and zlib, which know nothing of goroutines. */
#include "tests/support/pressure.h"
#include "tests/support/run.h"

#include <sqlite3.h>
#include <string.h>
#include <zlib.h>

enum { JOBS = 64, TEXT_BYTES = 64 << 10 };

static struct job {
    int number;
    uLong rows, packed; /* checksums */
} alone[JOBS], together[JOBS];

/* One connection that all the jobs share, so that SQLite's recursive mutexes are contended. */
static sqlite3 *shared;

static int add_row(void *sum, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        *(uLong *)sum = crc32(*(uLong *)sum, (const Bytef *)values[i], strlen(values[i]));
    return 0;
}

static void query(struct job *job, sqlite3 *db)
{
    char *sql = sqlite3_mprintf(
        "create table t%d as with recursive n(i) as (select 1 union all select i + 1 from n "
        "where i < 1500) select i, i * (%d + 7919) %% 101 as k, printf('%%.6f', i / 7.0) as v from "
        "n;"
        "select k, count(*), avg(i), max(v) from t%d group by k order by 3, 1",
        job->number, job->number, job->number);
    EXPECT(sqlite3_exec(db, sql, add_row, &job->rows, NULL) == SQLITE_OK);
    sqlite3_free(sql);
}

static void pack_and_unpack(struct job *job)
{
    uLongf packed_size = compressBound(TEXT_BYTES), unpacked_size = TEXT_BYTES;
    Bytef *text = malloc(2 * TEXT_BYTES + packed_size);
    EXPECT(text);
    Bytef *unpacked = text + TEXT_BYTES, *packed = unpacked + TEXT_BYTES;
    uint64_t random = job->number;
    for (size_t i = 0; i < TEXT_BYTES; i++)
        text[i] = "weft and warp"[test_random(&random) % 13];
    EXPECT(compress(packed, &packed_size, text, TEXT_BYTES) == Z_OK);
    EXPECT(uncompress(unpacked, &unpacked_size, packed, packed_size) == Z_OK);
    EXPECT(unpacked_size == TEXT_BYTES && memcmp(text, unpacked, TEXT_BYTES) == 0);
    job->packed = crc32(0, packed, packed_size);
    free(text);
}

static weft_error *do_job(weft_context *context, void *arg)
{
    (void)context;
    sqlite3 *own;
    EXPECT(sqlite3_open(":memory:", &own) == SQLITE_OK);
    query(arg, own);
    EXPECT(sqlite3_close(own) == SQLITE_OK);
    pack_and_unpack(arg);
    sqlite3_mutex_enter(sqlite3_db_mutex(shared));
    query(arg, shared);
    sqlite3_mutex_leave(sqlite3_db_mutex(shared));
    return NULL;
}

static void do_jobs_together(void *unused)
{
    (void)unused;
    pressure_begin(2);
    weft_errgroup *group = weft_errgroup_make(NULL, 0);
    for (int i = 0; i < JOBS; i++)
        EXPECT(weft_errgroup_go(group, do_job, &together[i]) == WEFT_OK);
    weft_errgroup_free(group);
    pressure_end();
}

START_TEST(sqlite_and_zlib_give_the_results_of_one_thread)
{
    ck_assert_int_eq(sqlite3_open(":memory:", &shared), SQLITE_OK);
    for (int i = 0; i < JOBS; i++) {
        alone[i].number = together[i].number = i;
        do_job(NULL, &alone[i]);
    }
    sqlite3_close(shared);
    ck_assert_int_eq(sqlite3_open(":memory:", &shared), SQLITE_OK);
    run_on(2, do_jobs_together, NULL);
    sqlite3_close(shared);
    for (int i = 0; i < JOBS; i++) {
        ck_assert_uint_ne(alone[i].rows, 0);
        ck_assert_uint_eq(together[i].rows, alone[i].rows);
        ck_assert_uint_eq(together[i].packed, alone[i].packed);
    }
}
END_TEST

TEST_MAIN(sqlite_and_zlib_give_the_results_of_one_thread)
