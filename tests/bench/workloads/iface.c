/* Interface values: calls, assertions and boxing, over an array in which three types take turns. */
#include "tests/bench/workloads/workloads.h"

enum { VALUES = 1024, ROUNDS = 200000 };

WEFT_METHOD(area, uint64_t (*)(void *self));
WEFT_METHOD(corners, uint64_t (*)(void *self));
WEFT_INTERFACE(shape, area);
WEFT_INTERFACE(polygon, corners);

struct square {
    uint64_t side;
};
struct oblong {
    uint64_t width, height;
};
struct circle {
    uint64_t radius;
};
static WEFT_TYPE(square_type, struct square *);
static WEFT_TYPE(oblong_type, struct oblong *);
static WEFT_TYPE(circle_type, struct circle *);

static uint64_t square_area(void *self)
{
    return ((struct square *)self)->side * ((struct square *)self)->side;
}

static uint64_t oblong_area(void *self)
{
    return ((struct oblong *)self)->width * ((struct oblong *)self)->height;
}

static uint64_t circle_area(void *self)
{
    return 3 * ((struct circle *)self)->radius * ((struct circle *)self)->radius;
}

static uint64_t square_corners(void *self)
{
    (void)self;
    return 4;
}

WEFT_IMPLEMENT(square_type, square_, area, corners);
WEFT_IMPLEMENT(oblong_type, oblong_, area);
WEFT_IMPLEMENT(circle_type, circle_, area);

static struct result over_shapes(double scale, uint64_t (*round)(shape_ref *shapes))
{
    static struct square square = {2};
    static struct oblong oblong = {3, 4};
    static struct circle circle = {5};
    weft_eface kinds[] = {WEFT_BOX(square_type, &square), WEFT_BOX(oblong_type, &oblong),
                          WEFT_BOX(circle_type, &circle)};
    shape_ref *shapes = WEFT_NEW_ARRAY(shape_type, VALUES);
    for (size_t i = 0; i < VALUES; i++)
        WEFT_STORE_IFACE(shapes[i], WEFT_MUST(kinds[i % 3], shape));
    uint64_t rounds = scaled(ROUNDS, scale), sum = 0;
    for (uint64_t i = 0; i < rounds; i++) {
        sum += round(shapes);
        weft_keep_alive(shapes); /* and so that no round is optimised away */
    }
    return (struct result){.ops = rounds * VALUES, .check = sum};
}

static uint64_t call_all(shape_ref *shapes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < VALUES; i++)
        sum += WEFT_CALL(shapes[i].value, area);
    return sum;
}

static uint64_t assert_all(shape_ref *shapes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < VALUES; i++) {
        if (WEFT_IS(shapes[i].value, square_type))
            sum += WEFT_UNBOX(shapes[i].value, square_type)->side;
    }
    return sum;
}

static uint64_t convert_all(shape_ref *shapes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < VALUES; i++) {
        polygon value = WEFT_AS(shapes[i].value, polygon);
        if (value.itab)
            sum += WEFT_CALL(value, corners);
    }
    return sum;
}

struct result run_call(double scale)
{
    return over_shapes(scale, call_all);
}

struct result run_assert(double scale)
{
    return over_shapes(scale, assert_all);
}

struct result run_convert(double scale)
{
    return over_shapes(scale, convert_all);
}

struct result run_box(double scale)
{
    weft_eface_ref *boxes = WEFT_NEW_ARRAY(weft_eface_type, VALUES);
    uint64_t count = scaled(30000000, scale);
    for (uint64_t i = 0; i < count; i++)
        WEFT_STORE_IFACE(boxes[i % VALUES], WEFT_BOX(weft_uint64_type, i));
    return (struct result){.ops = count, .check = WEFT_UNBOX(boxes[0].value, weft_uint64_type)};
}
