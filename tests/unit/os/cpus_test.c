#include "runtime/os/os.h"
#include "tests/support/test.h"

#include <glib.h>
#include <sched.h>
#include <weft.h>

/* The quota that is found in a made-up tree: pairs of a path and its text, then null. */
static int quota_in(const char *const *files)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    for (; *files; files += 2) {
        g_autofree char *path = g_build_filename(root, files[0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        ck_assert(g_file_set_contents(path, files[1], -1, NULL));
    }
    int quota = os_cpu_quota(root);
    ck_assert(g_spawn_sync(NULL, (char *[]){"rm", "-r", root, NULL}, NULL, G_SPAWN_SEARCH_PATH,
                           NULL, NULL, NULL, NULL, NULL, NULL));
    return quota;
}

static const char version_2_mounts[] =
    "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";
static const char version_1_mounts[] =
    "31 30 0:27 /other /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
    "32 30 0:28 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n";

#define VERSION_2 "proc/self/cgroup", "0::/pods/web\n", "proc/self/mountinfo", version_2_mounts

START_TEST(fractional_quota_is_rounded_up)
{
    ck_assert_int_eq(quota_in((const char *[]){VERSION_2, "sys/fs/cgroup/pods/web/cpu.max",
                                               "250000 100000\n", NULL}),
                     3);
}
END_TEST

START_TEST(parents_quota_binds)
{
    ck_assert_int_eq(
        quota_in((const char *[]){VERSION_2, "sys/fs/cgroup/pods/web/cpu.max", "max 100000\n",
                                  "sys/fs/cgroup/pods/cpu.max", "50000 100000\n", NULL}),
        1);
}
END_TEST

START_TEST(no_quota_is_zero)
{
    ck_assert_int_eq(quota_in((const char *[]){VERSION_2, "sys/fs/cgroup/pods/web/cpu.max",
                                               "max 100000\n", NULL}),
                     0);
    ck_assert_int_eq(quota_in((const char *[]){NULL}), 0);
}
END_TEST

START_TEST(version_1_in_a_container)
{
    const char *files[] = {"proc/self/cgroup",
                           "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n",
                           "proc/self/mountinfo",
                           version_1_mounts,
                           "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us",
                           "400000\n",
                           "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us",
                           "100000\n",
                           NULL};
    ck_assert_int_eq(quota_in(files), 4);
}
END_TEST

START_TEST(mount_is_matched_by_whole_unescaped_names)
{
    const char *mounts = "29 20 0:26 /web /other rw - cgroup2 cgroup2 rw\n"
                         "30 20 0:26 /web\\134x2d1.scope /the\\040groups rw - cgroup2 cgroup2 rw\n";
    const char *files[] = {"proc/self/cgroup",
                           "0::/web\\x2d1.scope\n",
                           "proc/self/mountinfo",
                           mounts,
                           "the groups/cpu.max",
                           "200000 100000\n",
                           NULL};
    ck_assert_int_eq(quota_in(files), 2);
}
END_TEST

START_TEST(default_number_of_ps_follows_the_affinity)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    g_unsetenv("GOMAXPROCS");
    ck_assert_int_eq(weft_cpu_count(), 1);
    ck_assert_int_eq(weft_maxprocs(0), 1);
}
END_TEST

TEST_MAIN(fractional_quota_is_rounded_up, parents_quota_binds, no_quota_is_zero,
          version_1_in_a_container, mount_is_matched_by_whole_unescaped_names,
          default_number_of_ps_follows_the_affinity)
