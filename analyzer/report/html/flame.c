#include "analyzer/base/compare.h"
#include "analyzer/base/idmap.h"
#include "analyzer/report/html/data.h"
#include "analyzer/report/wording.h"

enum { MOST_NODES = 1500 };

struct node {
    string_id function;
    guint parent; /* always an earlier node */
    int64_t ns;
};

static GArray *grow_tree(const struct profile *profile)
{
    GArray *nodes = g_array_new(false, true, sizeof(struct node));
    struct idmap children = {0};
    g_array_set_size(nodes, 1);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample =
            &g_array_index(profile->samples, struct profile_sample, i);
        struct stack stack = symbols_stack(profile->symbols, sample->stack);
        guint at = 0;
        g_array_index(nodes, struct node, 0).ns += sample->amount;
        for (size_t depth = MAX(stack.depth, 1); depth > 0; depth--) {
            frame_id frame = stack.depth ? stack.frames[depth - 1] : 0;
            struct node child = {symbols_frame(profile->symbols, frame)->function, at, 0};
            uint64_t key = (uint64_t)at << 32 | child.function;
            if (!idmap_get(&children, key)) {
                idmap_put(&children, key, nodes->len);
                g_array_append_val(nodes, child);
            }
            at = idmap_get(&children, key);
            g_array_index(nodes, struct node, at).ns += sample->amount;
        }
    }
    idmap_clear(&children);
    return nodes;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    return COMPARE(b->ns, a->ns);
}

json_t *flame_json(const struct profile *profile)
{
    g_autoptr(GArray) nodes = grow_tree(profile);
    g_autoptr(GArray) by_weight = g_array_copy(nodes);
    g_array_sort(by_weight, heaviest_first);
    int64_t too_thin =
        nodes->len > MOST_NODES ? g_array_index(by_weight, struct node, MOST_NODES).ns : 0;

    json_t **made = g_new0(json_t *, nodes->len);
    made[0] = json_pack("[sI]", "all", (json_int_t)g_array_index(nodes, struct node, 0).ns);
    for (guint i = 1; i < nodes->len; i++) {
        struct node node = g_array_index(nodes, struct node, i);
        if (node.ns <= too_thin || !made[node.parent])
            continue;
        made[i] = json_pack("[oI]", name_json(word_group(profile->symbols, node.function)),
                            (json_int_t)node.ns);
        json_array_append_new(made[node.parent], made[i]);
    }
    json_t *root = made[0];
    g_free(made);
    return root;
}
