/* Interface values: which ways of boxing allocate, and then calls, assertions and a type switch. */
#include <weft.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

WEFT_METHOD(area, double (*)(void *self));
WEFT_METHOD(corners, int (*)(void *self));
WEFT_INTERFACE(shape, area);
WEFT_INTERFACE(polygon, area, corners);

struct circle {
    double radius;
};
static WEFT_TYPE(circle_type, struct circle);

static double circle_area(void *self)
{
    const struct circle *circle = self;
    return 3.14159265358979 * circle->radius * circle->radius;
}
WEFT_IMPLEMENT(circle_type, circle_, area);

struct square {
    double side;
};
static WEFT_TYPE(square_pointer_type, struct square *);

static double square_area(void *self)
{
    const struct square *square = self;
    return square->side * square->side;
}

static int square_corners(void *self)
{
    (void)self;
    return 4;
}
WEFT_IMPLEMENT(square_pointer_type, square_, area, corners);

struct nothing {
};
static WEFT_TYPE(nothing_type, struct nothing);

static uint64_t allocations(void)
{
    weft_mem_stats stats;
    weft_read_mem_stats(&stats);
    return stats.mallocs;
}

/* Prints how many allocations there have been since the last call. */
static void show(const char *what, weft_eface value)
{
    static uint64_t before;
    uint64_t now = allocations();
    printf("%-28s %-16s allocations: %" PRIu64 "\n", what, value.type->name, now - before);
    before = now;
}

static void describe(weft_eface value)
{
    switch (WEFT_WHICH(value, weft_int_type, polygon_type, shape_type)) {
    case 0:
        printf("the integer %d\n", WEFT_UNBOX(value, weft_int_type));
        break;
    case 1:
        printf("a polygon with %d corners\n", WEFT_CALL(WEFT_MUST(value, polygon), corners));
        break;
    case 2:
        printf("a shape of area %.2f, but no polygon: it lacks %s\n",
               WEFT_CALL(WEFT_MUST(value, shape), area),
               weft_missing_method(value.type, &polygon_type));
        break;
    default:
        printf("a %s of %zu bytes\n", value.type->name, value.type->size);
    }
}

static void run(void *unused)
{
    (void)unused;
    struct square square = {3};
    struct circle circle = {2};
    show("a pointer", WEFT_BOX(square_pointer_type, &square));
    show("an empty value", WEFT_BOX(nothing_type, {}));
    show("an integer from 0 to 255", WEFT_BOX(weft_int_type, 255));
    show("a constant", WEFT_BOX_CONSTANT(circle_type, {.radius = 1}));
    show("a value boxed on the stack", WEFT_BOX_LOCAL(circle_type, circle));
    show("a larger integer", WEFT_BOX(weft_int_type, 256));
    show("any other value", WEFT_BOX(circle_type, circle));

    putchar('\n');
    describe(WEFT_BOX(weft_int_type, 42));
    describe(WEFT_BOX(square_pointer_type, &square));
    describe(WEFT_BOX(circle_type, circle));
    describe(WEFT_BOX(weft_double_type, 0.5));
}

int main(void)
{
    return weft_run(run, NULL) == WEFT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
