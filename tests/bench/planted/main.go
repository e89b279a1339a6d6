// Services with one planted cause of slowness each, and their healthy twins.
//
//	planted CAUSE sick|healthy TRACE
//
// tests/programs/planted.c is the same on weft's runtime.
package main

import (
	"bufio"
	"context"
	"log"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"sync"
	"syscall"
	"time"
)

const length = 1500 * time.Millisecond

var sick bool

func pick[T any](ifSick, ifHealthy T) T {
	if sick {
		return ifSick
	}
	return ifHealthy
}

// A loop with no call in it, so only a signal can stop it. A round takes about a microsecond.
//
//go:noinline
func compute(rounds int) (x uint64) {
	for i := 0; i < rounds*700; i++ {
		x = x*6364136223846793005 + x>>7 + 1
	}
	return x
}

// Starts `batch` requests every `gap`, each as a goroutine, and waits for them all.
func serve(gap time.Duration, batch int, handle func(n int)) {
	var requests sync.WaitGroup
	for n, start := 0, time.Now(); time.Since(start) < length; time.Sleep(gap) {
		for i := 0; i < batch; i, n = i+1, n+1 {
			requests.Add(1)
			go request(&requests, handle, n)
		}
	}
	requests.Wait()
}

func request(requests *sync.WaitGroup, handle func(n int), n int) {
	defer requests.Done()
	handle(n)
}

type node struct {
	next    *node
	payload [6]*int
}

var live []*node

func list(nodes int) (head *node) {
	for i := 0; i < nodes; i++ {
		head = &node{next: head}
	}
	return head
}

func retain(mib int) {
	for i := 0; i < mib*16; i++ {
		live = append(live, list(1024))
	}
}

func assists() func() {
	retain(pick(48, 1))
	debug.SetGCPercent(pick(50, 800))
	return func() {
		serve(2*time.Millisecond, 1, func(int) { runtime.KeepAlive(make([]*node, pick(1<<19, 64))) })
	}
}

func memoryLimit() func() {
	retain(48)
	debug.SetMemoryLimit(pick[int64](56<<20, 1<<30))
	return func() { serve(time.Millisecond, 1, func(int) { list(400) }) }
}

func crunch(rounds int, rest time.Duration) {
	for {
		compute(rounds)
		time.Sleep(rest)
	}
}

// Needs GODEBUG=asyncpreemptoff=1.
func pause() func() {
	return func() {
		go crunch(pick(120000, 20), 5*time.Millisecond)
		go func() {
			for range time.Tick(100 * time.Millisecond) {
				runtime.ReadMemStats(new(runtime.MemStats))
			}
		}()
		serve(time.Millisecond, 1, func(int) { time.Sleep(2 * time.Millisecond) })
	}
}

func hog() func() {
	return func() {
		for i := 0; i < 6; i++ {
			go crunch(pick(150000, 20), 100*time.Millisecond)
		}
		serve(time.Millisecond, 4, func(int) { compute(10); runtime.Gosched(); compute(10) })
	}
}

func procs() func() {
	runtime.GOMAXPROCS(pick(1, 2))
	return func() { serve(pick[time.Duration](40, 2)*time.Millisecond, pick(100, 1), func(int) { compute(300) }) }
}

func mutex() func() {
	var table sync.Mutex
	return func() {
		serve(time.Millisecond, 1, func(n int) {
			table.Lock()
			defer table.Unlock()
			if sick && n%200 < 40 {
				time.Sleep(3 * time.Millisecond)
			}
		})
	}
}

func consume(jobs chan int) {
	for n := range jobs {
		if sick && n%200 < 40 {
			time.Sleep(3 * time.Millisecond)
		}
	}
}

func consumer() func() {
	jobs := make(chan int, 4)
	go consume(jobs)
	return func() { serve(time.Millisecond, 1, func(n int) { jobs <- n }) }
}

func blockingCall() func() {
	return func() {
		serve(time.Millisecond, 1, func(n int) {
			defer trace.StartRegion(context.Background(), "store").End()
			delay := syscall.NsecToTimespec(1000)
			if sick && n%40 == 0 {
				delay = syscall.NsecToTimespec(100e6)
			}
			for syscall.Nanosleep(&delay, &delay) == syscall.EINTR {
			}
		})
	}
}

func answer(conn net.Conn) {
	for in := bufio.NewReader(conn); ; {
		n, err := in.ReadByte()
		if err != nil {
			return
		}
		if sick && n%40 == 0 {
			time.Sleep(100 * time.Millisecond)
		}
		conn.Write([]byte{n})
	}
}

func peer() func() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	pool := make(chan net.Conn, 32)
	for len(pool) < cap(pool) {
		near, err := net.Dial("tcp", listener.Addr().String())
		check(err)
		far, err := listener.Accept()
		check(err)
		go answer(far)
		pool <- near
	}
	return func() {
		serve(time.Millisecond, 1, func(n int) {
			_, task := trace.NewTask(context.Background(), "lookup")
			defer task.End()
			conn, message := <-pool, []byte{byte(n)}
			conn.Write(message)
			conn.Read(message)
			pool <- conn
		})
	}
}

func fetch(result chan int) { result <- 1 }

func leak() func() {
	return func() {
		serve(time.Millisecond, 1, func(n int) {
			result := make(chan int, pick(0, 1))
			go fetch(result)
			if n%10 != 0 {
				<-result
			}
		})
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	programs := map[string]func() func(){
		"assist": assists, "pause": pause, "cpu_hog": hog, "too_few_procs": procs, "lock": mutex,
		"channel": consumer, "syscall": blockingCall, "network": peer, "leak": leak,
		"memory_limit": memoryLimit,
	}
	if len(os.Args) != 4 || programs[os.Args[1]] == nil {
		log.Fatal("usage: planted CAUSE sick|healthy TRACE")
	}
	sick = os.Args[2] == "sick"
	runtime.GOMAXPROCS(2)
	run := programs[os.Args[1]]()
	out, err := os.Create(os.Args[3])
	check(err)
	check(trace.Start(out))
	run()
	trace.Stop()
	check(out.Close())
}
