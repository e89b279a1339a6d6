/* Interface values: two words that hold a value of any described type. See docs/interfaces.md.
 *
 *     WEFT_METHOD(area, double (*)(void *self));
 *     WEFT_INTERFACE(shape, area);
 *
 *     static double circle_area(void *self) { ... }
 *     static WEFT_TYPE(circle_type, struct circle);
 *     WEFT_IMPLEMENT(circle_type, circle_, area);
 *
 *     shape s = WEFT_MUST(WEFT_BOX(circle_type, {.radius = 2}), shape);
 *     double a = WEFT_CALL(s, area);
 *
 * Nothing here parks, and each macro evaluates its arguments once. Where one takes `value`, that is
 * a weft_eface or a value of any interface. A zeroed one is null: it holds nothing. */
#ifndef WEFT_IFACE_H
#define WEFT_IFACE_H

#include <weft/gc.h>

/* `data` is the value itself if the type is a pointer, and otherwise points to the value, which
 * must not be changed. A method gets `data` as `self`. */
typedef struct weft_eface {
    union {
        const weft_type *type;
        const char (*weft_head)[1];
    };
    void *data;
} weft_eface;

typedef struct weft_method {
    const char *name, *signature;
    void (*fn)(void); /* null in an interface's list */
} weft_method;

/* Declares a method's name and the type of a pointer to it. Do so once, in a header. */
#define WEFT_METHOD(name, ...)                                                        \
    __attribute__((unused)) static const char weft_signature_##name[] = #__VA_ARGS__; \
    typedef __typeof__(__VA_ARGS__) weft_method_##name

/* Gives a type its methods: for each name, the function `prefix` ## name. Once for each type, at
 * file scope, with at most 32 methods. */
#define WEFT_IMPLEMENT(type, ...)                                                       \
    __attribute__((constructor(101))) static void weft_implement_##type(void)           \
    {                                                                                   \
        static const weft_method methods[] = {WEFT_EACH(WEFT_OWN_METHOD, __VA_ARGS__)}; \
        (type).methods = methods;                                                       \
        (type).method_count = sizeof methods / sizeof methods[0];                       \
    }                                                                                   \
    typedef weft_c_##type weft_c_##type

/* Defines an interface with the listed methods, in a header or a file: the C type `name`, with the
 * fields `itab` and `data`; `name_ref`, a field that holds one in collected memory; and the
 * descriptor `name_type`, which also describes an array of such fields. */
#define WEFT_INTERFACE(name, ...)                                                      \
    struct weft_itab_##name {                                                          \
        const weft_type *weft_dynamic_type;                                            \
        WEFT_EACH(WEFT_ITAB_ENTRY, name, __VA_ARGS__)                                  \
    };                                                                                 \
    typedef struct name {                                                              \
        union {                                                                        \
            const struct weft_itab_##name *itab;                                       \
            const char (*weft_head)[2];                                                \
        };                                                                             \
        void *data;                                                                    \
    } name;                                                                            \
    typedef WEFT_IFACE_REF(name) name##_ref;                                           \
    static const weft_method weft_methods_##name[] = {                                 \
        WEFT_EACH(WEFT_WANTED_METHOD, name, __VA_ARGS__)};                             \
    __attribute__((unused)) static weft_type name##_type = WEFT_DESCRIBE_INTERFACE(    \
        #name, sizeof weft_methods_##name / sizeof(weft_method), weft_methods_##name); \
    typedef name##_ref weft_c_##name##_type

/* A field for an interface value: listed in WEFT_TYPE like a WEFT_REF, read as `field.value`, and
 * written with WEFT_STORE_IFACE. */
#define WEFT_IFACE_REF(name)        \
    union {                         \
        const name value;           \
        const void *const weft_ref; \
    }
#define WEFT_STORE_IFACE(ref, value) WEFT_STORE_BOTH(WEFT_FRESH(__COUNTER__), ref, value)

typedef WEFT_IFACE_REF(weft_eface) weft_eface_ref;
WEFT_DECLARE_TYPE(weft_eface_type, weft_eface_ref);

/* Each makes a weft_eface, given a descriptor's name. WEFT_BOX takes an expression or a braced
 * initializer, and copies it to the collected heap unless it is a pointer, is empty or is an
 * integer from 0 to 255. The others never allocate. WEFT_BOX_CONSTANT takes a constant initializer.
 * WEFT_BOX_LOCAL borrows a variable, which must stay unchanged for as long as the box is used. */
#define WEFT_BOX(type, ...) WEFT_BOX_NEW(WEFT_FRESH(__COUNTER__), , true, type, __VA_ARGS__)
#define WEFT_BOX_CONSTANT(type, ...) \
    WEFT_BOX_NEW(WEFT_FRESH(__COUNTER__), static, false, type, __VA_ARGS__)
#define WEFT_BOX_LOCAL(type, variable)                               \
    ((void)sizeof((const weft_c_##type *)&(variable) - &(variable)), \
     weft_box(&(type), WEFT_KIND_OF(weft_c_##type), &(variable), sizeof(variable), false))

/* The value as a weft_eface, and the descriptor of what it holds, or null. */
#define WEFT_EFACE(value) WEFT_TO_EFACE(WEFT_FRESH(__COUNTER__), value)
#define WEFT_TYPE_OF(value) (WEFT_EFACE(value).type)

/* Whether `value` holds the concrete type; and the value that it holds, or a fatal error. */
#define WEFT_IS(value, wanted) (WEFT_TYPE_OF(value) == &(wanted))
#define WEFT_UNBOX(value, type) WEFT_UNBOX_AS(WEFT_FRESH(__COUNTER__), value, type)

/* `value` as the interface `name`. If it is null or lacks a method, WEFT_AS gives a value whose
 * `itab` is null, and WEFT_MUST is a fatal error that names the method. */
#define WEFT_AS(value, name) WEFT_CONVERT(WEFT_FRESH(__COUNTER__), value, name, false)
#define WEFT_MUST(value, name) WEFT_CONVERT(WEFT_FRESH(__COUNTER__), value, name, true)

/* A type switch: the position, from 0, of the first of the listed descriptors that is the type of
 * what `value` holds or an interface that it implements; -1 if there is none. */
#define WEFT_WHICH(value, ...) WEFT_FIND_CASE(WEFT_FRESH(__COUNTER__), value, __VA_ARGS__)

/* WEFT_CALL(value, method, arguments...) calls a method of an interface value that is not null. */
#define WEFT_CALL(value, ...) WEFT_INVOKE(WEFT_FRESH(__COUNTER__), value, __VA_ARGS__)

/* Whether two values are both null, or hold the same type and equal values. A type's `equal` method
 * decides, if it has one. Without one, comparing structs is fatal, since padding may differ. */
#define WEFT_EQUAL(a, b) weft_eface_equal(WEFT_EFACE(a), WEFT_EFACE(b))
WEFT_METHOD(equal, bool (*)(void *self, void *other));
WEFT_API bool weft_eface_equal(weft_eface a, weft_eface b);

/* The method of `type` called `name`, or null. */
WEFT_API const weft_method *weft_find_method(const weft_type *type, const char *name);

/* The name of the first method of the interface `wanted` that `type` lacks, or null. */
WEFT_API const char *weft_missing_method(const weft_type *type, const weft_type *wanted);

/* Common types, so that libraries agree on them. Strings are equal if their text is. */
WEFT_DECLARE_TYPE(weft_int_type, int);
WEFT_DECLARE_TYPE(weft_int64_type, int64_t);
WEFT_DECLARE_TYPE(weft_uint64_type, uint64_t);
WEFT_DECLARE_TYPE(weft_double_type, double);
WEFT_DECLARE_TYPE(weft_string_type, const char *);

/* The rest serves the macros above. */

/* An interface's cache: open addressing, at most a quarter full. `itab` is null for a type that
 * does not implement it. The slots follow this header. */
struct weft_itabs {
    size_t mask, count;
};
struct weft_itab_slot {
    const weft_type *type;
    const void *itab;
};

WEFT_API const uint64_t weft_small_integers[256];
WEFT_API const weft_type *const weft_no_type;
WEFT_API void *weft_box_on_heap(weft_type *type, const void *value);
WEFT_API const void *weft_itab_find(weft_type *wanted, const weft_type *type);
WEFT_API void weft_assertion_failed(const weft_type *type, const weft_type *wanted)
    __attribute__((noreturn, cold));

/* The slot where the search for `type` looks after `misses` others. */
static inline struct weft_itab_slot *weft_itab_probe(struct weft_itabs *itabs,
                                                     const weft_type *type, size_t misses)
{
    size_t hash = (uintptr_t)type * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    return (struct weft_itab_slot *)(itabs + 1) + ((hash + misses) & itabs->mask);
}

static inline const void *weft_itab(weft_type *wanted, const weft_type *type)
{
    struct weft_itabs *itabs = __atomic_load_n(&wanted->itabs, __ATOMIC_ACQUIRE);
    if (__builtin_expect(itabs && type, 1)) {
        const struct weft_itab_slot *slot = weft_itab_probe(itabs, type, 0);
        if (__builtin_expect(__atomic_load_n(&slot->type, __ATOMIC_ACQUIRE) == type, 1))
            return slot->itab;
    }
    return weft_itab_find(wanted, type);
}

static inline bool weft_type_matches(const weft_type *type, weft_type *wanted)
{
    return type == wanted || (wanted->kind == WEFT_KIND_INTERFACE && weft_itab(wanted, type));
}

/* `kind` and `size` repeat the descriptor's as constants, so that all but one case folds away. */
static inline weft_eface weft_box(weft_type *type, weft_kind kind, const void *value, size_t size,
                                  bool copy)
{
    weft_eface box = {{type}, (void *)(uintptr_t)value};
    uint64_t bits = UINT64_MAX;
    if (size == 0 || (size <= sizeof bits && kind != WEFT_KIND_FLOAT && kind != WEFT_KIND_STRUCT)) {
        bits = 0;
        __builtin_memcpy(&bits, value, size);
    }
    if (kind == WEFT_KIND_POINTER)
        box.data = (void *)(uintptr_t)bits;
    else if (copy && bits < 256)
        box.data = (void *)(uintptr_t)&weft_small_integers[bits];
    else if (copy)
        box.data = weft_box_on_heap(type, value);
    return box;
}

static inline weft_eface weft_to_eface(const void *head, bool has_itab, void *data)
{
    weft_eface result = {{(const weft_type *)head}, data};
    /* A choice of address and not a branch, which would be the dearest part of an assertion. */
    if (has_itab)
        result.type = *(head ? (const weft_type *const *)head : &weft_no_type);
    return result;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): `v` is the name of a variable */
#define WEFT_FRESH(number) WEFT_PASTE(weft_value_, number)
#define WEFT_PASTE(a, b) a##b

#define WEFT_ITAB_ENTRY(interface, name) weft_method_##name name;
#define WEFT_WANTED_METHOD(interface, name) {#name, weft_signature_##name, NULL},
#define WEFT_OWN_METHOD(prefix, name)                                                       \
    {#name, weft_signature_##name + 0 * sizeof(((int (*)(weft_method_##name))0)(prefix##name)), \
     (void (*)(void))prefix##name},
#define WEFT_DESCRIBE_INTERFACE(name, method_count, methods)                                \
    {name, sizeof(weft_eface), __alignof__(weft_eface), method_count, methods,              \
     WEFT_KIND_INTERFACE, 0, NULL, NULL, 0, NULL, {{0, sizeof(weft_eface)}}}

#define WEFT_STORE_BOTH(v, ref, new_value) __extension__({                                  \
    __typeof__((ref).value) v = (new_value);                                                \
    const void *const *weft_words = &(ref).weft_ref;                                        \
    weft_store(weft_words, v.weft_head);                                                    \
    weft_store(weft_words + 1, v.data); })
#define WEFT_BOX_NEW(v, storage, copy, type, ...) __extension__({                           \
    storage const weft_c_##type v = __VA_ARGS__;                                            \
    weft_box(&(type), WEFT_KIND_OF(weft_c_##type), &v, sizeof v, copy); })
#define WEFT_TO_EFACE(v, value) __extension__({                                             \
    __typeof__(value) v = (value);                                                          \
    weft_to_eface(v.weft_head, sizeof *v.weft_head == 2, v.data); })
#define WEFT_UNBOX_AS(v, value, wanted) __extension__({                                     \
    weft_eface v = WEFT_EFACE(value);                                                       \
    if (v.type != &(wanted))                                                                \
        weft_assertion_failed(v.type, &(wanted));                                           \
    *(weft_c_##wanted *)(WEFT_KIND_OF(weft_c_##wanted) == WEFT_KIND_POINTER                 \
                             ? (void *)&v.data : v.data); })
#define WEFT_CONVERT(v, value, name, must) __extension__({                                  \
    weft_eface v = WEFT_EFACE(value);                                                       \
    name weft_result = {{(const struct weft_itab_##name *)weft_itab(&name##_type, v.type)}, \
                        v.data};                                                            \
    if (must && !weft_result.itab)                                                          \
        weft_assertion_failed(v.type, &name##_type);                                        \
    weft_result; })
#define WEFT_TRY_CASE(v, wanted) (weft_position++, weft_type_matches(v, &(wanted))) ||
#define WEFT_FIND_CASE(v, value, ...) __extension__({                                       \
    const weft_type *v = WEFT_TYPE_OF(value);                                               \
    int weft_position = -1;                                                                 \
    WEFT_EACH(WEFT_TRY_CASE, v, __VA_ARGS__) false ? weft_position : -1; })
#define WEFT_INVOKE(v, value, ...) __extension__({                                          \
    __typeof__(value) v = (value);                                                          \
    WEFT_PICK(__VA_ARGS__, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C,  \
              WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C,       \
              WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C,       \
              WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C, WEFT_C0, )(v, __VA_ARGS__); })
#define WEFT_C0(v, method) v.itab->method(v.data)
#define WEFT_C(v, method, ...) v.itab->method(v.data, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
