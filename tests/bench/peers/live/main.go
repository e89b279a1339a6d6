// The twin of `profiled crowd`: serves net/http/pprof with 100,000 goroutines parked.
package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"runtime"
)

func main() {
	for range 100000 {
		go func() { select {} }()
		runtime.Gosched()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Println("on port", listener.Addr().(*net.TCPAddr).Port)
	panic(http.Serve(listener, nil))
}
