package main

import (
	"runtime"
	"runtime/debug"
	"slices"
	"time"
)

func init() {
	workloads["pauses"], workloads["scavenge"] = pauses, scavenge
}

const rowCells = 1024

type cell struct {
	next    *cell
	payload [7]uint64
}

//go:noinline
func makeRow() (row *cell) {
	for range rowCells {
		row = &cell{next: row}
	}
	return row
}

func makeRows(scale float64) []*cell {
	rows := make([]*cell, scaled(1<<30/64/rowCells, scale))
	for i := range rows {
		rows[i] = makeRow()
	}
	return rows
}

//go:noinline
func newCell() *cell { return &cell{} }

// pauses: with 1 GiB live and 100,000 goroutines parked, two more make 6 GiB of garbage at GOGC=10.
func pauses(scale float64) result {
	rows, never := makeRows(scale), make(chan struct{})
	for range scaled(100_000, scale) {
		go func() {
			own := newCell()
			<-never
			runtime.KeepAlive(own)
		}()
	}
	runtime.GC()
	debug.SetGCPercent(10)

	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	first := stats.NumGC
	made := fork(2, func(int) (made uint64) {
		for range 3 * len(rows) {
			if makeRow() != nil {
				made++
			}
		}
		return made
	})
	runtime.ReadMemStats(&stats)
	runtime.KeepAlive(rows)
	var each []time.Duration
	for cycle := first; cycle < min(stats.NumGC, first+256); cycle++ {
		each = append(each, time.Duration(stats.PauseNs[cycle%256]))
	}
	slices.Sort(each)
	return result{int(made) * rowCells, made, map[string]float64{
		"cycle_pause_p50_us": micros(each, 0.5), "cycle_pause_p99_us": micros(each, 0.99)}}
}

// scavenge: drops 1 GiB, collects, and waits for up to 30 s until under 100 MiB is resident.
func scavenge(scale float64) result {
	count := len(makeRows(scale))
	runtime.GC()
	began := time.Now()
	for residentBytes() >= 100<<20 && time.Since(began) < 30*time.Second {
		time.Sleep(100 * time.Millisecond)
	}
	return result{count, uint64(count), map[string]float64{
		"seconds": time.Since(began).Seconds(), "resident_mib": residentBytes() / (1 << 20)}}
}
