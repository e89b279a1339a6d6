//go:build go1.23

package main

import "iter"

func init() {
	extras = append(extras, func() {
		next, stop := iter.Pull(func(yield func(int) bool) {
			for i := 0; yield(i); i++ {
			}
		})
		for i := 0; i < 20; i++ {
			next()
		}
		stop()
	})
}
