// A little server that traces itself and does some of everything that a trace can hold: channels,
// a hot mutex among idle workers, sockets, syscalls, garbage, annotations and CPU samples.
//
//	traced -o FILE [-for DURATION] [-pause DURATION] [-bytes N]
package main

import (
	"context"
	"flag"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"time"
)

var (
	extras []func()
	hot    sync.Mutex
	kept   [512][]byte
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func idle(never chan int) { <-never }

func store(n int) {
	hot.Lock()
	defer hot.Unlock()
	kept[n%len(kept)] = make([]byte, 8<<10)
	runtime.Gosched()
}

func handle(n int, done *sync.WaitGroup) {
	defer done.Done()
	ctx, task := trace.NewTask(context.Background(), "request")
	defer task.End()
	trace.WithRegion(ctx, "store", func() { store(n) })
	trace.Log(ctx, "state", "stored")
}

func echo(listener net.Listener) {
	peer := must(listener.Accept())
	io.Copy(peer, peer)
}

func main() {
	path := flag.String("o", "traced.trace", "where to write the trace")
	length := flag.Duration("for", 1200*time.Millisecond, "how long to run at least")
	pause := flag.Duration("pause", 10*time.Millisecond, "between rounds")
	size := flag.Int64("bytes", 0, "how large a trace to write at least")
	flag.Parse()

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go echo(listener)
	conn := must(net.Dial("tcp", listener.Addr().String()))
	out := must(os.Create(*path))
	pprof.StartCPUProfile(io.Discard)
	must(0, trace.Start(out))
	defer trace.Stop()

	never := make(chan int)
	for i := 0; i < 500; i++ {
		go idle(never)
	}
	buffer := make([]byte, 1)
	for began, n := time.Now(), 0; time.Since(began) < *length || must(out.Stat()).Size() < *size; {
		var done sync.WaitGroup
		for i := 0; i < 32; i, n = i+1, n+1 {
			done.Add(1)
			go handle(n, &done)
		}
		done.Wait()
		must(conn.Write(buffer))
		must(conn.Read(buffer))
		for _, extra := range extras {
			extra()
		}
		time.Sleep(*pause)
	}
	runtime.GC()
}
