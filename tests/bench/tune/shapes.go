// Heaps of the shapes that services and batch jobs have, for fitting the model: shapes TRACE SHAPE.
package main

import (
	"log"
	"math/rand/v2"
	"os"
	"runtime/trace"
	"strconv"
	"sync"
	"time"
)

type record struct {
	name string
	body []byte
	next *record
}

func chain(length, bodyBytes int) (head *record) {
	for i := range length {
		head = &record{strconv.Itoa(1000 + i), make([]byte, bodyBytes), head}
	}
	return head
}

func table(size, length, bodyBytes int) []*record {
	rows := make([]*record, size)
	for i := range rows {
		rows[i] = chain(length, bodyBytes)
	}
	return rows
}

// Returns the rows, so that they stay live to the end.
func serve(rows []*record, workers, requests int, handle func(mine []*record, i int)) []*record {
	var group sync.WaitGroup
	share := len(rows) / workers
	for worker := range workers {
		group.Go(func() {
			for i := range requests {
				handle(rows[worker*share:][:share], i)
			}
		})
	}
	group.Wait()
	return rows
}

// Garbage that dies young, and a little work on it.
func render(length, bodyBytes int) {
	for at := chain(length, bodyBytes); at != nil; at = at.next {
		for i := 1; i < len(at.body); i += 2 {
			at.body[i] = at.body[i-1]*31 + byte(i)
		}
	}
}

var shapes = map[string]func() []*record{
	// One busy goroutine beside a fixed heap, so a P is idle.
	"steady": func() []*record {
		return serve(table(50_000, 4, 64), 1, 100_000, func([]*record, int) { render(20, 300) })
	},
	// Every P is busy, and the heap is mostly free of pointers.
	"blobs": func() []*record {
		return serve(table(8_000, 1, 8_000), 4, 40_000, func([]*record, int) { render(4, 2_000) })
	},
	// Old entries are replaced at random, which leaves holes in every span.
	"replace": func() []*record {
		return serve(table(40_000, 3, 200), 2, 200_000, func(mine []*record, _ int) {
			mine[rand.IntN(len(mine))] = chain(3, 200)
			render(2, 200)
		})
	},
	// Requests leave the Ps mostly idle.
	"paced": func() []*record {
		return serve(table(30_000, 4, 64), 16, 500, func([]*record, int) {
			render(50, 1_000)
			time.Sleep(time.Millisecond)
		})
	},
	// A tenth of what is allocated stays.
	"growing": func() []*record {
		return serve(make([]*record, 100_000), 2, 50_000, func(mine []*record, i int) {
			mine[i] = chain(4, 100)
			render(20, 250)
		})
	},
	// The live heap builds up and is dropped, again and again.
	"batches": func() []*record {
		return serve(table(20_000, 1, 100), 1, 200_000, func(mine []*record, i int) {
			if i%len(mine) == 0 {
				clear(mine)
			}
			mine[i%len(mine)] = chain(6, 100)
			render(6, 200)
		})
	},
}

func main() {
	file, err := os.Create(os.Args[1])
	if err == nil {
		err = trace.Start(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer trace.Stop()
	shapes[os.Args[2]]()
}
