#include "tests/support/gc.h"

#include <math.h>
#include <string.h>

WEFT_METHOD(area, int (*)(void *self));
WEFT_METHOD(scaled, int (*)(void *self, int by, int plus));
WEFT_INTERFACE(shape, area);
WEFT_INTERFACE(scalable, scaled, area);

struct box {
    int width, height;
    WEFT_REF(char) label;
};
static WEFT_TYPE(box_type, struct box, label);

static int box_area(void *self)
{
    return ((struct box *)self)->width * ((struct box *)self)->height;
}

static int box_scaled(void *self, int by, int plus)
{
    return box_area(self) * by + plus;
}

static bool box_equal(void *self, void *other)
{
    return box_area(self) == box_area(other);
}
WEFT_IMPLEMENT(box_type, box_, area, equal, scaled);

static WEFT_TYPE(box_pointer_type, struct box *);
WEFT_IMPLEMENT(box_pointer_type, box_, area);

struct empty {
};
static WEFT_TYPE(empty_type, struct empty);
static WEFT_TYPE(byte_type, int8_t);

CHECKED_TEST(calls_reach_the_method_with_their_arguments)
{
    scalable values[] = {WEFT_MUST(WEFT_BOX(box_type, {.width = 2, .height = 3}), scalable)};
    int index = 0;
    EXPECT(sizeof(scalable) == 2 * sizeof(void *) && sizeof(weft_eface) == sizeof(scalable));
    EXPECT(WEFT_CALL(values[index++], scaled, 10, 1) == 61 && index == 1);
    EXPECT(WEFT_CALL(WEFT_MUST(values[0], shape), area) == 6);
}

CHECKED_TEST(assertions_tell_types_and_interfaces_apart)
{
    struct box box = {.width = 4, .height = 5};
    shape value = WEFT_MUST(WEFT_BOX(box_pointer_type, &box), shape), null = {0};
    EXPECT(WEFT_IS(value, box_pointer_type) && !WEFT_IS(value, box_type) &&
           !WEFT_IS(null, box_type));
    EXPECT(WEFT_UNBOX(value, box_pointer_type) == &box);
    EXPECT(WEFT_UNBOX(WEFT_BOX(box_type, box), box_type).height == 5);
    for (int twice = 0; twice < 2; twice++)
        EXPECT(!WEFT_AS(value, scalable).itab && !WEFT_AS(null, shape).itab);
    EXPECT(strcmp(weft_missing_method(&box_pointer_type, &scalable_type), "scaled") == 0);
    EXPECT(!weft_missing_method(&box_type, &scalable_type));
}

static int classify(weft_eface value)
{
    return WEFT_WHICH(value, weft_int_type, scalable_type, shape_type, box_type);
}

CHECKED_TEST(a_type_switch_takes_the_first_case_that_fits)
{
    EXPECT(classify(WEFT_BOX(weft_int_type, 1)) == 0);
    EXPECT(classify(WEFT_BOX(box_type, {0})) == 1);
    EXPECT(classify(WEFT_BOX(box_pointer_type, NULL)) == 2);
    EXPECT(classify(WEFT_BOX(weft_double_type, 1)) == -1 && classify((weft_eface){0}) == -1);
}

CHECKED_TEST(equality_needs_the_same_type_and_an_equal_value)
{
    char text[] = "same";
    weft_eface nan = WEFT_BOX(weft_double_type, NAN), null = {0};
    EXPECT(WEFT_EQUAL(WEFT_BOX(weft_int_type, 1000), WEFT_BOX(weft_int_type, 1000)));
    EXPECT(!WEFT_EQUAL(WEFT_BOX(weft_int_type, 1), WEFT_BOX(weft_int_type, 257)));
    EXPECT(!WEFT_EQUAL(WEFT_BOX(weft_int_type, 1), WEFT_BOX(weft_int64_type, 1)));
    EXPECT(WEFT_EQUAL(WEFT_BOX(weft_double_type, 0.0), WEFT_BOX(weft_double_type, -0.0)));
    EXPECT(!WEFT_EQUAL(nan, nan) && !WEFT_EQUAL(nan, null) && WEFT_EQUAL(null, (shape){0}));
    EXPECT(WEFT_EQUAL(WEFT_BOX(weft_string_type, text), WEFT_BOX(weft_string_type, "same")));
    EXPECT(WEFT_EQUAL(WEFT_BOX(empty_type, {}), WEFT_BOX(empty_type, {})));
    EXPECT(WEFT_EQUAL(WEFT_MUST(WEFT_BOX(box_type, {.width = 2, .height = 3}), shape),
                      WEFT_BOX(box_type, {.width = 6, .height = 1})));
}

CHECKED_TEST(reflection_gives_the_name_size_and_methods)
{
    const weft_type *type = WEFT_TYPE_OF(WEFT_MUST(WEFT_BOX(box_type, {0}), shape));
    EXPECT(strcmp(type->name, "struct box") == 0 && type->size == sizeof(struct box));
    EXPECT(type->kind == WEFT_KIND_STRUCT && type->method_count == 3);
    EXPECT(strcmp(type->methods[2].name, "scaled") == 0 && !weft_find_method(type, "volume"));
    EXPECT(strcmp(weft_find_method(type, "area")->signature, "int (*)(void *self)") == 0);
}

CHECKED_TEST(only_some_boxes_allocate)
{
    struct box box = {.width = 7};
    for (int i = 0; i < 256; i++) {
        EXPECT(WEFT_UNBOX(WEFT_BOX(weft_int_type, i), weft_int_type) == i);
        EXPECT(WEFT_UNBOX(WEFT_BOX(byte_type, (int8_t)i), byte_type) == (int8_t)i);
    }
    EXPECT(WEFT_BOX(box_pointer_type, &box).data == &box && WEFT_BOX(empty_type, {}).data);
    EXPECT(WEFT_BOX_LOCAL(box_type, box).data == &box);
    EXPECT(WEFT_UNBOX(WEFT_BOX_CONSTANT(weft_int_type, 1000), weft_int_type) == 1000);
    EXPECT(read_stats().mallocs == 0);

    EXPECT(WEFT_UNBOX(WEFT_BOX(weft_int_type, 256), weft_int_type) == 256);
    EXPECT(WEFT_UNBOX(WEFT_BOX(weft_int_type, -1), weft_int_type) == -1);
    EXPECT(WEFT_BOX(box_type, box).data != &box);
    EXPECT(read_stats().mallocs == 3);
}

struct holder {
    weft_eface_ref any;
    shape_ref one;
};
static WEFT_TYPE(holder_type, struct holder, any, one);

CHECKED_TEST(a_value_in_the_heap_keeps_its_box_and_what_that_refers_to)
{
    enum { COUNT = 1000 };
    struct holder *holders = WEFT_NEW_ARRAY(holder_type, COUNT);
    shape_ref *shapes = WEFT_NEW_ARRAY(shape_type, COUNT);
    for (int i = 0; i < COUNT; i++) {
        struct box box = {i, 2, {memcpy(weft_new_bytes(6), "label", 6)}};
        WEFT_STORE_IFACE(holders[i].any, WEFT_BOX(weft_int_type, 1000 + i));
        WEFT_STORE_IFACE(holders[i].one, WEFT_MUST(WEFT_BOX(box_type, box), shape));
        WEFT_STORE_IFACE(shapes[i], WEFT_MUST(WEFT_BOX(box_type, box), shape));
    }
    weft_gc();
    for (int i = 0; i < COUNT; i++) {
        EXPECT(WEFT_UNBOX(holders[i].any.value, weft_int_type) == 1000 + i);
        EXPECT(WEFT_CALL(holders[i].one.value, area) == 2 * i);
        EXPECT(strcmp(WEFT_UNBOX(shapes[i].value, box_type).label.ptr, "label") == 0);
    }
}

enum { TYPES = 500, RACERS = 8 };
static weft_type types[TYPES];
static const void *_Atomic itabs[TYPES];
static weft_waitgroup racers;

/* Each has a descriptor of its own, as another file that included the interface would. */
static void look_up_all(void *descriptors)
{
    static _Atomic int started;
    weft_type *own = (weft_type *)descriptors + started++ % 2;
    for (int i = 0; i < 2 * TYPES; i++) {
        const struct weft_itab_shape *itab = weft_itab(own, &types[i % TYPES]);
        const void *other = atomic_exchange(&itabs[i % TYPES], itab);
        EXPECT(i % 2 ? !itab : itab->weft_dynamic_type == &types[i % TYPES]);
        EXPECT(!other || other == itab);
    }
    weft_waitgroup_done(&racers);
}

CHECKED_TEST(a_pair_has_one_itab_however_it_is_reached)
{
    static weft_type descriptors[2];
    descriptors[0] = descriptors[1] = shape_type;
    for (int i = 0; i < TYPES; i++)
        types[i] = i % 2 ? empty_type : box_type;
    go_and_wait(&racers, RACERS, look_up_all, descriptors);
}

TEST_MAIN(calls_reach_the_method_with_their_arguments, assertions_tell_types_and_interfaces_apart,
          a_type_switch_takes_the_first_case_that_fits,
          equality_needs_the_same_type_and_an_equal_value,
          reflection_gives_the_name_size_and_methods, only_some_boxes_allocate,
          a_value_in_the_heap_keeps_its_box_and_what_that_refers_to,
          a_pair_has_one_itab_however_it_is_reached)
