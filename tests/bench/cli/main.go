// Writes one input for the benchmark of the CLI, each extreme in one way.
//
//	inputs SHAPE COUNT FILE
package main

import (
	"bufio"
	"log"
	"os"
	"runtime/trace"
	"strconv"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: inputs SHAPE COUNT FILE")
	}
	count, err := strconv.Atoi(os.Args[2])
	check(err)
	file, err := os.Create(os.Args[3])
	check(err)
	out := bufio.NewWriterSize(file, 1<<20)
	if write, ok := logs[os.Args[1]]; ok {
		write(&logWriter{out: out, room: count})
	} else if run, ok := programs[os.Args[1]]; ok {
		check(trace.Start(out))
		run(count)
		trace.Stop()
	} else {
		log.Fatalf("unknown shape %q", os.Args[1])
	}
	check(out.Flush())
	check(file.Close())
}
