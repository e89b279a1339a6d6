/* The workloads of channels. */
#include "tests/bench/workloads/workloads.h"

static weft_chan *make_numbers(size_t capacity)
{
    return must_have(weft_chan_make(sizeof(uint64_t), capacity));
}

static uint64_t receive(weft_chan *ch)
{
    uint64_t value;
    weft_chan_recv(ch, &value);
    return value;
}

struct node {
    weft_chan *out;
    uint64_t first, size;
};

static void sum_leaves(void *arg)
{
    const struct node node = *(struct node *)arg;
    uint64_t sum = node.first;
    if (node.size > 1) {
        weft_chan *in = make_numbers(0);
        struct node children[10];
        for (uint64_t i = 0; i < 10; i++) {
            children[i] = (struct node){in, node.first + i * node.size / 10, node.size / 10};
            must(weft_go(sum_leaves, &children[i]));
        }
        sum = 0;
        for (int i = 0; i < 10; i++)
            sum += receive(in);
        weft_chan_free(in);
    }
    weft_chan_send(node.out, &sum);
}

struct result run_skynet(double scale)
{
    size_t rounds = scaled(1, scale);
    uint64_t sum = 0;
    for (size_t round = 0; round < rounds; round++) {
        struct node root = {make_numbers(0), 0, 1000000};
        must(weft_go(sum_leaves, &root));
        sum += receive(root.out);
        weft_chan_free(root.out);
    }
    return (struct result){.ops = rounds * 1111111, .check = sum};
}

struct table {
    weft_chan *ping, *pong;
};

static void return_serves(void *arg)
{
    const struct table table = *(struct table *)arg;
    for (uint64_t value; weft_chan_recv(table.ping, &value);)
        weft_chan_send(table.pong, &(uint64_t){value + 1});
    weft_chan_free(table.ping);
    weft_chan_free(table.pong);
}

struct result run_pingpong(double scale)
{
    size_t n = scaled(2000000, scale);
    struct table table = {make_numbers(0), make_numbers(0)};
    must(weft_go(return_serves, &table));
    uint64_t value = 0;
    for (size_t i = 0; i < n; i++) {
        weft_chan_send(table.ping, &value);
        weft_chan_recv(table.pong, &value);
    }
    weft_chan_close(table.ping);
    return (struct result){.ops = n, .check = value};
}

struct stream {
    weft_chan *ch;
    size_t each;
};

static void produce(void *arg)
{
    const struct stream stream = *(struct stream *)arg;
    for (uint64_t value = 0; value < stream.each; value++)
        weft_chan_send(stream.ch, &value);
}

static uint64_t produce_or_consume(size_t i, void *shared)
{
    const struct stream stream = *(struct stream *)shared;
    uint64_t sum = 0;
    if (i < 4)
        produce(shared);
    else
        for (size_t k = 0; k < stream.each; k++)
            sum += receive(stream.ch);
    return sum;
}

struct result run_queue(double scale)
{
    struct stream stream = {make_numbers(128), scaled(2000000, scale)};
    uint64_t sum = fork_join(8, produce_or_consume, &stream);
    weft_chan_free(stream.ch);
    return (struct result){.ops = 4 * stream.each, .check = sum};
}

static struct result fan_in(int width, size_t each)
{
    struct stream in[width];
    weft_case cases[width];
    uint64_t value = 0, sum = 0;
    for (int i = 0; i < width; i++) {
        in[i] = (struct stream){make_numbers(0), each};
        cases[i] = weft_case_recv(in[i].ch, &value);
        must(weft_go(produce, &in[i]));
    }
    for (size_t k = 0; k < width * each; k++) {
        weft_select(cases, width);
        sum += value;
    }
    for (int i = 0; i < width; i++)
        weft_chan_free(in[i].ch);
    return (struct result){.ops = width * each, .check = sum};
}

struct result run_select(double scale)
{
    return fan_in(4, scaled(500000, scale));
}

struct result run_select64(double scale)
{
    return fan_in(64, scaled(2000, scale));
}
