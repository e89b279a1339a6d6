/* Type descriptors: what the collector and interface values know about a C type. */
#ifndef WEFT_TYPE_H
#define WEFT_TYPE_H

#include <weft/base.h>

/* A field that refers to a collected object, to anywhere inside one, or to other memory. Read it as
 * `field.ptr` and write it with WEFT_STORE; `=` does not compile, on the field or on a struct that
 * holds one. Each use is a new C type, so give it a typedef to pass it around. */
#define WEFT_REF(type)               \
    union {                          \
        __typeof__(type) *const ptr; \
        const void *const weft_ref;  \
    }

/* Each defines the descriptor `name`, at file scope; `static` may come first.
 *
 *     WEFT_TYPE(tree_type, struct tree, left, right);
 *     WEFT_TYPE_WITH_TAIL(list_type, items, weft_ref_type, struct list, owner);
 *
 * After the C type come all of its fields that are references or arrays of them, at most 32; one in
 * a nested struct is written `inner.field`. `tail` is a flexible array member, whose elements are
 * described by `tail_type`. WEFT_DECLARE_TYPE goes in a header, for other files to use the type. */
#define WEFT_TYPE(name, ...) WEFT_DEFINE_TYPE(name, 0, NULL, __VA_ARGS__)
#define WEFT_TYPE_WITH_TAIL(name, tail, tail_type, ...) \
    WEFT_DEFINE_TYPE(name, offsetof(WEFT_FIRST(__VA_ARGS__, ), tail), &(tail_type), __VA_ARGS__)
#define WEFT_DECLARE_TYPE(name, type) \
    WEFT_API weft_type name;          \
    typedef __typeof__(type) weft_c_##name

enum { WEFT_MAX_REF_FIELDS = 32 };

typedef enum weft_kind {
    WEFT_KIND_STRUCT, /* or a union */
    WEFT_KIND_INTEGER,
    WEFT_KIND_FLOAT,
    WEFT_KIND_POINTER,
    WEFT_KIND_INTERFACE,
} weft_kind;

/* A program may read `name` to `kind`. A descriptor must last as long as the process. */
typedef struct weft_type {
    const char *name; /* as written in WEFT_TYPE */
    size_t size, align;
    size_t method_count;
    const struct weft_method *methods; /* see <weft/iface.h> */
    weft_kind kind;

    uint32_t pool;
    struct weft_layout *layout;
    struct weft_itabs *itabs;
    size_t tail_offset;
    const struct weft_type *tail;
    struct weft_ref_field {
        size_t offset, size;
    } refs[WEFT_MAX_REF_FIELDS + 1];
} weft_type;

/* Elements for arrays and tails: a reference of any type, and a byte that is never part of one. */
typedef WEFT_REF(void) weft_ref;
WEFT_DECLARE_TYPE(weft_ref_type, weft_ref);
WEFT_DECLARE_TYPE(weft_byte_type, unsigned char);

/* The rest serves the macros above. */

/* clang-format off */
#define WEFT_DEFINE_TYPE(name, tail_offset, tail, ...)                                      \
    weft_type name = WEFT_DESCRIBE(WEFT_FIRST(__VA_ARGS__, ), tail_offset, tail,            \
                                   WEFT_EACH(WEFT_REF_FIELD, __VA_ARGS__) {0, 0});          \
    typedef __typeof__(WEFT_FIRST(__VA_ARGS__, )) weft_c_##name
#define WEFT_DESCRIBE(type, tail_offset, tail, ...)                                         \
    {WEFT_TEXT(type), sizeof(type), __alignof__(type), 0, NULL, WEFT_KIND_OF(type),         \
     0, NULL, NULL, tail_offset, tail, {__VA_ARGS__}}
/* clang-format on */
#define WEFT_FIRST(first, ...) first
#define WEFT_TEXT(words) #words

/* The numbers are the type classes of gcc and clang. The function type refuses an array, which
 * would pass for a pointer; sizeof shows static analyzers that it is never called. */
#define WEFT_CLASS_OF(type) \
    (sizeof(char[__builtin_classify_type(((__typeof__(type)(*)(void))0)()) + 1]) - 1)
#define WEFT_KIND_OF(type)                                                      \
    (WEFT_CLASS_OF(type) == 5                               ? WEFT_KIND_POINTER \
     : WEFT_CLASS_OF(type) == 8                             ? WEFT_KIND_FLOAT   \
     : WEFT_CLASS_OF(type) >= 1 && WEFT_CLASS_OF(type) <= 4 ? WEFT_KIND_INTEGER \
                                                            : WEFT_KIND_STRUCT)

/* Compiles only for a reference or an array of them: a plain pointer would take plain stores. */
#ifdef __cplusplus
extern "C++" {
template <class T> T *weft_first_of(T &);
template <class T, size_t N> T *weft_first_of(T (&)[N]);
}
#define WEFT_FIRST_OF(field) weft_first_of(field)
#else
#define WEFT_FIRST_OF(field) \
    __builtin_choose_expr(__builtin_classify_type(field) == 5, field, &(field))
#endif
#define WEFT_REF_FIELD(type, field)                                                   \
    {offsetof(type, field) + 0 * sizeof(WEFT_FIRST_OF(((type *)0)->field)->weft_ref), \
     sizeof(((type *)0)->field)},

/* WEFT_EACH(f, t, a, b) is f(t, a) f(t, b). */
/* clang-format off */
#define WEFT_EACH(f, ...) WEFT_PICK(__VA_ARGS__, \
    WEFT_F32, WEFT_F31, WEFT_F30, WEFT_F29, WEFT_F28, WEFT_F27, WEFT_F26, WEFT_F25, WEFT_F24, \
    WEFT_F23, WEFT_F22, WEFT_F21, WEFT_F20, WEFT_F19, WEFT_F18, WEFT_F17, WEFT_F16, WEFT_F15, \
    WEFT_F14, WEFT_F13, WEFT_F12, WEFT_F11, WEFT_F10, WEFT_F9, WEFT_F8, WEFT_F7, WEFT_F6, \
    WEFT_F5, WEFT_F4, WEFT_F3, WEFT_F2, WEFT_F1, WEFT_F0, )(f, __VA_ARGS__)
#define WEFT_PICK(t, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, \
    a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, chosen, ...) chosen
#define WEFT_F0(f, t)
#define WEFT_F1(f, t, a) f(t, a)
#define WEFT_F2(f, t, a, ...) f(t, a) WEFT_F1(f, t, __VA_ARGS__)
#define WEFT_F3(f, t, a, ...) f(t, a) WEFT_F2(f, t, __VA_ARGS__)
#define WEFT_F4(f, t, a, ...) f(t, a) WEFT_F3(f, t, __VA_ARGS__)
#define WEFT_F5(f, t, a, ...) f(t, a) WEFT_F4(f, t, __VA_ARGS__)
#define WEFT_F6(f, t, a, ...) f(t, a) WEFT_F5(f, t, __VA_ARGS__)
#define WEFT_F7(f, t, a, ...) f(t, a) WEFT_F6(f, t, __VA_ARGS__)
#define WEFT_F8(f, t, a, ...) f(t, a) WEFT_F7(f, t, __VA_ARGS__)
#define WEFT_F9(f, t, a, ...) f(t, a) WEFT_F8(f, t, __VA_ARGS__)
#define WEFT_F10(f, t, a, ...) f(t, a) WEFT_F9(f, t, __VA_ARGS__)
#define WEFT_F11(f, t, a, ...) f(t, a) WEFT_F10(f, t, __VA_ARGS__)
#define WEFT_F12(f, t, a, ...) f(t, a) WEFT_F11(f, t, __VA_ARGS__)
#define WEFT_F13(f, t, a, ...) f(t, a) WEFT_F12(f, t, __VA_ARGS__)
#define WEFT_F14(f, t, a, ...) f(t, a) WEFT_F13(f, t, __VA_ARGS__)
#define WEFT_F15(f, t, a, ...) f(t, a) WEFT_F14(f, t, __VA_ARGS__)
#define WEFT_F16(f, t, a, ...) f(t, a) WEFT_F15(f, t, __VA_ARGS__)
#define WEFT_F17(f, t, a, ...) f(t, a) WEFT_F16(f, t, __VA_ARGS__)
#define WEFT_F18(f, t, a, ...) f(t, a) WEFT_F17(f, t, __VA_ARGS__)
#define WEFT_F19(f, t, a, ...) f(t, a) WEFT_F18(f, t, __VA_ARGS__)
#define WEFT_F20(f, t, a, ...) f(t, a) WEFT_F19(f, t, __VA_ARGS__)
#define WEFT_F21(f, t, a, ...) f(t, a) WEFT_F20(f, t, __VA_ARGS__)
#define WEFT_F22(f, t, a, ...) f(t, a) WEFT_F21(f, t, __VA_ARGS__)
#define WEFT_F23(f, t, a, ...) f(t, a) WEFT_F22(f, t, __VA_ARGS__)
#define WEFT_F24(f, t, a, ...) f(t, a) WEFT_F23(f, t, __VA_ARGS__)
#define WEFT_F25(f, t, a, ...) f(t, a) WEFT_F24(f, t, __VA_ARGS__)
#define WEFT_F26(f, t, a, ...) f(t, a) WEFT_F25(f, t, __VA_ARGS__)
#define WEFT_F27(f, t, a, ...) f(t, a) WEFT_F26(f, t, __VA_ARGS__)
#define WEFT_F28(f, t, a, ...) f(t, a) WEFT_F27(f, t, __VA_ARGS__)
#define WEFT_F29(f, t, a, ...) f(t, a) WEFT_F28(f, t, __VA_ARGS__)
#define WEFT_F30(f, t, a, ...) f(t, a) WEFT_F29(f, t, __VA_ARGS__)
#define WEFT_F31(f, t, a, ...) f(t, a) WEFT_F30(f, t, __VA_ARGS__)
#define WEFT_F32(f, t, a, ...) f(t, a) WEFT_F31(f, t, __VA_ARGS__)
/* clang-format on */

#endif
