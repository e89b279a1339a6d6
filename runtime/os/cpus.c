/* How much CPU the process may use: its affinity mask and its cgroup's quota. */
#include "runtime/os/os.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int os_cpu_count(void)
{
    cpu_set_t mask[8]; /* 8,192 CPUs, the most that Linux can be built for */
    return sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
}

static FILE *open_in(const char *folder, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* The number at `index` among the file's words, or 0 for "max" and for a missing file. */
static long read_number(const char *folder, const char *name, int index)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char words[2][32] = {"", ""};
    int count = fscanf(file, "%31s %31s", words[0], words[1]);
    fclose(file);
    return index < count ? strtol(words[index], NULL, 10) : 0;
}

static bool lists_cpu(const char *list)
{
    char padded[1024];
    snprintf(padded, sizeof padded, ",%s,", list);
    return strstr(padded, ",cpu,");
}

/* Finds the process's group for the cpu controller, and returns the cgroup version or 0. */
static int find_group(const char *root, char group[static PATH_MAX])
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return 0;
    int version = 0;
    char line[PATH_MAX];
    while (version != 1 && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || lists_cpu(controllers))) {
            version = *controllers ? 1 : 2;
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
        }
    }
    fclose(file);
    return version;
}

/* mountinfo writes a space or a backslash as a backslash and three octal digits. */
static void unescape(char *path)
{
    for (char *at = path; (at = strchr(at, '\\')) && strspn(at + 1, "01234567") >= 3; at++) {
        *at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
}

/* Writes the group's folder, and returns how much of that is the mount point, or 0. */
static size_t find_folder(const char *root, int version, const char *group,
                          char folder[static PATH_MAX])
{
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (!file)
        return 0;
    size_t mount_length = 0, size = 0;
    char *line = NULL;
    while (!mount_length && getline(&line, &size, file) > 0) {
        char shown[1024], mount[1024], type[32], options[512];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", shown, mount) != 2 ||
            sscanf(tail, " - %31s %*s %511s", type, options) != 2)
            continue;
        if (version == 2 ? strcmp(type, "cgroup2") != 0
                         : strcmp(type, "cgroup") != 0 || !lists_cpu(options))
            continue;
        unescape(shown);
        unescape(mount);
        /* A container's mount shows only part of the hierarchy. */
        size_t hidden = strcmp(shown, "/") == 0 ? 0 : strlen(shown);
        if (strncmp(group, shown, hidden) == 0 && (!group[hidden] || group[hidden] == '/') &&
            snprintf(folder, PATH_MAX, "%s%s%s", root, mount, group + hidden) < PATH_MAX)
            mount_length = strlen(root) + strlen(mount);
    }
    free(line);
    fclose(file);
    return mount_length;
}

static int quota_of(const char *folder, int version)
{
    long quota = read_number(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long period = version == 2 ? read_number(folder, "cpu.max", 1)
                               : read_number(folder, "cpu.cfs_period_us", 0);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

int os_cpu_quota(const char *root)
{
    char group[PATH_MAX], folder[PATH_MAX];
    int version = find_group(root, group);
    size_t mount_length = version ? find_folder(root, version, group, folder) : 0;
    if (!mount_length)
        return 0;

    /* A parent's quota binds its children too. */
    int least = 0;
    for (;;) {
        int quota = quota_of(folder, version);
        if (quota && (!least || quota < least))
            least = quota;
        char *slash = strrchr(folder + mount_length, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}
