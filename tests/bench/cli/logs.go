package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Each writes until the log is full.
var logs = map[string]func(*logWriter){
	"log-gc":     onlyCycles,
	"log-chatty": chatty,
	"log-pods":   pods,
}

type logWriter struct {
	out  *bufio.Writer
	room int // in bytes
}

func (w *logWriter) printf(format string, args ...any) {
	written, err := fmt.Fprintf(w.out, format, args...)
	check(err)
	w.room -= written
}

var random = rand.New(rand.NewPCG(1, 2))

// The figures are invented, but they hang together as those of a process at GOGC=100 do.
type process struct {
	cycle, live int
	clock       time.Duration
}

func (p *process) nextLine() string {
	goal := 2 * max(p.live, 2)
	p.cycle++
	p.clock += time.Duration(20+random.IntN(60)) * time.Millisecond
	p.live = min(goal-1, 180+random.IntN(40))
	pause, mark := 0.01+random.Float64()/20, 4+6*random.Float64()
	return fmt.Sprintf("gc %d @%.3fs 4%%: %.3f+%.1f+%.3f ms clock, %.2f+%.2f/%.1f/%.1f+%.2f ms cpu, "+
		"%d->%d->%d MB, %d MB goal, 1 MB stacks, 0 MB globals, 8 P",
		p.cycle, p.clock.Seconds(), pause, mark, pause/2, 8*pause, mark/9, 2*mark, 3*mark, 4*pause,
		goal*15/16, goal, p.live, goal)
}

func (p *process) timestamp() string {
	return time.Unix(1770000000, 0).Add(p.clock).UTC().Format(time.RFC3339Nano)
}

func onlyCycles(w *logWriter) {
	for p := new(process); w.room > 0; {
		w.printf("%s\n", p.nextLine())
	}
}

var talk = []string{
	"level=info msg=\"request served\" method=GET path=/api/v2/orders/%d status=200 agent=Go-http-client",
	"level=debug msg=\"cache lookup (miss), going to storage\" region=europe-west4 key=%d",
	"level=warn msg=\"slow upload to gcs, retrying\" bucket=images-original bytes=%d",
	"level=info msg=\"session gc finished\" expired=%d",
}

// One gc line to fifty of the program's own.
func chatty(w *logWriter) {
	for p := new(process); w.room > 0; {
		w.printf("%s\n", p.nextLine())
		now := p.timestamp()
		for range 50 {
			w.printf("%s "+talk[random.IntN(100)/33]+"\n", now, random.IntN(1e6))
		}
	}
}

// What a log collector keeps of 500 pods, which restart now and then.
func pods(w *logWriter) {
	processes := make([]process, 500)
	for w.room > 0 {
		pod := random.IntN(len(processes))
		p := &processes[pod]
		if random.IntN(2000) == 0 {
			*p = process{}
		}
		w.printf(`{"log":"%s\n","stream":"stderr","time":"%s","kubernetes":{"pod_name":`+
			`"api-7d9f8c6b5-%05x","namespace_name":"shop","container_name":"api","host":"node-%d"}}`+"\n",
			strings.ReplaceAll(p.nextLine(), ">", `\u003e`), p.timestamp(), pod*1999, pod/20)
	}
}
