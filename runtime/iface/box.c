/* Boxes, their equality, and the common types. */
#include "runtime/debug/fatal.h"
#include "runtime/gc/alloc.h"

#include <string.h>

#define FOUR(n) (n), (n) + 1, (n) + 2, (n) + 3
#define SIXTEEN(n) FOUR(n), FOUR((n) + 4), FOUR((n) + 8), FOUR((n) + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN((n) + 16), SIXTEEN((n) + 32), SIXTEEN((n) + 48)

const weft_type *const weft_no_type = NULL;

/* A narrower integer reads the low bytes of its entry. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes must come first");
const uint64_t weft_small_integers[256] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128),
                                           SIXTY_FOUR(192)};

weft_type weft_eface_type = WEFT_DESCRIBE_INTERFACE("weft_eface", 0, NULL);
WEFT_TYPE(weft_int_type, int);
WEFT_TYPE(weft_int64_type, int64_t);
WEFT_TYPE(weft_uint64_type, uint64_t);
WEFT_TYPE(weft_double_type, double);
WEFT_TYPE(weft_string_type, const char *);

static bool string_equal(void *self, void *other)
{
    return self && other ? strcmp(self, other) == 0 : self == other;
}
WEFT_IMPLEMENT(weft_string_type, string_, equal);

void *weft_box_on_heap(weft_type *type, const void *value)
{
    void *box = gc_new_box(type);
    if (type->refs[0].size)
        weft_gc_copy(box, value, type->size);
    else if (type->size == sizeof(uint64_t))
        memcpy(box, value, sizeof(uint64_t));
    else
        memcpy(box, value, type->size);
    return box;
}

static bool floats_equal(const void *a, const void *b, size_t size)
{
    if (size == sizeof(float))
        return *(const float *)a == *(const float *)b;
    if (size == sizeof(double))
        return *(const double *)a == *(const double *)b;
    return *(const long double *)a == *(const long double *)b;
}

bool weft_eface_equal(weft_eface a, weft_eface b)
{
    const weft_type *type = a.type;
    if (!type || type != b.type)
        return type == b.type;
    const weft_method *equal = weft_find_method(type, "equal");
    if (equal)
        return ((weft_method_equal)equal->fn)(a.data, b.data);
    if (type->kind == WEFT_KIND_POINTER)
        return a.data == b.data;
    if (type->kind == WEFT_KIND_FLOAT)
        return floats_equal(a.data, b.data, type->size);
    if (type->kind != WEFT_KIND_INTEGER && type->size)
        fatal("comparing values of %s, which has no `equal` method", type->name);
    return memcmp(a.data, b.data, type->size) == 0;
}
