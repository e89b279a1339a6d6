package main

// The rest of the public calls, each beside its nearest equivalent in Go.

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

func init() {
	for name, run := range map[string]func(float64) result{
		"empty": empty, "idle": idle, "select64": select64, "poll": poll, "elements": elements,
		"makechan": makeChan, "reset": reset, "afterfunc": afterFunc, "rwlock": rwlock,
		"semaphore": semaphore, "cond": cond, "once": once, "contexts": contexts, "errors": wrapErrors,
		"syscall": syscalls, "handoff": handoff, "locked": locked, "bytes": allocBytes, "large": allocLarge,
		"barrier": barrier,
	} {
		workloads[name] = run
	}
}

func count(n int) result { return result{ops: n, check: uint64(n)} }

// empty: only the process's own start and end.
func empty(float64) result { return count(1) }

// idle: the CPU that a sleeping program uses.
func idle(scale float64) result {
	time.Sleep(time.Duration(scaled(1000, scale)) * time.Millisecond)
	return count(1)
}

// select64: one consumer selects over 64 unbuffered channels.
func select64(scale float64) result {
	each, sum := scaled(2000, scale), uint64(0)
	var in [64]chan uint64
	for i := range in {
		in[i] = make(chan uint64)
		go func() {
			for v := range uint64(each) {
				in[i] <- v
			}
		}()
	}
	for range 64 * each {
		var v uint64
		select {
		case v = <-in[0]:
		case v = <-in[1]:
		case v = <-in[2]:
		case v = <-in[3]:
		case v = <-in[4]:
		case v = <-in[5]:
		case v = <-in[6]:
		case v = <-in[7]:
		case v = <-in[8]:
		case v = <-in[9]:
		case v = <-in[10]:
		case v = <-in[11]:
		case v = <-in[12]:
		case v = <-in[13]:
		case v = <-in[14]:
		case v = <-in[15]:
		case v = <-in[16]:
		case v = <-in[17]:
		case v = <-in[18]:
		case v = <-in[19]:
		case v = <-in[20]:
		case v = <-in[21]:
		case v = <-in[22]:
		case v = <-in[23]:
		case v = <-in[24]:
		case v = <-in[25]:
		case v = <-in[26]:
		case v = <-in[27]:
		case v = <-in[28]:
		case v = <-in[29]:
		case v = <-in[30]:
		case v = <-in[31]:
		case v = <-in[32]:
		case v = <-in[33]:
		case v = <-in[34]:
		case v = <-in[35]:
		case v = <-in[36]:
		case v = <-in[37]:
		case v = <-in[38]:
		case v = <-in[39]:
		case v = <-in[40]:
		case v = <-in[41]:
		case v = <-in[42]:
		case v = <-in[43]:
		case v = <-in[44]:
		case v = <-in[45]:
		case v = <-in[46]:
		case v = <-in[47]:
		case v = <-in[48]:
		case v = <-in[49]:
		case v = <-in[50]:
		case v = <-in[51]:
		case v = <-in[52]:
		case v = <-in[53]:
		case v = <-in[54]:
		case v = <-in[55]:
		case v = <-in[56]:
		case v = <-in[57]:
		case v = <-in[58]:
		case v = <-in[59]:
		case v = <-in[60]:
		case v = <-in[61]:
		case v = <-in[62]:
		case v = <-in[63]:
		}
		sum += v
	}
	return result{ops: 64 * each, check: sum}
}

// poll: a select with a default, on a channel that is never ready.
func poll(scale float64) result {
	n, ch, misses := scaled(20_000_000, scale), make(chan uint64), uint64(0)
	for range n {
		select {
		case <-ch:
		default:
			misses++
		}
	}
	return result{ops: n, check: misses}
}

// elements: 4 KiB values through a channel of capacity 16.
func elements(scale float64) result {
	n, ch := scaled(500_000, scale), make(chan [512]uint64, 16)
	return result{ops: n, check: fork(2, func(i int) (sum uint64) {
		var block [512]uint64
		for k := range uint64(n) {
			if i == 0 {
				block[511] = k
				ch <- block
			} else {
				block = <-ch
				sum += block[511]
			}
		}
		return sum
	})}
}

// makechan: 4 goroutines make a buffered channel, use it once and drop it.
func makeChan(scale float64) result {
	each := scaled(1_000_000, scale)
	return result{ops: 4 * each, check: fork(4, func(int) (sum uint64) {
		for range each {
			ch := make(chan uint64, 4)
			ch <- 1
			sum += <-ch
		}
		return sum
	})}
}

// reset: 4 goroutines each keep putting off 1,000 timers.
func reset(scale float64) result {
	each := scaled(1_000_000, scale)
	return result{ops: 4 * each, check: fork(4, func(int) (pending uint64) {
		var timers [1000]*time.Timer
		for i := range timers {
			timers[i] = time.AfterFunc(time.Hour, func() {})
		}
		for k := range each {
			if timers[k%1000].Reset(time.Hour) {
				pending++
			}
		}
		return pending
	})}
}

// afterfunc: timers that each start a goroutine within a millisecond.
func afterFunc(scale float64) result {
	n := scaled(500_000, scale)
	var fired sync.WaitGroup
	fired.Add(n)
	for k := range n {
		time.AfterFunc(time.Duration(k%1000)*time.Microsecond, fired.Done)
	}
	fired.Wait()
	return count(n)
}

// rwlock: 16 goroutines read under a lock, and write one time in 100.
func rwlock(scale float64) result {
	each, writes := scaled(500_000, scale), uint64(0)
	var mu sync.RWMutex
	fork(16, func(int) (seen uint64) {
		for k := range each {
			if k%100 == 0 {
				mu.Lock()
				writes++
				mu.Unlock()
			} else {
				mu.RLock()
				seen += writes
				mu.RUnlock()
			}
		}
		return seen
	})
	return result{ops: 16 * each, check: writes}
}

// semaphore: 16 goroutines share 4 permits, and yield while they hold one.
func semaphore(scale float64) result {
	each, permits := scaled(100_000, scale), make(chan struct{}, 4)
	return result{ops: 16 * each, check: fork(16, func(int) uint64 {
		for range each {
			permits <- struct{}{}
			runtime.Gosched()
			<-permits
		}
		return uint64(each)
	})}
}

// cond: 8 goroutines take turns, in order, under one condition.
func cond(scale float64) result {
	each, turn := scaled(50_000, scale), uint64(0)
	changed := sync.NewCond(new(sync.Mutex))
	fork(8, func(i int) uint64 {
		for range each {
			changed.L.Lock()
			for turn%8 != uint64(i) {
				changed.Wait()
			}
			turn++
			changed.L.Unlock()
			changed.Broadcast()
		}
		return 0
	})
	return result{ops: 8 * each, check: turn}
}

var first sync.Once

// once: asking for what has already been done.
func once(scale float64) result {
	n, calls := scaled(200_000_000, scale), uint64(0)
	for range n {
		first.Do(func() { calls++ })
	}
	return result{ops: n, check: calls}
}

// contexts: a chain 1,000 deep is built, asked for its root's value and cancelled from the top.
func contexts(scale float64) result {
	rounds, found := scaled(1000, scale), uint64(0)
	for range rounds {
		ctx, stop := context.WithCancel(context.WithValue(context.Background(), &rounds, &found))
		for range 1000 {
			ctx, _ = context.WithCancel(ctx) // stop ends them all
		}
		*ctx.Value(&rounds).(*uint64)++
		stop()
		<-ctx.Done()
	}
	return result{ops: 1000 * rounds, check: found}
}

// errors: an error is wrapped twice and then recognised.
func wrapErrors(scale float64) result {
	n, found := scaled(1_000_000, scale), uint64(0)
	for k := range n {
		if errors.Is(fmt.Errorf("request %d: %w", k, fmt.Errorf("read: %w", context.Canceled)), context.Canceled) {
			found++
		}
	}
	return result{ops: n, check: found}
}

// syscall: a write that does not block.
func syscalls(scale float64) result {
	n, null, written := scaled(1_000_000, scale), must(syscall.Open("/dev/null", syscall.O_WRONLY, 0)), 0
	one := []byte{0}
	for range n {
		written += must(syscall.Write(null, one))
	}
	return result{ops: n, check: uint64(written)}
}

// handoff: on one P, how long a goroutine waits behind one that blocks for 2 ms.
func handoff(scale float64) result {
	runtime.GOMAXPROCS(1)
	waits := make([]time.Duration, scaled(200, scale))
	for i := range waits {
		var ran sync.WaitGroup
		start := time.Now()
		ran.Go(func() { waits[i] = time.Since(start) })
		for left := (syscall.Timespec{Nsec: 2e6}); syscall.Nanosleep(&left, &left) != nil; {
		}
		ran.Wait()
	}
	slices.Sort(waits)
	return result{len(waits), uint64(len(waits)), map[string]float64{"p50_us": micros(waits, 0.5)}}
}

// locked: round trips with a goroutine that is locked to its thread.
func locked(scale float64) result {
	n, ball := scaled(20_000, scale), make(chan struct{})
	return result{ops: n, check: fork(2, func(i int) uint64 {
		if i == 0 {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
		}
		for k := range 2 * n {
			if k%2 == i {
				ball <- struct{}{}
			} else {
				<-ball
			}
		}
		return uint64(n)
	})}
}

// churn: 4 goroutines each keep their last 16 pointer-free buffers.
func churn(each, least, spread int) result {
	return result{ops: 4 * each, check: fork(4, func(i int) (sum uint64) {
		kept, x := make([][]byte, 16), uint64(i+1)
		for k := range each {
			x = next(x)
			size := least + int(x%uint64(spread))
			kept[k%16] = make([]byte, size)
			kept[k%16][size-1] = 1
			sum += uint64(size)
		}
		return sum
	})}
}

func allocBytes(scale float64) result { return churn(scaled(2_000_000, scale), 16, 1000) }
func allocLarge(scale float64) result { return churn(scaled(2000, scale), 40_000, 1_000_000) }

// barrier: 2 goroutines shuffle 100,000 references each, and one starts a collection every million.
func barrier(scale float64) result {
	const slots = 100_000
	each := scaled(10_000_000, scale)
	return result{ops: 2 * each, check: fork(2, func(i int) uint64 {
		table, x := make([]*uint64, slots), uint64(i+1)
		for k := range table {
			table[k] = new(uint64)
			*table[k] = uint64(k)
		}
		for k := range each {
			if i == 0 && k%1_000_000 == 0 {
				go runtime.GC()
			}
			x = next(x)
			table[k%slots], table[x%slots] = table[x%slots], table[k%slots]
		}
		return *table[0]
	})}
}
