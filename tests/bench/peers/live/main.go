// The twin of `profiled crowd ADDRESS COUNT`: serves net/http/pprof with goroutines parked.
package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"runtime/metrics"
	"runtime/trace"
	"strconv"
	"time"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// Less than Prometheus's client does, which also reads /proc and writes histograms and help.
func serveMetrics(out http.ResponseWriter, _ *http.Request) {
	var samples []metrics.Sample
	for _, description := range metrics.All() {
		samples = append(samples, metrics.Sample{Name: description.Name})
	}
	metrics.Read(samples)
	for _, sample := range samples {
		switch sample.Value.Kind() {
		case metrics.KindUint64:
			fmt.Fprintln(out, sample.Name, sample.Value.Uint64())
		case metrics.KindFloat64:
			fmt.Fprintln(out, sample.Name, sample.Value.Float64())
		}
	}
}

func startRing() {
	ring := trace.NewFlightRecorder(trace.FlightRecorderConfig{MaxBytes: 64 << 20})
	must(ring.Start())
	http.HandleFunc("GET /debug/pprof/ring", func(out http.ResponseWriter, _ *http.Request) {
		_, err := ring.WriteTo(out)
		must(err)
	})
}

func main() {
	if os.Getenv("WEFT_RING") != "" {
		startRing()
	}
	count, err := strconv.Atoi(os.Args[3])
	must(err)
	for range count {
		go func() { select {} }()
		runtime.Gosched()
	}
	runtime.GC() // so that no cycle is under way when the pages are timed
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[2])
	must(err)
	http.HandleFunc("/metrics", serveMetrics)
	go func() { must(http.Serve(listener, nil)) }()
	fmt.Fprintln(os.Stderr, "on port", listener.Addr().(*net.TCPAddr).Port)
	for {
		due := time.Now().Add(time.Millisecond)
		time.Sleep(time.Millisecond)
		if late := time.Since(due); late > time.Millisecond {
			fmt.Fprintln(os.Stderr, "stalled", late.Nanoseconds())
		}
	}
}
