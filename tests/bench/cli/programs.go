package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Each does `count` of the thing that it is named for.
var programs = map[string]func(count int){
	"procs":   procs,
	"threads": threads,
	"brief":   brief,
	"crowd":   crowd,
	"stacks":  stacks,
	"tasks":   tasks,
	"cycles":  cycles,
}

var garbage atomic.Pointer[[]*int]

func allocate(words int) {
	block := make([]*int, words)
	garbage.Store(&block)
}

// Hands the numbers below `count` to so many workers.
func pool(workers, count int, work func(i int)) {
	jobs := make(chan int)
	var done sync.WaitGroup
	for range workers {
		done.Go(func() {
			for i := range jobs {
				work(i)
			}
		})
	}
	for i := range count {
		jobs <- i
	}
	close(jobs)
	done.Wait()
}

// Requests on 256 Ps, which share a few locks.
func procs(count int) {
	runtime.GOMAXPROCS(256)
	var locks [8]sync.Mutex
	pool(1024, count, func(i int) {
		allocate(64)
		runtime.Gosched()
		locks[i%len(locks)].Lock()
		allocate(16)
		locks[i%len(locks)].Unlock()
		if i%16 == 0 {
			time.Sleep(100 * time.Microsecond)
		}
	})
}

// System calls, which keep 2,000 threads busy.
func threads(count int) {
	pool(2000, count, func(int) {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 20e6}, nil)
	})
}

// Goroutines that end at once.
func brief(count int) {
	var done sync.WaitGroup
	for i := range count {
		done.Go(func() {})
		if i%100 == 99 {
			done.Wait()
		}
	}
	done.Wait()
}

// Goroutines that are all alive at once, and half of which never end.
func crowd(count int) {
	gates := []chan struct{}{make(chan struct{}), make(chan struct{})}
	var done sync.WaitGroup
	done.Add(count / 2)
	for i := range count {
		go func() {
			<-gates[i%2]
			done.Done()
		}()
	}
	close(gates[1])
	done.Wait()
}

// Each value of `path` reaches the wait through other calls.
//
//go:noinline
func descend(path, depth int, wait func()) {
	switch {
	case depth == 0:
		wait()
	case path%4 == 0:
		descend(path/4, depth-1, wait)
	case path%4 == 1:
		descend(path/4, depth-1, wait)
	case path%4 == 2:
		descend(path/4, depth-1, wait)
	default:
		descend(path/4, depth-1, wait)
	}
}

// Distinct stacks.
func stacks(count int) {
	answers := make(chan int)
	go func() {
		for {
			answers <- 0
		}
	}()
	pool(8, count, func(i int) {
		descend(i, 12, func() {
			<-answers
			runtime.Gosched()
		})
	})
}

// Tasks with regions and logs. One in ten has a name of its own, as when it holds a request's id.
func tasks(count int) {
	pool(32, count, func(i int) {
		name := "route " + strconv.Itoa(i%50)
		if i%10 == 0 {
			name = "user " + strconv.Itoa(i)
		}
		ctx, task := trace.NewTask(context.Background(), name)
		defer task.End()
		trace.WithRegion(ctx, "parse", func() { trace.Log(ctx, "id", strconv.Itoa(i)) })
		trace.WithRegion(ctx, "answer", runtime.Gosched)
	})
}

// GC cycles, on a tiny heap.
func cycles(count int) {
	runtime.GOMAXPROCS(1) // with more, the runtime fills the trace with yields
	debug.SetGCPercent(10)
	var stats debug.GCStats
	for stats.NumGC < int64(count) {
		pool(4, 500, func(int) { allocate(8192) })
		debug.ReadGCStats(&stats)
	}
}
